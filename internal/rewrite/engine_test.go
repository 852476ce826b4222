package rewrite

import (
	"context"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
)

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustRewrite(t testing.TB, code []byte) []byte {
	t.Helper()
	out, err := Rewrite(code, Options{})
	noError(t, err)
	return out
}

// newRuntime returns an engine that calls onTick at each tick.
func newRuntime(t testing.TB, onTick func()) wazero.Runtime {
	return newRuntimeWithFuel(t, func() uint64 { onTick(); return Quantum })
}

func newRuntimeWithFuel(t testing.TB, tick func() uint64) wazero.Runtime {
	runtime := wazero.NewRuntime(t.Context())
	t.Cleanup(func() { runtime.Close(context.Background()) })
	function := api.GoFunc(func(_ context.Context, stack []uint64) { stack[0] = tick() })
	_, err := runtime.NewHostModuleBuilder(TickModule).
		NewFunctionBuilder().WithGoFunction(function, nil, []api.ValueType{api.ValueTypeI32}).Export(TickName).
		Instantiate(t.Context())
	noError(t, err)
	return runtime
}

func call(t testing.TB, guest api.Module, name string, args ...uint64) []uint64 {
	t.Helper()
	results, err := guest.ExportedFunction(name).Call(t.Context(), args...)
	noError(t, err)
	return results
}
