package host

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/wasmhost/wasmhost/registry"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

// LocalEnvironment is the id of the environment of [Config.Workspace].
const LocalEnvironment = "local"

func environmentsOf(config Config) (environments []registry.Environment, err error) {
	if len(config.Environments) == 0 {
		local := registry.Environment{ID: LocalEnvironment}
		if config.Workspace != "" {
			if local.Dir, err = filepath.Abs(config.Workspace); err != nil {
				return nil, fmt.Errorf("the workspace %q: %w", config.Workspace, err)
			}
		}
		if config.Context != nil {
			local.Context = config.Context.Clone()
		} else if local.Context, err = sandboxfs.WorkspaceWrite.Context(local.Dir); err != nil {
			return nil, fmt.Errorf("the workspace %q: %w", config.Workspace, err)
		}
		environments = append(environments, local)
	}
	for _, environment := range config.Environments {
		if slices.ContainsFunc(environments, func(e registry.Environment) bool { return e.ID == environment.ID }) {
			return nil, fmt.Errorf("two environments have the id %q; give each its own", environment.ID)
		}
		if filepath.IsAbs(environment.Dir) {
			environment.Context = environment.Context.Clone()
			environments = append(environments, environment)
		}
	}
	for _, environment := range environments {
		if err := environment.Context.Validate(); err != nil {
			return nil, fmt.Errorf("the sandbox context of the environment %q: %w", environment.ID, err)
		}
	}
	return environments, nil
}

// permissions are the entries that were added to environments' contexts.
type permissions struct {
	mu      sync.Mutex
	entries map[string][]sandboxfs.Entry
}

func (p *permissions) add(known []registry.Environment, id string, entries []sandboxfs.Entry) error {
	at := slices.IndexFunc(known, func(e registry.Environment) bool { return e.ID == id })
	if at < 0 {
		return fmt.Errorf("the session has no environment %q", id)
	}
	if err := known[at].Context.With(entries...).Validate(); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.entries == nil {
		p.entries = map[string][]sandboxfs.Entry{}
	}
	p.entries[id] = append(p.entries[id], entries...)
	return nil
}

func (p *permissions) of(id string) []sandboxfs.Entry {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.entries[id]
}

// Permit adds entries to the sandbox context of one environment, from the next
// call to the end of the session.
func (s *Session) Permit(environment string, entries ...sandboxfs.Entry) error {
	return s.permissions.add(s.environments, environment, entries)
}

// Permit is like [Session.Permit], for this turn only.
func (t *Turn) Permit(environment string, entries ...sandboxfs.Entry) error {
	return t.permissions.add(t.session.environments, environment, entries)
}

// environments returns a call's own copy of the ready environments.
func (t *Turn) environments() []registry.Environment {
	s := t.session
	ready := make([]registry.Environment, 0, len(s.environments))
	for _, environment := range s.environments {
		if s.ready == nil || s.ready(environment.ID) {
			permitted := slices.Concat(s.permissions.of(environment.ID), t.permissions.of(environment.ID))
			environment.Context = environment.Context.With(permitted...)
			ready = append(ready, environment)
		}
	}
	return ready
}
