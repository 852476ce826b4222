package wasm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/suggest"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

// A Binding is what one tenant gives a module. The zero value grants nothing.
type Binding struct {
	// ID is the extension's identity: it keys its corner of each store, and is
	// stamped on its items. It is the module's digest by default. Give the same
	// ID to an update, and never one that the module chose.
	ID string
	// Namespace replaces the manifest's.
	Namespace string
	// Allow has the grants, such as "read" or "net:api.example.com". The word
	// "requested" stands for all that the manifest needs, raised limits included.
	Allow []string
	// Join lets the absolute paths in Allow reach outside the turn's sandbox
	// context, with at most that access. The context's deny rules still win.
	// If it is empty, grants only narrow the context.
	Join sandboxfs.Access
	// Settings has values for the manifest's settings. An Extism plugin takes
	// any, as its config, and there {secret:NAME} stands for a secret's
	// placeholder; see docs/extism.md.
	Settings map[string]string
	// Secrets gives the value of each bound secret, when a request is about to
	// use it. The guest sees only a placeholder, and needs a secret grant too.
	Secrets map[string]func(context.Context) (string, error)
	// Limits replace the engine's, where they are not zero.
	Limits Limits
	// Hint words how the user can give a missing grant, for denials. By default
	// it is "--allow GRANT". The guest chose the grant's path or host.
	Hint func(grant string) string
	// Trace, if set, hears of each thing that a guest asks of the host. Calls
	// that run side by side reach it at the same time.
	Trace func(Trace)
}

// A Trace is one thing that a guest asked of the host. It holds no secret.
type Trace struct {
	CallID string
	// Operation is a file operation, an HTTP method or a host function's name.
	Operation string
	// Target is the path, URL, key or item that it was about, as the guest gave it.
	Target string
	// Grant is the grant that it takes, if any.
	Grant string
	// Err is nil if it was allowed and worked. Denied says that the sandbox refused it.
	Err    error
	Denied bool
	// Usage is set only in the last trace of a call, whose Operation is "end".
	Usage *Usage
}

// Bind makes an extension of the module. It runs nothing, and is cheap.
func (m *Module) Bind(binding Binding) (*Extension, error) {
	manifest := &m.description.Manifest
	isPlugin, declared := m.description.Kind == Extism, binding.Settings
	if isPlugin {
		declared = nil
	}
	settings, err := resolveSettings(manifest, declared)
	if err != nil {
		return nil, err
	}
	x := &Extension{
		module: m, id: cmp.Or(binding.ID, m.description.Digest), settings: settings,
		namespace: cmp.Or(binding.Namespace, manifest.Namespace, manifest.Name),
		hint:      binding.Hint, trace: binding.Trace,
	}
	if x.access, err = resolveAccess(manifest, settings, binding); err != nil {
		return nil, err
	}
	limits := m.engine.limits
	if x.access.requested {
		limits = limits.raised(manifest.Limits)
	}
	x.limits = binding.Limits.over(limits)
	if err := x.limits.check(); err != nil {
		return nil, err
	}
	if !isPlugin {
		x.makeTools()
	} else if err := x.bindPlugin(binding.Settings); err != nil {
		return nil, err
	}
	return x, nil
}

func resolveSettings(manifest *abi.Manifest, given map[string]string) (map[string]string, error) {
	settings := make(map[string]string, len(manifest.Settings))
	for _, setting := range manifest.Settings {
		settings[setting.Name] = setting.Default
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, declared := settings[name]; !declared {
			return nil, unknownSetting(manifest.Name, name, slices.Sorted(maps.Keys(settings)))
		}
		settings[name] = given[name]
	}
	for _, setting := range manifest.Settings {
		if setting.Required && settings[setting.Name] == "" {
			return nil, fmt.Errorf("%s needs a value for its setting %s: give it with --set %[2]s=VALUE", manifest.Name, setting.Name)
		}
	}
	return settings, nil
}

func unknownSetting(extension, name string, known []string) error {
	if near := suggest.Nearest(name, known); near != "" {
		return fmt.Errorf("%s has no setting %q; did you mean %s?", extension, name, near)
	}
	return fmt.Errorf("%s has no setting %q; it has %s", extension, name, cmp.Or(strings.Join(known, ", "), "none"))
}
