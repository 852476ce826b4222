package wasm

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/units"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

// Limits bound a module and each of its calls. Sizes are in bytes, and zero
// means the default, given in brackets.
type Limits struct {
	Module       int64         // the size of a module, for the whole engine [128 MiB]
	Memory       int64         // a guest's linear memory [256 MiB]
	Timeout      time.Duration // one call, without compiling or waiting to start [60 s]
	Message      int64         // one message to or from a guest [32 MiB]
	Nesting      int           // the depth of a message [100]
	Log          int64         // a call's log, with its standard output and error [1 MiB]
	OpenFiles    int           // at one time [256]
	WrittenBytes int64         // per call [1 GiB]
	CreatedFiles int           // per call [10,000]
	Items        int           // per call [1,000]
	Store        int64         // an extension's corner of each store [16 MiB]
}

var defaultLimits = Limits{
	Module: 128 << 20, Memory: 256 << 20, Timeout: time.Minute, Message: 32 << 20, Nesting: abi.DefaultNesting,
	Log: 1 << 20, OpenFiles: 256, WrittenBytes: 1 << 30, CreatedFiles: 10_000, Items: 1000, Store: 16 << 20,
}

// These keep sizes within the 32 bits of the ABI.
const (
	maxMemory  = 4095 << 20
	maxMessage = 1 << 30
	minMessage = 64 << 10
)

// over fills the zero fields of l from base.
func (l Limits) over(base Limits) Limits {
	return Limits{
		Module: cmp.Or(l.Module, base.Module), Memory: cmp.Or(l.Memory, base.Memory),
		Timeout: cmp.Or(l.Timeout, base.Timeout), Message: cmp.Or(l.Message, base.Message),
		Nesting: cmp.Or(l.Nesting, base.Nesting), Log: cmp.Or(l.Log, base.Log),
		OpenFiles: cmp.Or(l.OpenFiles, base.OpenFiles), WrittenBytes: cmp.Or(l.WrittenBytes, base.WrittenBytes),
		CreatedFiles: cmp.Or(l.CreatedFiles, base.CreatedFiles), Items: cmp.Or(l.Items, base.Items),
		Store: cmp.Or(l.Store, base.Store),
	}
}

// raised returns l with what a manifest asks for, where that is more.
func (l Limits) raised(wanted abi.Limits) Limits {
	l.Memory = max(l.Memory, wanted.MemoryBytes)
	l.Timeout = max(l.Timeout, time.Duration(wanted.TimeoutMS)*time.Millisecond)
	return l
}

func (l Limits) check() error {
	switch {
	case min(l.Module, l.Memory, int64(l.Timeout), l.Log, l.WrittenBytes, l.Store) < 0,
		min(l.Nesting, l.OpenFiles, l.CreatedFiles, l.Items) < 0:
		return errors.New("a limit cannot be negative; zero means its default")
	case l.Memory > maxMemory:
		return fmt.Errorf("a memory limit of %s is more than a guest can address: give at most %s", units.Bytes(l.Memory), units.Bytes(maxMemory))
	case l.Message < minMessage || l.Message > maxMessage:
		return fmt.Errorf("limits.message must be between %s and %s", units.Bytes(minMessage), units.Bytes(maxMessage))
	}
	return nil
}

func (l Limits) files() sandboxfs.Limits {
	return sandboxfs.Limits{OpenFiles: l.OpenFiles, WrittenBytes: l.WrittenBytes, CreatedFiles: l.CreatedFiles}
}

// room is what the data in a message may take, with the rest left for its keys.
func (l Limits) room() int { return int(l.Message) - 4<<10 }

func (l Limits) messageError(what string, size int) error {
	return &abi.Error{Code: abi.CodeLimit, Message: fmt.Sprintf(
		"%s has %d bytes, and one message may have %s (limits.message)", what, size, units.Bytes(l.Message))}
}
