package wasm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/broker"
	"github.com/wasmhost/wasmhost/internal/grant"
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
	x.plugin, x.settings = &plugin{listing: make(chan struct{}, 1)}, make(map[string]string, len(given))
	places := map[string]abi.Need{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		value, err := x.fillSecrets(given[name], places)
		if err != nil {
			return fmt.Errorf("the setting %.80q: %w", name, err)
		}
		x.settings[name] = value
	}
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

const secretMark = "{secret:"

var secretReference = regexp.MustCompile(`^(\w+)(?::header:([\w.-]{1,128})|:query:([\w.-]{1,128}))?\}`)

// fillSecrets puts a placeholder for each secret that a setting names, and lets
// the broker swap it in the place that the user gave, where a manifest would.
func (x *Extension) fillSecrets(value string, places map[string]abi.Need) (string, error) {
	pieces := strings.Split(value, secretMark)
	for i := 1; i < len(pieces); i++ {
		match := secretReference.FindStringSubmatch(pieces[i])
		if match == nil || !grant.ValidSecretName(match[1]) {
			return "", fmt.Errorf("write a secret as %sNAME} for the Authorization header, %[1]sNAME:header:HEADER} or %[1]sNAME:query:PARAMETER}", secretMark)
		}
		name, place := match[1], abi.Need{Header: match[2], Query: match[3]}
		if earlier, ok := places[name]; ok && earlier != place {
			return "", fmt.Errorf("the secret %s is given two places in a request, and may have one", name)
		}
		places[name], pieces[i] = place, broker.Placeholder(name)+pieces[i][len(match[0]):]
		for n := range x.access.secrets {
			if secret := &x.access.secrets[n]; secret.Name == name {
				secret.Header, secret.Query = place.Header, place.Query
			}
		}
		if x.access.placeholders[name] == "" {
			x.plugin.unusable = cmp.Or(x.plugin.unusable, fmt.Errorf(
				"a setting names the secret %s, which needs both a value (--secret %[1]s=ENV_VAR, or `wasmhost secret`) and a grant (%s)",
				name, x.howToGrant("secret:"+name+"@HOST")))
		}
	}
	return strings.Join(pieces, ""), nil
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
