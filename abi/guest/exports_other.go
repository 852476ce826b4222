//go:build !wasip1

package guest

// Only a Wasm build has exports. Naming them keeps what they reach in view of
// vet and linters.
var _, _, _ = answerDescribe, answerCall, prepare
