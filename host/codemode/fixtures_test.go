package codemode_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/codemode"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

// patience is more than a slow machine needs to compile the engine.
const patience = 10 * time.Minute

// kept holds the engine's machine code from test to test.
var kept = sync.OnceValues(func() (*codemode.Tools, error) { return codemode.New(testguest.Engine(), codemode.Config{}) })

// A model is a session with Code Mode, and an observer of it.
type model struct {
	t         *testing.T
	registry  *registry.Registry
	session   *host.Session
	turn      *host.Turn
	workspace string

	mu       sync.Mutex
	finished []finish
	events   []registry.Event
}

type finish struct {
	registry.CallInfo
	registry.Outcome
}

type setup struct {
	codemode.Config
	tools   []registry.Contributor
	session host.Config
	turn    host.TurnConfig
}

func start(t *testing.T, s setup) *model {
	t.Helper()
	if _, err := kept(); err != nil {
		t.Fatal(err)
	}
	if s.Wait == 0 {
		s.Wait = patience
	}
	scripts, err := codemode.New(testguest.Engine(), s.Config)
	if err != nil {
		t.Fatal(err)
	}
	m := &model{t: t, workspace: t.TempDir()}
	m.registry = registry.NewBuilder().CoreTools(scripts).Tools(s.tools...).Observers(m).Events(m.record).Build()
	s.session.Workspace, s.session.Facts = m.workspace, testguest.AllFacts()
	m.session = host.NewSession(m.registry, s.session)
	m.turn = m.session.StartTurn(s.turn)
	t.Cleanup(func() { m.session.Close(); scripts.Close() })
	return m
}

// another returns a second session on the same tools.
func (m *model) another() *model {
	other := &model{t: m.t, session: host.NewSession(m.registry, host.Config{})}
	other.turn = other.session.StartTurn(host.TurnConfig{})
	m.t.Cleanup(other.session.Close)
	return other
}

func with(tools ...registry.Contributor) setup { return setup{tools: tools} }

func (m *model) CallStarted(context.Context, registry.CallInfo) {}

func (m *model) CallFinished(_ context.Context, call registry.CallInfo, outcome registry.Outcome) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.finished = append(m.finished, finish{call, outcome})
}

func (m *model) record(event registry.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.events = append(m.events, event)
}

func (m *model) finishesOf(tool string) (finishes []finish) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, finish := range m.finished {
		if finish.Tool.String() == tool {
			finishes = append(finishes, finish)
		}
	}
	return finishes
}

func (m *model) step() *host.Step {
	m.t.Helper()
	step, err := m.turn.NextStep(m.t.Context())
	if err != nil {
		m.t.Fatal(err)
	}
	return step
}

// A report is the value of exec or wait, and the result that it came in.
type report struct {
	Status, Error, Output string
	CellID                string `json:"cell_id"`
	result                host.Result
}

func (m *model) call(ctx context.Context, tool, input string) (r report) {
	m.t.Helper()
	result, err := m.step().Call(ctx, host.Request{Tool: registry.Name{Name: tool}, Payload: abi.Payload{Text: input}})
	if err != nil {
		m.t.Errorf("%s was fatal: %v", tool, err)
	}
	if r.result = result; result.Status != registry.StatusCompleted {
		r.Status, r.Error = "refused", result.Text()
	} else if err := json.Unmarshal(result.Output.Value, &r); err != nil {
		m.t.Error(err)
	}
	return r
}

func (m *model) exec(script string) report {
	m.t.Helper()
	return m.call(m.t.Context(), "exec", script)
}

func (m *model) wait(cell report, more string) report {
	m.t.Helper()
	return m.call(m.t.Context(), "wait", fmt.Sprintf(`{"cell_id":%q%s}`, cell.CellID, more))
}

// prints runs a script that must complete with that output.
func (m *model) prints(script, want string) {
	m.t.Helper()
	expect(m.t, m.exec(script), "completed", want)
}

func expect(t *testing.T, got report, status, output string) {
	t.Helper()
	if got.Status != status || got.Output != output {
		t.Errorf("got %s %q (%s), want %s %q", got.Status, got.Output, got.Error, status, output)
	}
}

func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in: %.2000s", part, text)
		}
	}
}

type arguments = map[string]any

// tool returns a Go tool, by "namespace.name".
func tool[Out any](name string, run func(context.Context, *registry.Call, arguments) (Out, error)) *registry.FuncTool {
	namespace, own, nested := strings.Cut(name, ".")
	if !nested {
		namespace, own = "", name
	}
	return registry.Func(own, "The tool "+name+".", run).In(namespace, "")
}

func answers(name, text string) *registry.FuncTool {
	return tool(name, func(context.Context, *registry.Call, arguments) (string, error) { return text, nil })
}

// A gate is a tool whose calls wait until they are let through or cancelled.
type gate struct {
	*registry.FuncTool
	entered, open chan struct{}
	cancelled     chan struct{}
}

func newGate(name string, traits registry.Traits) *gate {
	g := &gate{entered: make(chan struct{}, 100), open: make(chan struct{}), cancelled: make(chan struct{}, 100)}
	g.FuncTool = tool(name, func(ctx context.Context, _ *registry.Call, _ arguments) (string, error) {
		g.entered <- struct{}{}
		select {
		case <-g.open:
			return "through", nil
		case <-ctx.Done():
			g.cancelled <- struct{}{}
			return "", ctx.Err()
		}
	}).With(traits)
	return g
}

func editor(t *testing.T, allow ...string) registry.Contributor {
	t.Helper()
	extension, err := testguest.Load(t, "guests/editor").Bind(wasm.Binding{Allow: allow})
	if err != nil {
		t.Fatal(err)
	}
	return extension
}
