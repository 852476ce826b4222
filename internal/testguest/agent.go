package testguest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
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

// A Setup says what an Agent has. By default the workspace is a new, empty
// folder, and the facts are AllFacts.
type Setup struct {
	Binding wasm.Binding
	Session host.Config
	Turn    host.TurnConfig
	// Files are written into the workspace, by path with forward slashes.
	Files map[string]string
}

// An Agent is a session in the middle of a turn, which a test calls tools in.
type Agent struct {
	Workspace string
	Session   *host.Session
	Turn      *host.Turn

	t      testing.TB
	mu     sync.Mutex
	events []registry.Event
}

// Start binds a module and opens a session on it, which ends with the test.
func Start(t testing.TB, module *wasm.Module, setup Setup) *Agent {
	t.Helper()
	extension, err := module.Bind(setup.Binding)
	if err != nil {
		t.Fatal(err)
	}
	return StartWith(t, extension, setup)
}

// StartWith is like Start for any contributor, and ignores setup.Binding.
func StartWith(t testing.TB, tools registry.Contributor, setup Setup) *Agent {
	t.Helper()
	if setup.Session.Workspace == "" {
		setup.Session.Workspace = t.TempDir()
	}
	if setup.Session.Facts.Features == nil {
		setup.Session.Facts = AllFacts()
	}
	a := &Agent{t: t, Workspace: setup.Session.Workspace}
	WriteFiles(t, a.Workspace, setup.Files)
	a.Session = host.NewSession(registry.NewBuilder().Tools(tools).Events(a.record).Build(), setup.Session)
	t.Cleanup(a.Session.Close)
	a.Turn = a.Session.StartTurn(setup.Turn)
	return a
}

// WriteFiles writes files, and the folders that they need, beneath dir.
func WriteFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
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

// Call calls a tool in a new step, with JSON arguments or a custom tool's text.
// Any goroutine may use it.
func (a *Agent) Call(tool, input string) host.Result {
	a.t.Helper()
	step, err := a.Turn.NextStep(a.t.Context())
	if err != nil {
		a.t.Errorf("planning a step: %v", err)
		return host.Result{}
	}
	found, err := step.Plan().Resolve(tool)
	if err != nil {
		a.t.Error(err)
		return host.Result{}
	}
	result, err := step.Call(a.t.Context(), host.Request{Tool: found.Name, Payload: abi.Payload{Text: input}})
	if err != nil {
		a.t.Errorf("%s was fatal: %v", tool, err)
	}
	return result
}

// OK calls a tool that must succeed, and returns what the model reads.
func (a *Agent) OK(tool, input string) string {
	a.t.Helper()
	result := a.Call(tool, input)
	if !result.Success {
		a.t.Fatalf("%s %.200s failed: %s\n%.2000s", tool, input, result.Text(), a.Log())
	}
	return result.Text()
}

// Fails calls a tool that must fail, with a message that holds each of parts.
func (a *Agent) Fails(tool, input string, parts ...string) string {
	a.t.Helper()
	result := a.Call(tool, input)
	if result.Success {
		a.t.Errorf("%s %.200s succeeded: %.500s", tool, input, result.Text())
	}
	for _, part := range parts {
		if !result.Success && !strings.Contains(result.Text(), part) {
			a.t.Errorf("%s %.200s: the message lacks %q: %.1000s", tool, input, part, result.Text())
		}
	}
	return result.Text()
}
