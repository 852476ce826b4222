package testguest

import (
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/trial"
	"github.com/wasmhost/wasmhost/registry"
)

// AllFacts opens every default gate.
var AllFacts = trial.AllFacts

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
	*trial.Agent
	t testing.TB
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
	WriteFiles(t, setup.Session.Workspace, setup.Files)
	a := &Agent{trial.Start(tools, setup.Session, setup.Turn), t}
	t.Cleanup(a.Session.Close)
	return a
}

// WriteFiles writes files, and the folders that they need, beneath dir.
func WriteFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	if err := trial.WriteFiles(dir, files); err != nil {
		t.Fatal(err)
	}
}

// Call calls a tool in a new step, with JSON arguments or a custom tool's text.
// Any goroutine may use it.
func (a *Agent) Call(tool, input string) host.Result {
	a.t.Helper()
	result, err := a.Do(a.t.Context(), tool, host.Request{Payload: abi.Payload{Text: input}})
	if err != nil {
		a.t.Errorf("%s: %v", tool, err)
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
