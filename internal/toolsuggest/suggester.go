// Package toolsuggest has the two tools by which a model finds a plugin or a
// connector that is missing, and asks the user to install it.
package toolsuggest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/configfile"
	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/internal/source"
	"github.com/wasmhost/wasmhost/registry"
)

// A Config says where candidates come from, and how they are installed.
type Config struct {
	Installer *install.Installer
	Sources   *source.Client
	Servers   Servers
	// Endpoint is the URL of a list of recommendations, or empty.
	Endpoint string
	// Wait is how long a step waits for the endpoint and the marketplaces, together.
	Wait       time.Duration
	Configured []Candidate
	// Disabled are left out, and so are those that File, if it is set, names now.
	Disabled []configfile.ToolID
	File     string
}

// Servers are the host's MCP servers, by name.
type Servers interface {
	// State says what has the name.
	State(ctx context.Context, name string) ServerState
	// Owner returns the extension whose tools a new server would take the place of, or "".
	Owner(name string) string
	// Refresh returns why the server is not accessible now. If there is none
	// of that name and url is not empty, it adds one first.
	Refresh(ctx context.Context, name, url string) error
	// Select adds it to the connector selection of the session with these stores.
	Select(ctx context.Context, stores registry.Stores, name string) error
}

// A ServerState is zero if there is no such server.
type ServerState struct {
	URL        string
	Accessible bool
	// Unusable says that it is disabled, or is no remote server.
	Unusable bool
}

// A Suggester serves the sessions of one host. It is safe for concurrent use.
type Suggester struct {
	Config

	mu    sync.Mutex
	watch files.Watch
	// always has the disabled tools that are in no file. disabled has all, and is never changed in place.
	always, disabled map[configfile.ToolID]bool
	unreadable       error
}

// New returns a suggester. It reads nothing yet.
func New(config Config) *Suggester {
	s := &Suggester{Config: config, always: map[configfile.ToolID]bool{}}
	for _, tool := range config.Disabled {
		s.always[tool] = true
	}
	s.disabled = maps.Clone(s.always)
	return s
}

// disabledNow reloads the file if it has changed.
func (s *Suggester) disabledNow() (map[configfile.ToolID]bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.File != "" && s.watch.Changed(s.File) {
		file, err := configfile.Read(s.File)
		if s.disabled, s.unreadable = maps.Clone(s.always), nil; err != nil {
			s.unreadable = fmt.Errorf("%s: %w", s.File, err)
		}
		for _, tool := range file.ToolSuggest.DisabledTools {
			s.disabled[tool] = true
		}
	}
	return s.disabled, s.unreadable
}

// disable keeps to the user's wish for the life of the host, if it cannot be stored.
func (s *Suggester) disable(tool configfile.ToolID) (err error) {
	if s.File != "" {
		if err = configfile.DisableSuggestion(s.File, tool); err == nil {
			return nil
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disabled = maps.Clone(s.disabled)
	s.always[tool], s.disabled[tool] = true, true
	return err
}

// A Session is the core contributor of one session.
type Session struct {
	*Suggester
	// NoPlugins says that its client cannot install plugins.
	NoPlugins bool
	// Off, if set, is why it has no install tools, and OffFix what would change that.
	Off, OffFix string

	last atomic.Pointer[prospect]
}

// Tools declares the two tools.
func (s *Session) Tools() []registry.Executor { return declared }

// StepToolsFor prepares the candidates of a step, and returns its tools.
func (s *Session) StepToolsFor(ctx context.Context, _ registry.Stores, facts registry.Facts) ([]registry.Executor, error) {
	if on := facts.Features; !on[registry.FeatureToolSuggest] || !on[registry.FeatureApps] || !on[registry.FeaturePlugins] {
		// The gates refuse them and say why, and no server has been asked anything.
		return declared, nil
	}
	if s.Off != "" {
		return nil, nil
	}
	p := s.prepare(ctx)
	s.last.Store(p)
	switch {
	case len(p.recommended) > 0:
		return []registry.Executor{tool{recommendedRequest, p}}, nil
	case p.hasCandidate():
		return []registry.Executor{tool{listing, p}, tool{listedRequest, p}}, nil
	}
	return nil, nil
}

// WhyNot explains the last step.
func (s *Session) WhyNot(registry.Name) (reason, fix string) {
	p := s.last.Load()
	switch {
	case p == nil:
		return s.Off, s.OffFix
	case len(p.recommended) > 0:
		return "the endpoint's recommendations are in the model's context instead", "to list all candidates, remove tool_suggest.endpoint"
	case len(p.problems) > 0:
		return "there is no candidate, perhaps since a look-up failed: " + errors.Join(p.problems...).Error(), "correct that error"
	case s.NoPlugins:
		return "this client cannot install plugins, and no connector is a candidate", "use another client, or change tool_suggest.clients_without_plugins"
	case !p.hadNothing():
		return "there is no candidate: each is installed, accessible or disabled", "see tool_suggest.disabled_tools, or add another marketplace"
	}
	return "there is no candidate", "add a marketplace with `wasmhost marketplace add`, or fill in [tool_suggest]"
}
