package wasm

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/codecache"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/extism"
	"github.com/wasmhost/wasmhost/internal/rewrite"
)

// maxFaults is how many of a listing's faults are told one by one.
const maxFaults = 20

// A listing is what an Extism plugin said its tools are, once checked.
type listing struct {
	Tools []abi.Tool `json:"tools"`
	// Faults says why each of its other tools is left out.
	Faults []string `json:"faults,omitempty"`
	// PerSettings says that the plugin read a setting before it answered.
	PerSettings bool `json:"per_settings,omitempty"`
}

func newListing(tools []abi.Tool, faults []error) *listing {
	l, seen := &listing{}, map[string]bool{}
	for _, tool := range tools {
		err := checkUnique(seen, "tool", tool.Name)
		if err == nil {
			if err = checkTool(tool); err != nil {
				err = fmt.Errorf("%s: %w", tool.Name, err)
			}
		}
		if err == nil {
			l.Tools = append(l.Tools, tool)
		} else {
			faults = append(faults, err)
		}
	}
	for _, fault := range faults[:min(len(faults), maxFaults)] {
		l.Faults = append(l.Faults, "a tool is left out: "+excerpt.Clip(fault.Error(), 600))
	}
	if more := len(faults) - maxFaults; more > 0 {
		l.Faults = append(l.Faults, fmt.Sprintf("%d more tools are left out", more))
	}
	return l
}

// describePlugin completes the description with the tools that the plugin has
// when it is given no settings.
func (m *Module) describePlugin(ctx context.Context, info *rewrite.Info) (err error) {
	var l *listing
	if m.convention() == extism.Plain {
		l = newListing(extism.PlainTools(info), nil)
	} else if l = m.cachedListing(nil); l == nil {
		if l, err = (&Extension{module: m, limits: m.engine.limits}).describePlugin(ctx); err != nil {
			return fmt.Errorf("the plugin could not list its tools: %w", err)
		}
	}
	if len(l.Tools) == 0 && !l.PerSettings {
		return errors.Join(errors.New("the plugin has no tools: it must export a function that takes nothing and returns a status, "+
			"or list a tool in describe or list_tools"), l.err(""))
	}
	d := &m.description
	d.Manifest.Tools, d.Faults, d.PerSettings = l.Tools, l.Faults, l.PerSettings
	return checkDescription(d)
}

// describePlugin asks an instance of its own, and caches the answer.
func (x *Extension) describePlugin(ctx context.Context) (*listing, error) {
	v := &pluginCall{invocation: invocation{extension: x}}
	l, err := v.list(ctx)
	if err != nil && v.readSetting && len(x.settings) == 0 && ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded) {
		// It may well answer once it has the setting.
		l, err = &listing{Faults: []string{"without settings (--set KEY=VALUE) it cannot list its tools: " + excerpt.Clip(err.Error(), 600)}}, nil
	}
	if err != nil {
		return nil, err
	}
	l.PerSettings = v.readSetting
	if data, err := json.Marshal(l); err == nil {
		x.module.listingEntry(x.settings).StoreManifest(data)
	}
	return l, nil
}

func (v *pluginCall) list(ctx context.Context) (*listing, error) {
	export, input := v.extension.module.convention().ListRequest()
	answer, err := v.ask(ctx, export, input)
	if err != nil {
		return nil, err
	}
	tools, faults, err := extism.ParseTools(answer)
	return newListing(tools, faults), err
}

func (m *Module) listingEntry(settings map[string]string) codecache.Entry {
	key := m.description.Digest + "-" + extism.Version
	if len(settings) > 0 {
		key += fmt.Sprintf("-%x", sha256.Sum256(fmt.Appendf(nil, "%q", settings))) // fmt sorts the keys
	}
	return codecache.Open(m.engine.cacheDir, key, rewrite.Version)
}

func (m *Module) cachedListing(settings map[string]string) *listing {
	var l listing
	if json.Unmarshal(m.listingEntry(settings).Manifest(), &l) != nil {
		return nil
	}
	return &l
}

func (m *Module) convention() extism.Convention { return extism.Convention(m.description.Convention) }

// err returns the faults, each after prefix.
func (l *listing) err(prefix string) error {
	faults := make([]error, len(l.Faults))
	for i, fault := range l.Faults {
		faults[i] = errors.New(prefix + fault)
	}
	return errors.Join(faults...)
}

// checkDescription lets a plugin whose tools come with its settings have none yet.
func checkDescription(d *Description) error {
	manifest := d.Manifest
	if d.Kind == Extism {
		if !extism.Convention(d.Convention).Valid() {
			return fmt.Errorf("%q is not a convention of Extism plugins that this version knows", d.Convention)
		}
		if d.PerSettings && len(manifest.Tools) == 0 {
			return checkName("name", manifest.Name)
		}
	}
	return checkManifest(&manifest)
}
