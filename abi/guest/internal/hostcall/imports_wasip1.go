package hostcall

import "unsafe"

//go:wasmimport wasmhost_v1 input
//go:noescape
func input(buffer unsafe.Pointer, length uint32)

//go:wasmimport wasmhost_v1 output
//go:noescape
func output(message unsafe.Pointer, length uint32)

//go:wasmimport wasmhost_v1 fs_canonicalize
func FSCanonicalize(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasmhost_v1 fs_read
func FSRead(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasmhost_v1 fs_write
func FSWrite(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasmhost_v1 fs_mkdir
func FSMkdir(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasmhost_v1 fs_stat
func FSStat(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasmhost_v1 fs_list
func FSList(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasmhost_v1 fs_remove
func FSRemove(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasmhost_v1 fs_copy
func FSCopy(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasmhost_v1 emit_started
func EmitStarted(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasmhost_v1 emit_completed
func EmitCompleted(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasmhost_v1 history
func History(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasmhost_v1 store_get
func StoreGet(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasmhost_v1 store_list
func StoreList(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasmhost_v1 store_set
func StoreSet(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasmhost_v1 store_delete
func StoreDelete(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasmhost_v1 http
func HTTP(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasmhost_v1 log
func Log(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasmhost_v1 progress
func Progress(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasmhost_v1 script
func Script(request unsafe.Pointer, length uint32) int32

//go:wasmimport wasi_snapshot_preview1 random_get
//go:noescape
func randomGet(buffer unsafe.Pointer, length uint32) (errno uint32)

// Seed returns random bytes. Importing crypto/rand for them would add its
// start-up and a tenth to the size of every guest.
func Seed() (seed [32]byte) {
	if randomGet(unsafe.Pointer(&seed), uint32(len(seed))) != 0 {
		panic("the host has no random bytes")
	}
	return seed
}
