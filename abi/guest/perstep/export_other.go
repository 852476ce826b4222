//go:build !wasip1

package perstep

// Only a Wasm build has the export. Naming it keeps it in view of linters.
var _ = answer
