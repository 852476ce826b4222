//go:build !wasip1

package hostcall

import (
	"crypto/rand"
	"unsafe"

	"github.com/wasmhost/wasmhost/abi"
)

// Outside a sandbox there is no host, and each function fails with a message
// that says so. This lets vet, editors and plain unit tests work on a guest.
var (
	FSCanonicalize Function = noHost
	FSRead         Function = noHost
	FSWrite        Function = noHost
	FSMkdir        Function = noHost
	FSStat         Function = noHost
	FSList         Function = noHost
	FSRemove       Function = noHost
	FSCopy         Function = noHost
	EmitStarted    Function = noHost
	EmitCompleted  Function = noHost
	History        Function = noHost
	StoreGet       Function = noHost
	StoreList      Function = noHost
	StoreSet       Function = noHost
	StoreDelete    Function = noHost
	HTTP           Function = noHost
	Log            Function = noHost
	Progress       Function = noHost
	Script         Function = noHost
)

var noHostReply = abi.Marshal(&abi.Error{
	Code:    abi.CodeUnavailable,
	Message: "there is no host: build with GOOS=wasip1 GOARCH=wasm -buildmode=c-shared, and run the module with wasmhost",
})

func noHost(unsafe.Pointer, uint32) int32 { return -int32(len(noHostReply)) }

func input(buffer unsafe.Pointer, length uint32) {
	copy(unsafe.Slice((*byte)(buffer), length), noHostReply)
}

func output(unsafe.Pointer, uint32) {}

// Seed returns random bytes.
func Seed() (seed [32]byte) {
	_, _ = rand.Read(seed[:]) // documented never to fail
	return seed
}
