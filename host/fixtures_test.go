package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/registry"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	behaviour = func(context.Context, *registry.Call) (registry.Output, error)
	fields    = map[string]any
)

func nameOf(dotted string) registry.Name {
	if namespace, name, ok := strings.Cut(dotted, "."); ok {
		return registry.Name{Namespace: namespace, Name: name}
	}
	return registry.Name{Name: dotted}
}

// tool returns a function tool that takes any object.
func tool(dotted string, run behaviour) *registry.FuncTool {
	name := nameOf(dotted)
	return registry.Func(name.Name, "A tool.", func(ctx context.Context, call *registry.Call, _ fields) (registry.Output, error) {
		return run(ctx, call)
	}).In(name.Namespace, "Tools.")
}

// customTool returns a custom tool that tells its payload.
func customTool(dotted string) *registry.FuncTool {
	name := nameOf(dotted)
	return registry.Custom(name.Name, "A tool.", func(_ context.Context, call *registry.Call, text string) (string, error) {
		return fmt.Sprintf("%s:%s", call.Payload.Kind, text), nil
	}).In(name.Namespace, "Tools.")
}

func echo(_ context.Context, call *registry.Call) (registry.Output, error) {
	return registry.Text(call.Payload.Text), nil
}

func giving(output registry.Output, err error) behaviour {
	return func(context.Context, *registry.Call) (registry.Output, error) { return output, err }
}

// keeping stores the snapshot of each call.
func keeping(kept **registry.Call) behaviour {
	return func(_ context.Context, call *registry.Call) (registry.Output, error) {
		*kept = call
		return registry.Text("ok"), nil
	}
}

var (
	parallel  = registry.Traits{Parallel: true}
	deferred  = registry.Traits{Exposure: abi.ExposureDeferred}
	canSearch = registry.Facts{Model: registry.Model{ToolSearch: true}}
)

func tools(contributors ...registry.Contributor) *registry.Builder {
	return registry.NewBuilder().Tools(contributors...)
}

func open(t testing.TB, builder *registry.Builder, config host.Config) *host.Session {
	session := host.NewSession(builder.Build(), config)
	t.Cleanup(session.Close)
	return session
}

func next(t testing.TB, turn *host.Turn) *host.Step {
	t.Helper()
	step, err := turn.NextStep(t.Context())
	must(t, err)
	return step
}

func firstStep(t testing.TB, builder *registry.Builder, config host.Config) *host.Step {
	t.Helper()
	return next(t, open(t, builder, config).StartTurn(host.TurnConfig{}))
}

func item(members fields) json.RawMessage {
	text, _ := json.Marshal(members)
	return text
}

func functionCall(id, dotted, arguments string) json.RawMessage {
	name := nameOf(dotted)
	return item(fields{"type": "function_call", "call_id": id, "namespace": name.Namespace, "name": name.Name, "arguments": arguments})
}

func customCall(id, dotted, input string) json.RawMessage {
	name := nameOf(dotted)
	return item(fields{"type": "custom_tool_call", "call_id": id, "namespace": name.Namespace, "name": name.Name, "input": input})
}

func searchCall(id string, arguments fields) json.RawMessage {
	return item(fields{"type": "tool_search_call", "call_id": id, "execution": "client", "arguments": arguments})
}

func dispatch(t testing.TB, step *host.Step, items ...json.RawMessage) []host.Output {
	t.Helper()
	outputs, err := step.Dispatch(t.Context(), items...)
	must(t, err)
	return outputs
}

func callAs(t testing.TB, step *host.Step, caller registry.Caller, dotted string) host.Result {
	t.Helper()
	result, err := step.Call(t.Context(), host.Request{Tool: nameOf(dotted), Caller: caller})
	must(t, err)
	return result
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func says(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q does not say %q", text, phrase)
		}
	}
}

// A journal notes what happens, as an observer and as an event sink.
type journal struct {
	mu     sync.Mutex
	lines  []string
	events []registry.Event
	starts []registry.CallInfo
}

func (j *journal) note(format string, arguments ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, fmt.Sprintf(format, arguments...))
}

func (j *journal) CallStarted(_ context.Context, call registry.CallInfo) {
	j.note("start %s", call.Tool)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.starts = append(j.starts, call)
}

func (j *journal) CallFinished(_ context.Context, call registry.CallInfo, outcome registry.Outcome) {
	j.note("finish %s %s success=%t ran=%t", call.Tool, outcome.Status, outcome.Success, outcome.Ran)
}

func (j *journal) sink(event registry.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.events = append(j.events, event)
}

func (j *journal) finishes() []string {
	return slices.DeleteFunc(slices.Clone(j.lines), func(line string) bool { return !strings.HasPrefix(line, "finish") })
}

func (j *journal) warnings() (messages []string) {
	for _, event := range j.events {
		if event.Type == registry.EventWarning {
			messages = append(messages, event.Message)
		}
	}
	return messages
}

// perStep is a contributor with an answer for each step.
type perStep struct {
	registry.List
	answer func(registry.Stores) ([]registry.Executor, error)
}

func (p perStep) StepTools(_ context.Context, stores registry.Stores) ([]registry.Executor, error) {
	return p.answer(stores)
}

func listed(step *host.Step) (names []string) {
	for _, tool := range step.FlatTools() {
		names = append(names, tool.Name)
	}
	return names
}
