package wasm

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"runtime"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/rewrite"
	"github.com/wasmhost/wasmhost/internal/sandbox"
	"github.com/wasmhost/wasmhost/internal/units"
)

// A Kind says which interface a module has. It is told from the exports.
type Kind string

// The kinds of module.
const (
	Native  Kind = "native"  // wasmhost's own ABI
	Command Kind = "command" // a WASI command
	Extism  Kind = "extism"  // an Extism plugin, those of mcp.run and hyper-mcp included
)

// A Description is all that is needed to list a module's tools.
type Description struct {
	// Digest is "sha256:" and the hash of the module, in hex.
	Digest   string       `json:"digest"`
	Kind     Kind         `json:"kind"`
	Manifest abi.Manifest `json:"manifest"`
	// PerStep says that the guest picks its tools at every step.
	PerStep bool `json:"per_step,omitempty"`

	// Convention is how an Extism plugin's exports make tools: "plain", "mcp-v1" or "mcp-v2".
	Convention string `json:"convention,omitempty"`
	// PerSettings says that its tools may depend on its settings. The manifest
	// has those for no settings, and an [Extension] lists its own.
	PerSettings bool `json:"per_settings,omitempty"`
	// Faults says why tools of its list are not in the manifest.
	Faults []string `json:"faults,omitempty"`
}

// A Module is loaded code, with no grants. It is safe for concurrent use.
type Module struct {
	engine      *Engine
	description Description
	program     *sandbox.Program
	release     func()
}

// Load checks a module and reads its manifest. The engine keeps code, which
// must not change afterwards.
//
// A module whose manifest is stamped into it, or is in the cache, is compiled
// at its first call, or by [Module.Compile]. Any other is compiled now, and
// runs with no grants to describe itself.
func (e *Engine) Load(ctx context.Context, code []byte) (*Module, error) {
	info, description, err := e.inspect(code)
	if err != nil {
		return nil, err
	}
	m := e.newModule(description, func() ([]byte, error) { return code, nil })
	if description.Kind == Command {
		m.description.Manifest = commandManifest()
		return m, nil
	}
	if description.Kind == Extism {
		err = m.describePlugin(ctx, info)
	} else {
		m.description.Manifest, err = m.readManifest(ctx, info.Custom[abi.ManifestSection])
	}
	if err != nil {
		m.release()
		return nil, err
	}
	return m, nil
}

var digestForm = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// LoadLater is like Load for a module whose description was kept from an
// earlier Load. It calls read only when a call finds no compiled code in the
// cache, and checks the digest then.
func (e *Engine) LoadLater(description Description, read func() ([]byte, error)) (*Module, error) {
	if !digestForm.MatchString(description.Digest) {
		return nil, fmt.Errorf("%q is not a digest", description.Digest)
	}
	if err := checkDescription(&description); err != nil {
		return nil, err
	}
	return e.newModule(description, func() ([]byte, error) {
		code, err := read()
		if err != nil {
			return nil, err
		}
		_, found, err := e.inspect(code)
		if err == nil && (found.Digest != description.Digest || found.Kind != description.Kind) {
			err = fmt.Errorf("the module has changed since it was described: it is %s, not %s", found.Digest, description.Digest)
		}
		return code, err
	}), nil
}

func (e *Engine) inspect(code []byte) (*rewrite.Info, Description, error) {
	if int64(len(code)) > e.limits.Module {
		return nil, Description{}, fmt.Errorf("the module is larger than %s (limits.module)", units.Bytes(e.limits.Module))
	}
	info, err := rewrite.Inspect(code)
	if err != nil {
		return nil, Description{}, err
	}
	description, err := classify(info)
	description.Digest = fmt.Sprintf("sha256:%x", sha256.Sum256(code))
	return info, description, err
}

func (e *Engine) newModule(description Description, code func() ([]byte, error)) *Module {
	source := sandbox.Source{Name: description.Manifest.Name, Digest: description.Digest, Code: code, Extism: description.Kind == Extism}
	m := &Module{engine: e, description: description}
	m.program, m.release = e.sandbox.Hold(source)
	runtime.AddCleanup(m, func(release func()) { release() }, m.release)
	return m
}

// Description returns what the module is. Do not change its slices.
func (m *Module) Description() Description { return m.description }

// Compile compiles the module now, unless that is done, so that no call waits
// for it and a fault in its code is found early.
func (m *Module) Compile(ctx context.Context) error { return m.program.Compile(ctx) }

// Close frees the module's machine code and instances once its calls have
// ended, unless the same bytes were loaded again and are still open. That also
// happens some time after the last reference to it is gone.
// A step that still has its tools can call them, more slowly.
func (m *Module) Close() error {
	m.release()
	return nil
}

func (m *Module) start() sandbox.Start {
	if m.description.Manifest.FreshStart {
		return sandbox.FromInitialization
	}
	return sandbox.FromSnapshot
}
