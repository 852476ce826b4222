// Package trial calls tools through the real pipeline, for tests: this
// project's, an author's in Go, and the cases of `wasmhost test`.
package trial

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/registry"
)

// AllFacts opens every default gate.
func AllFacts() registry.Facts {
	return registry.Facts{
		Features:  map[string]bool{registry.FeatureImageGeneration: true, registry.FeatureStandaloneWebSearch: true},
		Provider:  registry.Provider{NamespaceTools: true, WebSearch: true, ImageGeneration: true},
		Model:     registry.Model{Images: true, ToolSearch: true},
		Account:   registry.Account{SignedIn: true, Plan: "pro"},
		WebSearch: registry.WebSearchLive,
	}
}

// CacheDir returns the cache that Go tests share.
func CacheDir() string {
	base, err := os.UserCacheDir()
	if err != nil {
		return "" // machine code is not for a folder that others can write to
	}
	return filepath.Join(base, "wasmhost-tests")
}

// An Agent is a session in the middle of a turn. It is safe for concurrent use.
type Agent struct {
	Workspace string
	Session   *host.Session
	Turn      *host.Turn

	mu     sync.Mutex
	events []registry.Event
}

// Start opens a session, which is the caller's to close. Its facts are AllFacts by default.
func Start(tools registry.Contributor, session host.Config, turn host.TurnConfig) *Agent {
	if session.Facts.Features == nil {
		session.Facts = AllFacts()
	}
	a := &Agent{Workspace: session.Workspace}
	a.Session = host.NewSession(registry.NewBuilder().Tools(tools).Events(a.record).Build(), session)
	a.Turn = a.Session.StartTurn(turn)
	return a
}

// WriteFiles writes files, and the folders that they need, beneath dir.
func WriteFiles(dir string, files map[string]string) error {
	if len(files) == 0 {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir) // a link that is there may lead to a file of the user's
	if err != nil {
		return err
	}
	defer root.Close()
	for name, text := range files {
		if err := cmp.Or(root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, []byte(text), 0o644)); err != nil {
			return fmt.Errorf("the file %q needs a relative path that stays inside the workspace: %w", name, err)
		}
	}
	return nil
}

func (a *Agent) record(event registry.Event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.events = append(a.events, event)
}

// Events returns all events so far.
func (a *Agent) Events() []registry.Event {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.events)
}

// Log returns all that guests have logged, one message after another.
func (a *Agent) Log() string {
	var log strings.Builder
	for _, event := range a.Events() {
		if event.Type == registry.EventLog {
			log.WriteString(event.Log.Message + "\n")
		}
	}
	return log.String()
}

// Do makes a request of the tool with that name, in a new step. A tool that
// fails is no error.
func (a *Agent) Do(ctx context.Context, tool string, request host.Request) (host.Result, error) {
	step, err := a.Turn.NextStep(ctx)
	if err != nil {
		return host.Result{}, err
	}
	found, err := step.Plan().Resolve(tool)
	if err != nil {
		return host.Result{}, err
	}
	request.Tool = found.Name
	return step.Call(ctx, request)
}
