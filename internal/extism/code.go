// Package extism runs a plugin through Extism's Go SDK, and speaks the three
// conventions that make tools of its exports.
//
// The SDK links the plugin, runs Extism's kernel and makes the calls. Those of
// its host functions that could pass a limit or a deadline are replaced: the
// rewrite points their imports at ours.
package extism

import (
	"context"
	"maps"
	"slices"

	sdk "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
)

// Version is part of cache keys. It changes whenever Redirect or a Listing does.
const Version = "extism2"

// The modules that a plugin imports from.
const (
	EnvModule  = "extism:host/env"
	UserModule = "extism:host/user"
	ownModule  = "wasmhost:extism"
)

// A Function is one that the sandbox gives a plugin, beside Extism's.
type Function struct {
	Module, Name    string
	Params, Results []api.ValueType
	Call            api.GoFunc
}

// Code is a compiled plugin, with a wazero runtime of its own.
type Code struct{ compiled *sdk.CompiledPlugin }

// Compile compiles a module that was rewritten with [Redirect].
func Compile(ctx context.Context, module []byte, config wazero.RuntimeConfig, functions []Function) (*Code, error) {
	functions = slices.Clone(functions)
	for from, imports := range map[string]map[string]hostFunction{ownModule: envFunctions, UserModule: userFunctions} {
		for _, name := range slices.Sorted(maps.Keys(imports)) {
			if f := imports[name]; f.serve != nil {
				functions = append(functions, Function{from, name, f.params, f.results, f.call})
			}
		}
	}
	linked := make([]sdk.HostFunction, len(functions))
	for n, f := range functions {
		linked[n] = sdk.NewHostFunctionWithStack(f.Name, func(ctx context.Context, kernel *sdk.CurrentPlugin, stack []uint64) {
			ctx.Value(instanceKey{}).(*Instance).heap.kernel = kernel
			f.Call(ctx, stack)
		}, f.Params, f.Results)
		linked[n].SetNamespace(f.Module)
	}
	// The SDK's own WASI stays off, and with it EXTISM_ENABLE_WASI_OUTPUT. Its
	// manifest has no paths, hosts, limits or timeout, since no import reaches
	// the code that reads them.
	manifest := sdk.Manifest{Wasm: []sdk.Wasm{sdk.WasmData{Data: module}}}
	compiled, err := sdk.NewCompiledPlugin(ctx, manifest, sdk.PluginConfig{RuntimeConfig: config}, linked)
	if err != nil {
		return nil, err
	}
	return &Code{compiled}, nil
}

// Close frees the code. Its instances must have been closed.
func (c *Code) Close(ctx context.Context) error { return c.compiled.Close(ctx) }

// Redirect renames the imports that are served here instead of by the SDK.
func Redirect(module, name string) (string, string) {
	if module == EnvModule && envFunctions[name].serve != nil {
		module = ownModule
	}
	return module, name
}

// Import returns the type of a function that a plugin may import.
func Import(module, name string) (params, results []api.ValueType, ok bool) {
	f, ok := map[string]map[string]hostFunction{EnvModule: envFunctions, UserModule: userFunctions}[module][name]
	return f.params, f.results, ok
}
