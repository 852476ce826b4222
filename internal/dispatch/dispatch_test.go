package dispatch_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode"

	"go.uber.org/goleak"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/dispatch"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	none      struct{}
	arguments struct {
		Text string `json:"text,omitempty"`
	}
)

// A vault offers its second tool once the first has been called.
type vault struct{ open atomic.Bool }

func (v *vault) Tools() []registry.Executor {
	return registry.List{
		registry.Func("unlock", "", func(context.Context, *registry.Call, none) (string, error) { v.open.Store(true); return "open", nil }),
		registry.Func("take", "", func(context.Context, *registry.Call, none) (string, error) { return "gold", nil }),
	}
}

func (v *vault) StepTools(context.Context, registry.Stores) ([]registry.Executor, error) {
	if v.open.Load() {
		return v.Tools(), nil
	}
	return v.Tools()[:1], nil
}

func config(in io.Reader, out io.Writer) dispatch.Config {
	var pair sync.WaitGroup
	pair.Add(2)
	tools := registry.NewBuilder().Tools(
		new(vault),
		registry.Func("say", "", func(_ context.Context, _ *registry.Call, in arguments) (string, error) { return in.Text, nil }).In("talk", ""),
		registry.Func("look", "", func(_ context.Context, call *registry.Call, _ none) (string, error) {
			return fmt.Sprintf("model=%s limit=%d history=%d", call.Model, call.Truncation.Limit, call.History.Len()), nil
		}),
		registry.Func("meet", "", func(context.Context, *registry.Call, none) (string, error) {
			pair.Done()
			pair.Wait()
			return "met", nil
		}).With(registry.Traits{Parallel: true}),
		registry.Func("hang", "", func(ctx context.Context, call *registry.Call, _ none) (string, error) {
			call.Emitter.Started(abi.Item{ID: "i", Kind: "work", Payload: "{\n\"a\": \"\u009b\"}", Legacy: []abi.LegacyEvent{{Type: "work_begin"}}})
			<-ctx.Done()
			return "", ctx.Err()
		}),
	).CoreTools(
		// Like a script that yields, it leaves a nested call running.
		registry.Func("start", "", func(ctx context.Context, _ *registry.Call, _ none) (string, error) {
			step, asked := host.StepOf(ctx), make(chan none)
			host.Yield(ctx)
			go func() {
				_, _ = step.Call(context.Background(), host.Request{CallID: "nested", Tool: registry.Name{Name: "ask"},
					Caller: registry.CallerCodeMode, Events: func(registry.Event) { close(asked) }})
			}()
			<-asked
			return "running", nil
		}),
	).Build()
	return dispatch.Config{
		In: in, Out: out, Turn: host.TurnConfig{Model: "usual"},
		NewSession: func(config host.Config) (*host.Session, error) { return host.NewSession(tools, config), nil },
	}
}

func call(id, name string) string { return string(host.FunctionCall(id, name, "{}")) }

func step(items ...string) string {
	return `{"type":"host.step","items":[` + strings.Join(items, ",") + `]}`
}

func checkLine(t *testing.T, line, want string) {
	t.Helper()
	if !json.Valid([]byte(line)) || strings.ContainsFunc(line, unicode.IsControl) {
		t.Errorf("%q is not a line of clean JSON", line)
	}
	rest := line
	for part := range strings.SplitSeq(want, "…") {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("got  %.600s\nwant %.600s", line, want)
		}
	}
}

// serve runs a whole input. Each of want matches one line, with … for any text.
func serve(t *testing.T, in io.Reader, want ...string) error {
	t.Helper()
	var out strings.Builder
	err := dispatch.Serve(t.Context(), config(in, &out))
	lines := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
	if len(lines) != len(want) {
		t.Fatalf("got %d lines, want %d:\n%.4000s", len(lines), len(want), out.String())
	}
	for i := range want {
		checkLine(t, lines[i], want[i])
	}
	return err
}

