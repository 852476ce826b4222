package wasm

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero/api"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/extism"
	"github.com/wasmhost/wasmhost/internal/rewrite"
	"github.com/wasmhost/wasmhost/internal/sandbox"
	"github.com/wasmhost/wasmhost/internal/suggest"
	"github.com/wasmhost/wasmhost/internal/wasi"
)

const (
	exportStart      = "_start"
	exportInitialize = "_initialize"
)

var exportSignatures = map[string]string{
	exportStart:        "()->()",
	exportInitialize:   "()->()",
	abi.ExportDescribe: "()->()",
	abi.ExportPrepare:  "()->()",
	abi.ExportCall:     "(i32)->()",
	abi.ExportTools:    "(i32)->()",
}

// classify tells a module's kind, and checks that the host can link and call it.
func classify(info *rewrite.Info) (Description, error) {
	has := map[string]bool{}
	for _, export := range info.Exports {
		want, known := exportSignatures[export.Name]
		if known && export.Signature != want {
			return Description{}, fmt.Errorf("the module's export %s must be a function of type %s", export.Name, want)
		}
		has[export.Name] = known
	}
	native := has[abi.ExportCall] || has[abi.ExportDescribe]
	isPlugin := !native && extism.IsPlugin(info)
	for _, imported := range info.Imports {
		if err := checkImport(imported, isPlugin); err != nil {
			return Description{}, err
		}
	}
	// Extism's functions work on a memory of their own.
	needsMemory := func(imported rewrite.Import) bool { return !isPlugin || imported.Module == wasi.ModuleName }
	if !info.HasMemory && slices.ContainsFunc(info.Imports, needsMemory) {
		return Description{}, errors.New("the module has no memory, which the functions that it imports need")
	}
	switch {
	case isPlugin:
		manifest := abi.Manifest{Name: "extism", Description: "An Extism plugin, in a sandbox."}
		return Description{Kind: Extism, Convention: string(extism.ConventionOf(info)), Manifest: manifest}, nil
	case native && has[exportStart]:
		return Description{}, errors.New("the module has tools but was built as a command (it exports _start): " +
			"build Go with -buildmode=c-shared, C with -mexec-model=reactor, and Rust as a cdylib")
	case has[exportStart]:
		return Description{Kind: Command}, nil
	case !has[abi.ExportCall]:
		return Description{}, missingExport(abi.ExportCall)
	case !has[abi.ExportDescribe] && info.Custom[abi.ManifestSection] == nil:
		return Description{}, missingExport(abi.ExportDescribe)
	}
	return Description{Kind: Native, PerStep: has[abi.ExportTools]}, nil
}

func missingExport(name string) error {
	return fmt.Errorf("the module does not export %s, which a tool needs: in Go, import abi/guest and call guest.Register; otherwise see docs/abi.md", name)
}

func checkImport(imported rewrite.Import, isPlugin bool) error {
	var (
		want  string
		names []string
	)
	switch name := imported.Name; {
	case imported.Kind != rewrite.Func:
		return fmt.Errorf("the module imports the %v %.80q from %.80q, and the host has only functions: link it so that it defines its own",
			imported.Kind, name, imported.Module)
	case imported.Module == wasi.ModuleName:
		if function := wasi.Definitions()[name]; function != nil {
			want = signature(function.ParamTypes()) + "->" + signature(function.ResultTypes())
		} else {
			names = slices.Sorted(maps.Keys(wasi.Definitions()))
		}
	case isPlugin:
		params, results, ok := extism.Import(imported.Module, name)
		if !ok {
			return fmt.Errorf("the Extism plugin imports %.80q from %.80q, which this host does not have: it was built for a host "+
				"with functions or linked modules of its own; see docs/extism.md", name, imported.Module)
		}
		want = signature(params) + "->" + signature(results)
	case imported.Module != abi.ImportModule:
		return fmt.Errorf("the module imports %.80q from %.80q, which this host does not have: a guest may import only from %s and %s",
			name, imported.Module, abi.ImportModule, wasi.ModuleName)
	case name == sandbox.ImportInput || name == sandbox.ImportOutput:
		want = "(i32,i32)->()"
	case hostFunctions[name] != nil:
		want = "(i32,i32)->(i32)"
	default:
		names = slices.Sorted(maps.Keys(hostFunctions))
	}
	if want == "" {
		fix := "it may need a newer wasmhost"
		if near := suggest.Nearest(imported.Name, names); near != "" {
			fix += ", or mean " + near
		}
		return fmt.Errorf("the module imports %.80q from %s, which this host does not have: %s", imported.Name, imported.Module, fix)
	}
	if imported.Signature != want {
		return fmt.Errorf("the module imports %s.%s with type %.80s, and the host's has type %s", imported.Module, imported.Name, imported.Signature, want)
	}
	return nil
}

func signature(types []api.ValueType) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = api.ValueTypeName(t)
	}
	return "(" + strings.Join(names, ",") + ")"
}
