package wasm

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/broker"
	"github.com/wasmhost/wasmhost/internal/grant"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

// access is an extension's grants, sorted by who enforces them.
type access struct {
	grants           []string
	requested        bool
	files, joined    []sandboxfs.Entry
	net              []grant.Target
	secrets          []broker.Secret
	placeholders     map[string]string
	storage, history bool
	// unmet is what the manifest says of the needs that are not met.
	unmet []string
}

// A need is one of the manifest's, with its settings filled in.
type need struct {
	abi.Need
	grant grant.Grant
}

func resolveAccess(manifest *abi.Manifest, settings map[string]string, binding Binding) (access, error) {
	var (
		a     access
		needs []need
	)
	for _, declared := range manifest.Needs {
		text, wanted := grant.Resolve(declared.Grant, settings)
		if !wanted {
			continue
		}
		g, err := grant.Parse(text)
		if err != nil {
			return a, fmt.Errorf("the setting %s does not fit the need %q: %w", strings.Join(grant.Settings(declared.Grant), ", "), declared.Grant, err)
		}
		needs = append(needs, need{declared, g})
	}
	for _, text := range binding.Allow {
		if strings.TrimSpace(text) == grant.Requested {
			a.requested = true
			for _, n := range needs {
				a.add(n.grant, needs, binding)
			}
			continue
		}
		g, err := grant.Parse(text)
		if err != nil {
			return a, err
		}
		a.add(g, needs, binding)
		// Only a path that the user spelled out can widen the context.
		if binding.Join != "" && filepath.IsAbs(g.Path) {
			entry := fileEntry(g)
			if binding.Join != sandboxfs.Write {
				entry.Access = sandboxfs.Read
			}
			a.joined = append(a.joined, entry)
		}
	}
	for _, n := range needs {
		if n.Unmet != "" && !a.meets(n.grant) {
			a.unmet = append(a.unmet, n.Unmet)
		}
	}
	return a, nil
}

func (a *access) add(g grant.Grant, needs []need, binding Binding) {
	if slices.Contains(a.grants, g.String()) {
		return
	}
	a.grants = append(a.grants, g.String())
	switch g.Kind {
	case grant.Read, grant.Write:
		a.files = append(a.files, fileEntry(g))
	case grant.Net:
		a.net = append(a.net, g.Target)
	case grant.Storage:
		a.storage = true
	case grant.History:
		a.history = true
	case grant.Secret:
		value := binding.Secrets[g.Name]
		if value == nil {
			return
		}
		secret := broker.Secret{Name: g.Name, Placeholder: broker.Placeholder(g.Name), Target: g.Target, Value: value}
		if i := slices.IndexFunc(needs, func(n need) bool { return n.grant.Name == g.Name }); i >= 0 {
			secret.Header, secret.Query = needs[i].Header, needs[i].Query
		}
		if a.placeholders == nil {
			a.placeholders = map[string]string{}
		}
		a.secrets, a.placeholders[g.Name] = append(a.secrets, secret), secret.Placeholder
	}
}

// meets is generous: it takes any grant of the right kind as meant for the need.
func (a *access) meets(g grant.Grant) bool {
	switch g.Kind {
	case grant.Read:
		return len(a.files) > 0
	case grant.Write:
		return a.writesFiles()
	case grant.Net:
		return len(a.net) > 0
	case grant.Secret:
		return a.placeholders[g.Name] != ""
	default:
		return slices.Contains(a.grants, g.String())
	}
}

func (a *access) writesFiles() bool {
	return slices.ContainsFunc(a.files, func(e sandboxfs.Entry) bool { return e.Access == sandboxfs.Write })
}

func fileEntry(g grant.Grant) sandboxfs.Entry {
	return sandboxfs.Entry{Path: g.Path, Access: sandboxfs.Access(g.Kind)}
}