func text(lines ...string) io.Reader { return strings.NewReader(strings.Join(lines, "\n")) }

// A client talks to a server whose input stays open.
type client struct {
	t      *testing.T
	in     *io.PipeWriter
	out    *bufio.Scanner
	cancel context.CancelFunc
	ended  func() error
}

func connect(t *testing.T) *client {
	input, toServer := io.Pipe()
	fromServer, output := io.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- dispatch.Serve(ctx, config(input, output)) }()
	stuck := time.AfterFunc(time.Minute, func() { fromServer.Close() })
	c := &client{t, toServer, bufio.NewScanner(fromServer), cancel, sync.OnceValue(func() error { return <-result })}
	t.Cleanup(func() {
		stuck.Stop()
		toServer.Close()
		fromServer.Close()
		_ = c.ended()
	})
	return c
}

func (c *client) send(line string, want ...string) {
	c.t.Helper()
	fmt.Fprintln(c.in, line)
	c.expect(want...)
}

func (c *client) expect(want ...string) {
	c.t.Helper()
	for _, line := range want {
		if !c.out.Scan() {
			c.t.Fatalf("no line came; want %s", line)
		}
		checkLine(c.t, c.out.Text(), line)
	}
}

func TestEachLineIsAnsweredBeforeTheInputEnds(t *testing.T) {
	c := connect(t)
	c.send(`{"role":"user","content":"half a pair: \ud83d"}`)
	c.send(call("1", "look"), `{"type":"function_call_output","call_id":"1","output":"model=usual limit=0 history=2"}`)
	c.send(call("1", "look"), `"call_id":"1"…was used before`)
	c.send(string(host.FunctionCall("2", "talk__say", `{"text":"\u001b[2J\u009b\u202e\n"}`)), `"output":"\u001b[2J\u009b\u202e\n"`)
	c.in.Close()
	if err := c.ended(); err != nil {
		t.Errorf("a failed call is no error of its line, but got %v", err)
	}
}

func TestACallChangesTheToolsOfTheNextStepOnly(t *testing.T) {
	if err := serve(t, text(call("1", "unlock"), call("2", "take")), `"open"`, `"gold"`); err != nil {
		t.Error(err)
	}
	c := connect(t)
	c.send(step(call("1", "unlock"), call("2", "take")), `"open"`, `"call_id":"2"…take`,
		`{"type":"done","line":1,"ok":true,"calls":[{"call_id":"1","status":"completed","success":true},{"call_id":"2","status":"failed","success":false}]}`)
	c.send(`{"type":"host.tools","id":7}`, `{"type":"done","line":2,"id":7,"ok":true,"tools":[…"name":"take"…{"type":"namespace","name":"talk"`)
	c.send(`{"type":"host.tools","flat":true}`, `"tools":[…{"name":"talk__say"`)
}

func TestTheCallsOfAStepRunSideBySide(t *testing.T) {
	connect(t).send(step(call("a", "meet"), call("b", "meet")), `"a","output":"met"`, `"b","output":"met"`, `"done"`)
}

func TestATurnHasItsOwnModelAndTruncation(t *testing.T) {
	c := connect(t)
	c.send(`{"type":"host.turn","model":"other","truncation":{"unit":"tokens","limit":50}}`, `"done"…"turn_id":"turn_`)
	c.send(call("1", "look"), "model=other limit=50")
	c.send(`{"type":"host.turn"}`, `"done"`)
	c.send(call("2", "look"), "model=usual limit=0")
}

func TestAFatalCallEndsItsTurnAndNotTheSession(t *testing.T) {
	err := serve(t, text(`{"type":"custom_tool_call","call_id":"1","name":"look","input":""}`, call("2", "look")),
		`"custom_tool_call_output"`, `"error"…ended the turn`, "history=3")
	if !registry.IsFatal(err) {
		t.Errorf("got %v", err)
	}
}

