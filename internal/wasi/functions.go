// Package wasi gives a guest wazero's WASI preview 1, over a sandboxed file
// system that changes from call to call, with the limits that wazero lacks.
package wasi

import (
	"context"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

// ModuleName is the module from which a guest imports WASI.
const ModuleName = wasi_snapshot_preview1.ModuleName

const (
	// streams counts standard input, output and error. firstFile follows those, and the root directory.
	streams   = 3
	firstFile = 4
	// maxDescriptor bounds the table that fd_renumber makes wazero allocate.
	maxDescriptor = 1 << 16
	// These bound the work of one function. The first two are those of Linux.
	maxVectors       = 1024
	maxPath          = 4096
	maxSubscriptions = 1 << 16
)

// WASI's own error numbers.
const (
	errnoBadf        = 8
	errnoInval       = 28
	errnoNametoolong = 37
)

// Definitions returns wazero's functions by name.
var Definitions = sync.OnceValue(func() map[string]api.FunctionDefinition {
	ctx := context.Background()
	// The interpreter makes no machine code, and the functions are plain Go.
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter())
	compiled, err := wasi_snapshot_preview1.NewBuilder(runtime).Compile(ctx)
	if err != nil {
		panic(err)
	}
	return compiled.ExportedFunctions()
})

// A bound is the most that one parameter of a function may be.
type bound struct {
	parameter int
	most      uint32
	errno     uint64
}

// bounds finds the parameters that size a function's work, by their names.
func bounds(function api.FunctionDefinition) (found []bound) {
	for i, name := range function.ParamNames() {
		switch name {
		case "iovs_len":
			found = append(found, bound{i, maxVectors, errnoInval})
		case "path_len", "old_path_len", "new_path_len":
			found = append(found, bound{i, maxPath, errnoNametoolong})
		case "nsubscriptions":
			found = append(found, bound{i, maxSubscriptions, errnoInval})
		case "to":
			found = append(found, bound{i, maxDescriptor, errnoBadf})
		}
	}
	return found
}

// Guard returns wazero's function with our limits around it. state finds the
// State of the calling guest, and runs again afterwards, so that it can stop a
// guest whose call has ended.
func Guard(function api.FunctionDefinition, state func(context.Context) *State) api.GoModuleFunc {
	name, inner, limits := function.Name(), function.GoFunction().(api.GoModuleFunction), bounds(function)
	return func(ctx context.Context, module api.Module, stack []uint64) {
		s := state(ctx)
		for _, limit := range limits {
			if uint32(stack[limit.parameter]) > limit.most {
				stack[0] = limit.errno
				return
			}
		}
		switch name {
		case "fd_close", "fd_readdir":
			// wazero keeps the listing of a directory with its descriptor.
			fd := uint32(stack[0])
			s.disturbed = s.disturbed || fd < firstFile
			if name == "fd_close" && fd < streams {
				s.streamClosed[fd] = true
			}
		case "fd_filestat_set_times":
			// wazero would ask the file system of a standard stream, which has none.
			if fd := uint32(stack[0]); fd < streams && !s.streamClosed[fd] {
				stack[0] = errnoBadf
				return
			}
		case "fd_renumber":
			if uint32(stack[0]) == uint32(stack[1]) && uint32(stack[0]) >= firstFile {
				// wazero would close the file and keep its descriptor, which no limit counts.
				stack[0] = callWazero(ctx, module, "fd_advise", stack[0], 0, 0, 0) // says whether it is open
				return
			}
			s.highest = max(s.highest, uint32(stack[1]))
		}
		inner.Call(ctx, module, stack)
		state(ctx)
	}
}

// callWazero calls a function with no guard around it, and returns its errno.
func callWazero(ctx context.Context, module api.Module, name string, stack ...uint64) uint64 {
	Definitions()[name].GoFunction().(api.GoModuleFunction).Call(ctx, module, stack)
	return stack[0]
}
