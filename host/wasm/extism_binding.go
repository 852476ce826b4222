package wasm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/extism"
	"github.com/wasmhost/wasmhost/registry"
)

// A plugin is what an Extension of kind Extism has beyond the others.
type plugin struct {
	// tools are those of a new instance.
	tools atomic.Pointer[toolset]
	// listing admits one attempt to list them for the extension's settings.
	listing chan struct{}
	// unusable is why calls fail. It does not fail Bind, so that a user can give
	// a setting, its secret and its grant in any order.
	unusable error
}

// A toolset is a listing, bound.
type toolset struct {
	extension *Extension
	listing   *listing
	executors []registry.Executor
	faults    error
	// provisional says that these are the tools for no settings, not yet the extension's own.
	provisional bool
}

func (x *Extension) newToolset(l *listing) *toolset {
	set := &toolset{extension: x, listing: l, faults: l.err(x.id + ": ")}
	for _, declared := range l.Tools {
		set.executors = append(set.executors, x.newTool(declared))
	}
	set.executors = slices.Clip(set.executors)
	return set
}

// bindPlugin takes any settings, since an Extism plugin declares none.
func (x *Extension) bindPlugin(given map[string]string) error {
	settings, places, err := extism.FillSecrets(given)
	if err != nil {
		return err
	}
	x.settings, x.plugin = settings, &plugin{listing: make(chan struct{}, 1), unusable: x.placeSecrets(places)}
	d := &x.module.description
	l, provisional := &listing{Tools: d.Manifest.Tools, Faults: d.Faults}, d.PerSettings && len(given) > 0
	if provisional {
		if cached := x.module.cachedListing(x.settings); cached != nil {
			l, provisional = cached, false
		}
	}
	set := x.newToolset(l)
	set.provisional = provisional
	x.plugin.tools.Store(set)
	return nil
}

// placeSecrets tells the broker where each secret that a setting names may go.
func (x *Extension) placeSecrets(places map[string]abi.Need) (unusable error) {
	for n := range x.access.secrets {
		secret := &x.access.secrets[n]
		secret.Header, secret.Query = places[secret.Name].Header, places[secret.Name].Query
	}
	for _, name := range slices.Sorted(maps.Keys(places)) {
		if x.access.placeholders[name] == "" {
			return fmt.Errorf("a setting names the secret %s, which needs both a value (--secret %[1]s=ENV_VAR, or `wasmhost secret`) and a grant (%s)",
				name, x.howToGrant("secret:"+name+"@HOST"))
		}
	}
	return nil
}

// pluginTools returns the tools of a step, with the faults of those left out.
func (x *Extension) pluginTools(ctx context.Context, stores registry.Stores) ([]registry.Executor, error) {
	if s := x.seatIn(stores); s != nil {
		if set := s.tools(x); set != nil {
			return set.executors, set.faults
		}
	}
	if x.plugin.tools.Load().provisional {
		if err := x.listForSettings(ctx); err != nil {
			return nil, fmt.Errorf("%s could not list its tools: %w", x.id, err)
		}
	}
	set := x.plugin.tools.Load()
	return set.executors, set.faults
}

// listForSettings runs once for the extension: a plugin that cannot answer must
// not hold up every step.
func (x *Extension) listForSettings(ctx context.Context) error {
	select {
	case x.plugin.listing <- struct{}{}:
		defer func() { <-x.plugin.listing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if !x.plugin.tools.Load().provisional {
		return nil
	}
	l, err := x.describePlugin(ctx)
	if err != nil && ctx.Err() != nil {
		return err
	} else if err != nil {
		l = &listing{Faults: []string{"it could not list its tools: " + err.Error()}}
	}
	x.plugin.tools.Store(x.newToolset(l))
	return nil
}
