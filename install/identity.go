package install

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/secretfile"
	"github.com/wasmhost/wasmhost/internal/storage"
	"github.com/wasmhost/wasmhost/registry"
)

const idPrefix = "plugin:"

// An owner is whom an ID, and so some storage and secrets, belongs to.
type owner struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Published string `json:"published"`
	Origin    string `json:"origin"`
	Signer    string `json:"signer,omitempty"`
}

func ownerOf(p *Plugin) owner { return owner{p.ID, p.Name, p.Published, p.origin(), p.Signer} }

var ociVersion = regexp.MustCompile(`(:[^/@]*)?(@[^/]*)?$`)

// origin returns the part of a plugin's source that is the same for all its versions.
func (p *Plugin) origin() string {
	if strings.HasPrefix(p.Source, "oci://") {
		return ociVersion.ReplaceAllString(p.Source, "")
	}
	return p.from()
}

// succeeds reports whether p is another version of old, and not another plugin.
func (p *Plugin) succeeds(old *Plugin) bool {
	return p.Published == old.Published && p.origin() == old.origin()
}

// identify returns the ID of a plugin that replaces none. That is the one which
// it had before it was uninstalled, or if it inherits, that of the last plugin of
// its name. Otherwise it is new.
func (s *state) identify(p *Plugin, inherit bool) (id string, former *owner) {
	wanted, taken := ownerOf(p), map[string]bool{}
	if installed := s.find(p.Name); installed != nil {
		taken[installed.ID] = true
	}
	for _, o := range slices.Backward(s.removed) {
		if wanted.ID = o.ID; o == wanted || inherit && o.Name == p.Name {
			return o.ID, &o
		}
		taken[o.ID] = true
	}
	// It is not random, so that two installs of the same thing at once agree.
	for n := 0; id == "" || taken[id]; n++ {
		id = fmt.Sprintf("%s%s#%.8x", idPrefix, p.Name, sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d", p.Published, wanted.Origin, p.Signer, n)))
	}
	return id, nil
}

// Uninstall removes a plugin. Its storage and secrets stay, for the same plugin
// from the same source and signer.
func (i *Installer) Uninstall(ctx context.Context, name string) error {
	return i.store.update(ctx, nil, func(s *state) error {
		p, err := s.lookup(name)
		if err == nil {
			s.remove(p.Name)
		}
		return err
	})
}

// Purge removes a plugin if it is installed, and deletes the storage and secrets
// of all that have had its name.
func (i *Installer) Purge(ctx context.Context, name string) error {
	// It is uninstalled first, so that it never runs with a part of its data.
	if err := i.store.update(ctx, nil, func(s *state) error {
		p, err := s.lookup(name)
		if err == nil {
			name = p.Name
			s.remove(name)
		} else if !slices.ContainsFunc(s.removed, func(o owner) bool { return o.Name == name }) {
			return err
		}
		return nil
	}); err != nil {
		return err
	}
	return i.store.update(ctx, nil, func(s *state) (err error) {
		s.removed = slices.DeleteFunc(s.removed, func(o owner) bool {
			if o.Name == name {
				err = errors.Join(err, storage.Purge(i.config.Home, o.ID), secretfile.Purge(i.config.Home, o.ID))
				if i.config.PurgeStore != nil {
					err = errors.Join(err, i.config.PurgeStore(ctx, o.ID))
				}
			}
			return o.Name == name
		})
		if err != nil {
			return fmt.Errorf("%s is uninstalled, but its data is not all deleted: %w", name, err)
		}
		return nil
	})
}

var nameForm = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$`)

func checkName(name string) error {
	if !nameForm.MatchString(name) {
		return fmt.Errorf("the name %s must be 1 to 64 letters, digits, _ or -, and not start with -", excerpt.Quote(name))
	}
	return nil
}

var coreTools = []registry.Name{
	{Name: "exec"}, {Name: "wait"}, {Name: "tool_search"}, {Name: "call_tool"},
	{Name: "list_available_plugins_to_install"}, {Name: "request_plugin_install"},
}

// claimsOf words what an extension takes: its name, its tools' namespaces, and the
// names of those at the top level. Case is ignored, since a reader would.
func claimsOf(name string, tools []registry.Name) []string {
	claims := []string{"name " + strings.ToLower(name)}
	for _, tool := range tools {
		if tool = tool.Canonical(); tool.Namespace == "" {
			claims = append(claims, "tool "+strings.ToLower(tool.Name))
		} else {
			claims = append(claims, "namespace "+strings.ToLower(tool.Namespace))
		}
	}
	return claims
}

func (p *Plugin) claims() []string {
	if p.Namespace != abi.DefaultNamespace {
		return claimsOf(p.Name, []registry.Name{{Namespace: p.Namespace}}) // even while it lists no tools
	}
	return claimsOf(p.Name, p.toolNames())
}

// checkClash refuses a plugin whose name or namespace has another owner.
func checkClash(p *Plugin, plugins []*Plugin, others map[string][]registry.Name) error {
	wanted := map[string]bool{}
	for _, claim := range p.claims() {
		wanted[claim] = true
	}
	var clash error
	check := func(holder string, claims []string) {
		if n := slices.IndexFunc(claims, func(c string) bool { return wanted[c] }); n >= 0 {
			clash = fmt.Errorf("the %s belongs to %s: install this one under another name, with --as NAME", claims[n], holder)
		}
	}
	check("the host", claimsOf("", coreTools))
	for _, name := range slices.Sorted(maps.Keys(others)) {
		check("the extension "+name, claimsOf(name, others[name]))
	}
	for _, other := range plugins {
		if other.Name != p.Name {
			check("the plugin "+other.Name, other.claims())
		}
	}
	return clash
}