func TestCancelAbortsEarlierLinesAndNoLaterOne(t *testing.T) {
	c := connect(t)
	c.send(call("1", "hang"), `"item_started"…"payload":{"a":"\u009b"}`, `"legacy"…"work_begin"`)
	c.send(step(call("2", "look")))
	c.send(`{"type":"host.cancel"}`, `"item_completed"…"failed":true`, `"1","output":"aborted`, `"2","output":"aborted`, `"done"…"status":"aborted"`)
	c.send(call("3", "look"), "model=usual")
}

func TestAnInterruptedServerStillAnswersItsCall(t *testing.T) {
	c := connect(t)
	c.send(call("1", "hang"), "item_started", "legacy")
	c.cancel()
	c.expect("item_completed", `"1","output":"aborted`)
	if err := c.ended(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

const declare = `{"type":"host.session","session_id":"s","tools":[{"name":"ask","parameters":{"type":"object"}}]}`

func TestTheClientAnswersItsOwnTools(t *testing.T) {
	c := connect(t)
	c.send(declare, `{"type":"done","line":1,"ok":true,"session_id":"s"}`)
	c.send(call("1", "ask"), `"dynamic_call"…"call_id":"1"…"payload":{"kind":"function","text":"{}"}`)
	c.send(`{"type":"host.answer","call_id":"1","output":{"a":1}}`, `"error"…line 3…must be a string`)
	const parts = `[{"type":"input_text","text":"see"},{"type":"input_image","detail":"auto","image_url":"data:image/png;base64,AAAA"}]`
	c.send(`{"type":"host.answer","call_id":"1","output":`+parts+`}`, `"call_id":"1","output":`+parts)
	c.send(`{"type":"host.answer","call_id":"1","output":"again"}`, `"error"…line 5…no call of a dynamic tool`)

	c.send(step(call("2", "ask")), "dynamic_call")
	c.send(`{"type":"host.answer","call_id":"2","output":"no","success":false}`, `"output":"no"`, `"status":"completed","success":false`)
	c.send(call("3", "ask"), "dynamic_call")
	c.send(`{"type":"host.cancel"}`, "aborted")
	c.send(call("4", "ask"), "dynamic_call")
	c.in.Close()
	c.expect(`"4"…input ended before it answered`)
}

func TestADynamicCallThatOutlivesItsStepStillWaits(t *testing.T) {
	for _, answered := range []bool{true, false} {
		c := connect(t)
		c.send(declare, `"done"`)
		c.send(step(call("1", "start")), `"dynamic_call"…"nested"`, `"running"`, `"done"`)
		if answered {
			c.send(`{"type":"host.answer","call_id":"nested","output":"yes"}`)
		}
		// This one runs alone, and so only once the nested call has ended.
		c.send(call("2", "look"))
		if !answered {
			c.in.Close()
		}
		c.expect(`"2","output":"model=`)
	}
}

func TestAnAnswerThatCameTooEarlyDoesNotHideTheRightOne(t *testing.T) {
	answer := func(id, output string) string {
		return fmt.Sprintf(`{"type":"host.answer","call_id":%q,"output":%q}`, id, output)
	}
	// The first call holds the server up until all is read.
	in := text(declare, call("1", "ask"), answer("2", "early"), call("2", "ask"), answer("2", "right"), answer("1", "first"))
	if err := serve(t, in, "done", "dynamic_call", `"first"`, `"error"…line 3`, "dynamic_call", `"right"`); err == nil {
		t.Error("no error at the end")
	}
}

func TestAnAnswerIsFoundBehindMoreThanIsReadAhead(t *testing.T) {
	lines := []string{declare, call("1", "ask")}
	for range 140_000 {
		lines = append(lines, `{"role":"user"}`)
	}
	lines = append(lines, call("2", "ask"), `{"type":"host.answer","call_id":"2","output":"second"}`, `{"type":"host.answer","call_id":"1","output":"first"}`)
	if err := serve(t, text(lines...), "done", "dynamic_call", `"first"`, "dynamic_call", `"second"`); err != nil {
		t.Error(err)
	}
}

func TestAnEarlierHistoryRunsNothing(t *testing.T) {
	err := serve(t, text(`{"type":"host.session","history":[7]}`, `{"type":"host.session","history":[`+call("old", "hang")+`]}`, call("1", "look"), declare),
		`"error"…the earlier history`, `"ok":false`, `"ok":true`, "history=2", `"error"…must be the first line`, `"ok":false`)
	if err == nil || !strings.HasPrefix(err.Error(), "2 lines had errors; the first was line 1:") {
		t.Errorf("got %v", err)
	}
}

func TestInputAsWindowsSavesItIsRead(t *testing.T) {
	clean := call("1", "look") + "\n\n \t\n" + call("2", "look")
	for _, saved := range []string{"\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), testguest.PowerShell(clean)} {
		if err := serve(t, strings.NewReader(saved), "history=1", "history=3"); err != nil {
			t.Error(err)
		}
	}
}

func TestABadLineIsNamedAndTheNextOneRuns(t *testing.T) {
	for line, want := range map[string][]string{
		`hello`:                                  {`not a JSON object`},
		`{"type":"message"`:                      {`not valid JSON at byte 18`},
		`{"role":"user"} {}`:                     {`not valid JSON`},
		`[{"role":"user"}]`:                      {`host.step`},
		"{\"role\":\"caf\xe9\"}":                 {`not UTF-8`},
		"{\x00}\x00":                             {`not UTF-8`},
		`{"role":"user",}`:                       {`no comma after the last item`},
		"{\"role\":\"a\"}\r{\"role\":\"b\"}":     {`carriage returns alone`},
		`{"type":7}`:                             {`type…has the wrong type`},
		`{"name":"look","call_id":"1"}`:          {`has no \"type\"`},
		`{"type":"tools"}`:                       {`did you mean \"host.tools\"`},
		`{"type":"function_call","name":"look"}`: {`call_id`},
		`{"type":"host.answer","output":""}`:     {`call_id`},
		`{"type":"host.stop"}`:                   {`no control line`, `"ok":false`},
		`{"type":"host.step"}`:                   {`items`, `"ok":false`},
		step("null"):                             {`malformed item`, `"ok":false`},
		`{"type":"host.tools","flta":true}`:      {`flta…is unknown`, `"ok":false`},
		`{"type":"host.session","tools":[{}]}`:   {`tool 1 has no`, `"ok":false`},

		`{"type":"host.turn","truncation":{"limit":5}}`: {`unit`, `"ok":false`},
	} {
		want[0] = `{"type":"error","line":2,"message":"line 2: …` + want[0]
		if err := serve(t, text("", line, call("1", "look")), append(want, "history=1")...); err == nil {
			t.Errorf("%s: no error at the end", line)
		}
	}
}

type letters struct{}

func (letters) Read(buffer []byte) (int, error) {
	return copy(buffer, strings.Repeat("a", len(buffer))), nil
}

func TestLongLinesAreReadUpToTheLimit(t *testing.T) {
	message := func(size int64) io.Reader {
		return io.MultiReader(text(`{"role":"user","content":"`), io.LimitReader(letters{}, size), text(`"}`, ""))
	}
	in := io.MultiReader(message(20<<20), message(129<<20), text(call("1", "look"), "?"))
	if err := serve(t, in, "line 2…128 MiB", "history=2", "line 4"); err == nil {
		t.Error("no error at the end")
	}
}

func TestAClosedOutputStopsTheCalls(t *testing.T) {
	reader, out := io.Pipe()
	reader.Close()
	if err := dispatch.Serve(t.Context(), config(text(call("1", "hang")), out)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
