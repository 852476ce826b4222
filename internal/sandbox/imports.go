package sandbox

import (
	"context"
	"fmt"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/rewrite"
	"github.com/wasmhost/wasmhost/internal/wasi"
)

// The two functions of the ABI that move messages. Every other one is served
// by the call's Host.
const (
	ImportInput  = "input"
	ImportOutput = "output"
)

// link gives a runtime the host functions that its module imports. They serve
// every instance, and find theirs through the context of the call.
func link(ctx context.Context, runtime wazero.Runtime, module wazero.CompiledModule) error {
	const i32 = api.ValueTypeI32
	hosts := map[string]wazero.HostModuleBuilder{}
	for _, imported := range module.ImportedFunctions() {
		from, name, _ := imported.Import()
		var (
			function        api.GoModuleFunc
			params, results = []api.ValueType{i32, i32}, []api.ValueType(nil)
		)
		switch definition := wasi.Definitions()[name]; {
		case from == rewrite.TickModule:
			function, params, results = tick, nil, []api.ValueType{i32}
		case from == wasi.ModuleName && definition != nil:
			function, params, results = wasi.Guard(definition, wasiState), definition.ParamTypes(), definition.ResultTypes()
		case from == abi.ImportModule && name == ImportInput:
			function = input
		case from == abi.ImportModule && name == ImportOutput:
			function = output
		case from == abi.ImportModule:
			function, results = request(name), []api.ValueType{i32}
		default:
			return fmt.Errorf("the module imports %q from %q, which this host does not have", name, from)
		}
		if hosts[from] == nil {
			hosts[from] = runtime.NewHostModuleBuilder(from)
		}
		hosts[from].NewFunctionBuilder().WithGoModuleFunction(function, params, results).Export(name)
	}
	for _, host := range hosts {
		if _, err := host.Instantiate(ctx); err != nil {
			return err
		}
	}
	return nil
}

// running returns the run that a host function serves, and stops the guest if
// its call has ended.
func running(ctx context.Context) *run {
	r := ctx.(*run)
	if ctx.Err() != nil {
		r.stop(context.Cause(r.Context))
	}
	return r
}

func wasiState(ctx context.Context) *wasi.State { return &running(ctx).instance.wasi }

func tick(ctx context.Context, _ api.Module, stack []uint64) {
	running(ctx).tick()
	stack[0] = rewrite.Quantum
}

func input(ctx context.Context, _ api.Module, stack []uint64) {
	r := running(ctx)
	buffer := r.guestBytes(ImportInput, stack)
	if len(buffer) != len(r.pending) {
		r.stop(brokenABI("it called input for %d bytes, and the waiting message has %d", len(buffer), len(r.pending)))
	}
	copy(buffer, r.pending)
	r.pending = nil
}

func output(ctx context.Context, _ api.Module, stack []uint64) {
	r := running(ctx)
	message := r.guestBytes(ImportOutput, stack)
	if r.host == nil {
		r.stop(brokenABI("it called output outside an export that has an answer"))
	}
	if err := r.host.Output(message); err != nil {
		r.stop(err)
	}
}

var notInitializing = abi.Marshal(&abi.Error{
	Code: abi.CodeUnavailable, Message: "host functions work during a call, not during initialization",
})

func request(name string) api.GoModuleFunc {
	return func(ctx context.Context, _ api.Module, stack []uint64) {
		r := running(ctx)
		message := r.guestBytes(name, stack)
		reply, failed := notInitializing, true
		if r.host != nil {
			reply, failed = r.host.Serve(r.Context, name, message)
		}
		running(ctx).pending = reply
		length := int32(len(reply))
		if failed {
			length = -length
		}
		stack[0] = api.EncodeI32(length)
	}
}

// guestBytes returns the memory that a function's two parameters point to.
func (r *run) guestBytes(function string, stack []uint64) []byte {
	start, length := uint64(uint32(stack[0])), uint64(uint32(stack[1]))
	memory := r.instance.memory.Bytes()
	if start+length > uint64(len(memory)) {
		r.stop(brokenABI("it gave %s %d bytes at %d, which is outside its memory", function, length, start))
	}
	return memory[start : start+length : start+length]
}
