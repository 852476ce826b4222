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

// Tell calls a host function that has no reply.
func Tell(function Function, request abi.Message) error { return exchange(function, request, nil) }

// Ask calls a host function, and returns its reply.
func Ask[Reply any, P interface {
	*Reply
	abi.Message
}](function Function, request abi.Message) (reply Reply, err error) {
	err = exchange(function, request, P(&reply))
	return reply, err
}

func exchange(function Function, request, reply abi.Message) error {
	data := abi.Marshal(request)
	length := function(unsafe.Pointer(unsafe.SliceData(data)), uint32(len(data)))
	runtime.KeepAlive(data)
	if length < 0 {
		failure := new(abi.Error)
		if err := Input(uint32(-length), failure); err != nil {
			return err
		}
		return hostError{failure}
	}
	if length == 0 || reply == nil {
		return nil
	}
	return Input(uint32(length), reply)
}

// Input fetches the message that the host holds ready.
func Input(length uint32, message abi.Message) error {
	data := make([]byte, length)
	input(unsafe.Pointer(unsafe.SliceData(data)), length)
	return abi.Unmarshal(data, message, 0)
}

// Output answers the export that is running.
func Output(message abi.Message) {
	data := abi.Marshal(message)
	output(unsafe.Pointer(unsafe.SliceData(data)), uint32(len(data)))
	runtime.KeepAlive(data)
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
