package main

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/grant"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/registry"
)

// open returns a host with all that the flags load and give. If they load
// nothing, a flag that names no extension is for the owner of tool.
func (o *options) open(ctx context.Context, tool string) (*wasmhost.Host, error) {
	config, err := o.config()
	if err != nil {
		return nil, err
	}
	suggestOnlyFor(&config, tool)
	return o.openWith(ctx, config, tool)
}

func (o *options) openWith(ctx context.Context, config wasmhost.Config, tool string) (*wasmhost.Host, error) {
	h, err := wasmhost.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := o.apply(ctx, h, config, tool); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// openBare returns a host for a command that is about one module: the
// configured extensions are not loaded, though guests still cannot change them.
func (o *options) openBare(ctx context.Context) (*wasmhost.Host, error) {
	config, err := o.config()
	if err != nil {
		return nil, err
	}
	for i := range config.Extensions {
		config.Extensions[i].Disabled = true
	}
	return wasmhost.Open(ctx, config)
}

// A target is an extension that flags can be about.
type target struct {
	wasmhost.Extension
	changed bool
}

func (o *options) apply(ctx context.Context, h *wasmhost.Host, config wasmhost.Config, tool string) error {
	// Those of --load come first, and so win a name that a built-in one has too.
	var targets []*target
	for _, path := range o.load {
		module, err := h.ReadModule(ctx, path)
		if err != nil {
			if err = fmt.Errorf("cannot load %s: %w", path, err); !o.skipBroken {
				return err
			}
			say("wasmhost: warning", err.Error())
		}
		t := &target{wasmhost.Extension{Name: nameOf(path), Path: path, Module: module}, true}
		if len(o.load) > 1 {
			t.Hint = func(grant string) string { return "--allow " + printable.ShellWord(t.Name+"="+grant) }
		}
		targets = append(targets, t)
	}
	var unnamed *target
	if len(o.load) == 1 {
		unnamed = targets[0]
	}
	for _, loaded := range h.Extensions() {
		// What --load names replaces the configured extension from that place.
		if slices.ContainsFunc(o.load, func(path string) bool { return absolute(path) == loaded.Config.Path }) {
			continue
		}
		t := &target{Extension: loaded.Config}
		t.Allow, t.Settings, t.SecretEnv = slices.Clone(t.Allow), maps.Clone(t.Settings), maps.Clone(t.SecretEnv)
		if targets = append(targets, t); len(o.load) == 0 && unnamed == nil && owns(loaded, tool) {
			unnamed = t
		}
	}
	if err := o.distribute(targets, unnamed); err != nil {
		return err
	}
	for i, t := range targets {
		// A limit on the command line also beats one of the extension's own.
		if o.timeout != "" {
			t.Limits.Timeout, t.changed = config.Engine.Limits.Timeout, true
		}
		if o.memory != "" {
			t.Limits.Memory, t.changed = config.Engine.Limits.Memory, true
		}
		if i < len(o.load) {
			o.byHand, t.changed = append(o.byHand, t.Extension), t.Module != nil
		}
		if !t.changed {
			continue
		}
		if _, err := h.Load(ctx, t.Extension); err != nil {
			return fmt.Errorf("cannot load %s: %w", t.Name, err)
		}
	}
	return nil
}

func absolute(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

func nameOf(path string) string { return strings.TrimSuffix(filepath.Base(absolute(path)), ".wasm") }

func owns(loaded wasmhost.Loaded, tool string) bool {
	return slices.ContainsFunc(loaded.Tools(), func(executor registry.Executor) bool {
		name := executor.Name()
		return tool == name.String() || tool == name.Name || tool == name.Namespace+"__"+name.Name
	})
}

// distribute gives each --allow, --set and --secret to its extension.
func (o *options) distribute(targets []*target, unnamed *target) error {
	for _, flag := range []struct {
		name, form string
		values     []string
		give       func(t *target, text string) bool
	}{
		{"--allow", "GRANT", o.allow, func(t *target, text string) bool { t.Allow = append(t.Allow, text); return true }},
		{"--set", "KEY=VALUE", o.set, func(t *target, text string) bool { return putPair(&t.Settings, text) }},
		{"--secret", "NAME=ENV_VAR", o.secret, func(t *target, text string) bool {
			name, _, _ := strings.Cut(text, "=")
			return grant.ValidSecretName(name) && putPair(&t.SecretEnv, text)
		}},
	} {
		for _, text := range flag.values {
			t := unnamed
			if name, rest, found := strings.Cut(text, "="); found && strings.Count(rest, "=") >= strings.Count(flag.form, "=") {
				if names := namesOf(targets[:len(o.load)]); slices.Contains(names[slices.Index(names, name)+1:], name) {
					return fmt.Errorf("%s: several modules are named %q: rename one's file, or use the name in its manifest", flag.name, name)
				}
				if named := findTarget(targets, name); named != nil {
					t, text = named, rest
				}
			}
			if t == nil {
				return fmt.Errorf("%s must say which extension it is for: write %[1]s EXTENSION=%s, with one of %s, or --load one module",
					flag.name, flag.form, strings.Join(namesOf(targets), ", "))
			}
			if t.changed = true; !flag.give(t, text) {
				return fmt.Errorf("%s takes %s", flag.name, flag.form)
			}
		}
	}
	return nil
}

func putPair(pairs *map[string]string, text string) bool {
	key, value, found := strings.Cut(text, "=")
	if *pairs == nil {
		*pairs = map[string]string{}
	}
	(*pairs)[key] = value
	return found && key != ""
}

// findTarget prefers the name that the user chose. One that a manifest claims
// counts only if no other module claims it too.
func findTarget(targets []*target, name string) *target {
	var claimants []*target
	for _, t := range targets {
		if t.Name == name {
			return t
		}
		if t.Module != nil && t.Module.Description().Manifest.Name == name {
			claimants = append(claimants, t)
		}
	}
	if len(claimants) == 1 {
		return claimants[0]
	}
	return nil
}

func namesOf(targets []*target) (names []string) {
	for _, t := range targets {
		names = append(names, t.Name)
	}
	return names
}

// withStep runs a command's work in the one step of a new session.
func (o *options) withStep(ctx context.Context, tool string, work func(*host.Step) error) error {
	h, err := o.open(ctx, tool)
	if err != nil {
		return err
	}
	defer h.Close()
	dropUnrelatedServers(h, tool)
	session, err := h.NewSession(host.Config{Events: printEvent, Client: host.Client{Name: "wasmhost", Ask: askAtTerminal}})
	if err != nil {
		return err
	}
	defer session.Close()
	step, err := session.StartTurn(h.TurnConfig()).NextStep(ctx)
	if err != nil {
		return err
	}
	warnOfClashes(h, step.Plan())
	return work(step)
}

// warnOfClashes tells of a tool that the user loaded and cannot reach, since a
// call of that name would quietly go to another.
func warnOfClashes(h *wasmhost.Host, plan *registry.Plan) {
	for _, loaded := range h.Extensions() {
		for _, executor := range loaded.Tools() {
			winner, err := plan.Lookup(executor.Name(), registry.CallerEmbedder)
			if err == nil && winner.Traits.Extension != loaded.ID() {
				warning := fmt.Sprintf("%s of %s is left out: %s has that name", executor.Name(), loaded.Config.Name, winner.Owner())
				for _, other := range h.Extensions() {
					if other.Config.Installed && other.ID() == winner.Traits.Extension {
						warning += fmt.Sprintf("; to use yours, run `wasmhost uninstall %s`, or set WASMHOST_HOME to another folder", other.Config.Name)
					}
				}
				say("wasmhost: warning", warning)
			}
		}
	}
}
