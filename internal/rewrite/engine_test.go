package rewrite

import (
	"context"
	"strconv"
	"strings"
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

func instantiate(t testing.TB, s sketch, onTick func()) api.Module {
	t.Helper()
	guest, err := newRuntime(t, onTick).Instantiate(t.Context(), mustRewrite(t, s.bytes()))
	noError(t, err)
	return guest
}

// savedGlobals returns the globals that a host would snapshot.
func savedGlobals(guest api.Module) (globals []api.MutableGlobal) {
	for {
		g := guest.ExportedGlobal(ExportGlobalPrefix + strconv.Itoa(len(globals)))
		if g == nil {
			return globals
		}
		globals = append(globals, g.(api.MutableGlobal))
	}
}

func fuelOf(guest api.Module) api.MutableGlobal {
	globals := savedGlobals(guest)
	return globals[len(globals)-1]
}

func wantRefusal(t testing.TB, code []byte, reason string) {
	t.Helper()
	if _, err := Rewrite(code, Options{}); err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("got error %v, want one with %q", err, reason)
	}
}
