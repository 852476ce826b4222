// Package hostcall is the guest's end of the wire, shared by the SDK's packages.
package hostcall

import (
	"io/fs"
	"runtime"
	"unsafe"

	"github.com/wasmhost/wasmhost/abi"
)

// A Function is a host function: it takes a request, and returns the length of
// its reply, negated if the reply is an error.
type Function func(request unsafe.Pointer, length uint32) int32

// None is the reply of a function that has nothing to say.
type None struct{}

// Do calls a host function.
func Do[Reply, Request any](function Function, request *Request) (Reply, error) {
	var reply Reply
	data, err := abi.Marshal(request)
	if err != nil {
		return reply, err
	}
	length := function(unsafe.Pointer(unsafe.SliceData(data)), uint32(len(data)))
	runtime.KeepAlive(data)
	switch {
	case length > 0:
		err = Input(uint32(length), &reply)
	case length < 0:
		var failure abi.Error
		if err = Input(uint32(-length), &failure); err == nil {
			err = hostError{&failure}
		}
	}
	return reply, err
}

// Input fetches the message that the host holds ready.
func Input[M any](length uint32, message *M) error {
	data := make([]byte, length)
	input(unsafe.Pointer(unsafe.SliceData(data)), length)
	return abi.Unmarshal(data, message, 0)
}

// Output answers the export that is running.
func Output[M any](message *M) {
	data, err := abi.Marshal(message)
	if err != nil {
		panic(err) // every message of package abi encodes
	}
	output(unsafe.Pointer(unsafe.SliceData(data)), uint32(len(data)))
	runtime.KeepAlive(data)
}

// Warm makes the codec build its tables for a message type now. Done during
// initialization, they are in the snapshot; otherwise every call pays for them.
func Warm[M any](sample *M) {
	if data, err := abi.Marshal(sample); err == nil {
		_ = abi.Unmarshal(data, new(M), 0)
	}
}

// hostError lets errors.Is treat the host's codes as the standard errors.
type hostError struct{ cause *abi.Error }

func (e hostError) Error() string { return e.cause.Message }
func (e hostError) Unwrap() error { return e.cause }

func (e hostError) Is(target error) bool {
	switch e.cause.Code {
	case abi.CodeDenied:
		return target == fs.ErrPermission
	case abi.CodeNotFound:
		return target == fs.ErrNotExist
	case abi.CodeExists:
		return target == fs.ErrExist
	default:
		return false
	}
}
