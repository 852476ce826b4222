package install

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/suggest"
	"github.com/wasmhost/wasmhost/registry"
)

// A Plugin is an installed module, with what the user gave it. Do not change one.
type Plugin struct {
	// Name is what the user calls it. Published is what its author does.
	Name      string `json:"name"`
	Published string `json:"published"`
	// ID keys its storage and secrets. It stays through updates, and a plugin
	// from another source gets another.
	ID      string `json:"id"`
	Version string `json:"version,omitempty"`
	// Source is where it is fetched from: an absolute path, a URL, an oci://
	// reference, or name@marketplace.
	Source string `json:"source"`
	// Marketplace is where the marketplace of that name is, since another may
	// take the name later.
	Marketplace string `json:"marketplace,omitempty"`
	// Signer is the minisign public key that signed it, if any did.
	Signer    string           `json:"signer,omitempty"`
	Namespace string           `json:"namespace"`
	Module    wasm.Description `json:"module"`

	Grants   []string          `json:"grants"`
	Settings map[string]string `json:"settings,omitempty"`
	// Connectors are those that its marketplace entry names.
	Connectors []Connector `json:"connectors,omitempty"`
	// Previous is what a rollback returns to.
	Previous *Plugin `json:"previous,omitempty"`

	// Err says that its record is damaged. Then only Name can be relied on.
	Err error `json:"-"`
	// stored is the record as the index has it, so that a damaged one is kept.
	stored json.RawMessage
}

// A Connector is a remote MCP server.
type Connector struct {
	ID          string `json:"id"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	URL         string `json:"url,omitempty"`
	InstallURL  string `json:"install_url,omitempty"`
}

func decodePlugin(name string, stored json.RawMessage) *Plugin {
	p := &Plugin{}
	err := json.Unmarshal(stored, p)
	if err != nil || p.Name != name || checkName(name) != nil || !strings.HasPrefix(p.ID, idPrefix) || p.Module.Digest == "" {
		p = &Plugin{Name: name, Err: fmt.Errorf("the record of %s is damaged: uninstall it, and install it again", excerpt.Quote(name))}
	}
	p.stored = stored
	return p
}

func (p *Plugin) same(other *Plugin) bool {
	return p == other || p != nil && other != nil && bytes.Equal(p.stored, other.stored)
}

// from words where the plugin is from.
func (p *Plugin) from() string {
	if p.Marketplace != "" {
		return p.Source + " (" + p.Marketplace + ")"
	}
	return p.Source
}

func (p *Plugin) toolNames() (names []registry.Name) {
	for _, tool := range p.Module.Manifest.Tools {
		names = append(names, registry.Name{Namespace: p.Namespace, Name: tool.Name}.Canonical())
	}
	return names
}

// List returns the plugins, by name. While nothing changes it costs one stat, and
// a plugin that has not changed is the same pointer as before.
func (i *Installer) List() ([]*Plugin, error) {
	s, err := i.store.read()
	if err != nil {
		return nil, err
	}
	return slices.Clone(s.plugins), nil
}

// Find returns the plugin with that name, or else the one from that source.
func (i *Installer) Find(name string) (*Plugin, error) {
	s, err := i.store.read()
	if err != nil {
		return nil, err
	}
	p, err := s.lookup(name)
	if err != nil {
		return nil, err
	}
	return p, p.Err
}

func (s *state) lookup(name string) (*Plugin, error) {
	if p := s.find(name); p != nil {
		return p, nil
	}
	var (
		names      []string
		fromSource []*Plugin
	)
	for _, p := range s.plugins {
		if names = append(names, p.Name); p.Source == name {
			fromSource = append(fromSource, p)
		}
	}
	if len(fromSource) == 1 {
		return fromSource[0], nil
	}
	if near := suggest.Nearest(name, names); near != "" {
		return nil, fmt.Errorf("no plugin %s is installed; did you mean %s?", excerpt.Quote(name), near)
	}
	return nil, fmt.Errorf("no plugin %s is installed; see `wasmhost list`", excerpt.Quote(name))
}

// Load returns a plugin's module, for the caller to bind and close. It reads and
// compiles nothing: the first call does, and checks the digest.
func (i *Installer) Load(p *Plugin) (*wasm.Module, error) {
	if err := cmp.Or(p.Err, i.checkSigner(p)); err != nil {
		return nil, err
	}
	return i.loadLater(p)
}

func (i *Installer) loadLater(p *Plugin) (*wasm.Module, error) {
	return i.config.Engine.LoadLater(p.Module, func() ([]byte, error) { return i.readModule(p) })
}

func (i *Installer) readModule(p *Plugin) ([]byte, error) {
	code, err := i.store.readBlob(p.Module.Digest, i.config.Engine.Limits().Module)
	if err != nil {
		return nil, fmt.Errorf("the stored module of %s cannot be used: %w; to fetch it again, run `%s`", p.Name, err, p.InstallCommand())
	}
	return code, nil
}
