package trial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/grant"
	"github.com/wasmhost/wasmhost/registry"
)

// A World is all that a guest under an author's test can see.
type World struct {
	Workspace string
	Files     map[string]string
	// Allow has the grants. Nil stands for what the manifest needs.
	Allow             []string
	Settings, Secrets map[string]string
	History           []json.RawMessage
	// HTTP stands in for the network.
	HTTP  func(*http.Request) (*http.Response, error)
	Hint  func(grant string) string
	Trace func(wasm.Trace)
}

// NewEngine returns an engine with no network: a request goes to the World of its call.
func NewEngine(config wasm.Config) (*wasm.Engine, error) {
	config.Network = wasm.Network{Transport: toWorld{}}
	return wasm.NewEngine(config)
}

type toWorld struct{}

func (toWorld) RoundTrip(request *http.Request) (*http.Response, error) {
	if world, _ := request.Context().Value(toWorld{}).(*World); world != nil && world.HTTP != nil {
		return world.HTTP(request)
	}
	return nil, errors.New("a test has no network, and this one has no HTTP handler")
}

// A Trial is a module in a World. Its ids are the same in every run.
type Trial struct {
	*Agent
	world World
	calls atomic.Int64
}

// Open starts a trial of a module that an engine of [NewEngine] has loaded. Its
// session is the caller's to close.
func Open(module *wasm.Module, world World) (*Trial, error) {
	binding := wasm.Binding{
		ID: "test", Allow: world.Allow, Settings: world.Settings, Hint: world.Hint, Trace: world.Trace,
		Secrets: map[string]func(context.Context) (string, error){},
	}
	if world.Allow == nil {
		binding.Allow = []string{grant.Requested}
	}
	for name, value := range world.Secrets {
		binding.Secrets[name] = func(context.Context) (string, error) { return value, nil }
	}
	extension, err := module.Bind(binding)
	if err != nil {
		return nil, err
	}
	if err := WriteFiles(world.Workspace, world.Files); err != nil {
		return nil, err
	}
	session := host.Config{ID: "session_1", Workspace: world.Workspace, Storage: registry.NewMemoryStore()}
	agent := Start(extension, session, host.TurnConfig{ID: "turn_1"})
	if err := agent.Session.Append(world.History...); err != nil {
		agent.Session.Close()
		return nil, fmt.Errorf("the history: %w", err)
	}
	return &Trial{Agent: agent, world: world}, nil
}

// Call calls any tool, hidden or not, and returns the events of that call too.
func (t *Trial) Call(ctx context.Context, tool, input string) (host.Result, []registry.Event, error) {
	id := fmt.Sprint("call_", t.calls.Add(1))
	request := host.Request{CallID: id, Payload: abi.Payload{Text: input}, Caller: registry.CallerEmbedder}
	result, err := t.Do(context.WithValue(ctx, toWorld{}, &t.world), tool, request)
	var events []registry.Event
	for _, event := range t.Events() {
		if event.CallID == id {
			events = append(events, event)
		}
	}
	return result, events, err
}
