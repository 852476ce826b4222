package wasm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/budget"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/registry"
)

// An Extension is a module with one tenant's grants. It is a tool contributor,
// does not change, and is safe for concurrent use.
type Extension struct {
	module    *Module
	id        string
	namespace string
	access    access
	settings  map[string]string
	limits    Limits
	hint      func(string) string
	trace     func(Trace)
	queue     budget.Owner

	executors []registry.Executor
	byName    map[string]*tool
	// plugin is there in place of those two, for an Extism plugin.
	plugin *plugin
}

// ID returns the extension's identity.
func (x *Extension) ID() string { return x.id }

// Module returns the module that was bound.
func (x *Extension) Module() *Module { return x.module }

// Grants returns what the extension was granted, with "requested" spelled out.
func (x *Extension) Grants() []string { return slices.Clone(x.access.grants) }

// Tools returns all the tools of the manifest. Do not change the slice.
func (x *Extension) Tools() []registry.Executor {
	if x.plugin != nil {
		return x.plugin.tools.Load().executors
	}
	return x.executors
}

// StepTools returns the tools of one step. It runs the guest only if that
// exports wasmhost_tools, or is an Extism plugin whose tools depend on settings
// that it has not been listed with before.
func (x *Extension) StepTools(ctx context.Context, stores registry.Stores) ([]registry.Executor, error) {
	if x.plugin != nil {
		return x.pluginTools(ctx, stores)
	}
	if !x.module.description.PerStep {
		return x.executors, nil
	}
	tools, err := x.askTools(ctx, stores)
	if err != nil {
		return nil, fmt.Errorf("%s could not pick its tools: %w", x.id, err)
	}
	return tools, nil
}

func (x *Extension) askTools(ctx context.Context, stores registry.Stores) ([]registry.Executor, error) {
	input := abi.Marshal(&abi.Step{Settings: x.settings})
	var answer abi.StepTools
	v := &invocation{extension: x, stores: stores}
	if err := v.ask(ctx, abi.ExportTools, input, &answer); err != nil {
		return nil, err
	}
	if answer.Error != nil {
		return nil, errors.New(answer.Error.Message)
	}
	var tools []registry.Executor
	offered := map[string]bool{}
	for _, offer := range answer.Tools {
		t := x.byName[offer.Name]
		switch {
		case t == nil:
			return nil, fmt.Errorf("it offered %.80q, which is not in its manifest", offer.Name)
		case offered[offer.Name]:
			return nil, fmt.Errorf("it offered %s twice", offer.Name)
		case offer.Exposure != "" && !offer.Exposure.Valid():
			return nil, fmt.Errorf("it offered %s with the unknown exposure %.40q", offer.Name, offer.Exposure)
		case offer.Exposure != "" && offer.Exposure != t.traits.Exposure:
			changed := *t
			changed.traits.Exposure = offer.Exposure
			t = &changed
		}
		offered[offer.Name], tools = true, append(tools, t)
	}
	return tools, nil
}

func (x *Extension) makeTools() {
	manifest := &x.module.description.Manifest
	x.byName = make(map[string]*tool, len(manifest.Tools))
	for _, declared := range manifest.Tools {
		t := x.newTool(declared)
		x.executors, x.byName[declared.Name] = append(x.executors, t), t
	}
	x.executors = slices.Clip(x.executors)
}

func (x *Extension) newTool(declared abi.Tool) *tool {
	if len(x.access.unmet) > 0 {
		declared.Description = strings.Join(x.access.unmet, " ") + "\n\n" + declared.Description
	}
	writes := x.access.writesFiles() || x.access.storage
	return &tool{
		extension: x,
		name:      registry.Name{Namespace: x.namespace, Name: declared.Name}.Canonical(),
		spec:      registry.ToolSpec(x.namespace, x.module.description.Manifest.Description, declared),
		readOnly:  declared.ReadOnly,
		traits: registry.Traits{
			Exposure: declared.Exposure, Parallel: declared.Parallel, SearchText: declared.SearchText,
			Extension: x.id, ReadOnly: declared.ReadOnly || !writes, Network: len(x.access.net) > 0,
			StopsOnCancel: true,
		},
	}
}

// howToGrant words the fix for a missing grant.
func (x *Extension) howToGrant(grant string) string {
	if x.hint != nil {
		return x.hint(grant)
	}
	return "--allow " + printable.ShellWord(grant)
}
