package upstream_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/testupstream"
	"github.com/wasmhost/wasmhost/internal/upstream"
	"github.com/wasmhost/wasmhost/registry"
)

func init() { testupstream.Main() }

// An upstreamUser is a turn whose tools are those of some servers.
type upstreamUser struct {
	*upstream.Set
	t    *testing.T
	turn *host.Turn
}

func useUpstreams(t *testing.T, servers ...upstream.Server) upstreamUser {
	t.Helper()
	u := upstreamUser{Set: new(upstream.Set), t: t}
	for _, server := range servers {
		if server.StartupTimeout == 0 {
			server.StartupTimeout = time.Minute
		}
		if err := u.Put(server); err != nil {
			t.Fatal(err)
		}
	}
	session := host.NewSession(registry.NewBuilder().MCPTools(u.Set).Build(), host.Config{})
	t.Cleanup(func() { session.Close(); u.Close() })
	u.turn = session.StartTurn(host.TurnConfig{ID: "turn-1", Model: "modèle", ReasoningEffort: "high"})
	return u
}

func (u upstreamUser) step() *host.Step {
	u.t.Helper()
	step, err := u.turn.NextStep(u.t.Context())
	if err != nil {
		u.t.Fatal(err)
	}
	return step
}

func upstreamRequest(tool, arguments string) host.Request {
	return host.Request{Tool: registry.Name{Name: tool}, Payload: abi.Payload{Text: arguments}}
}

func (u upstreamUser) call(request host.Request) host.Result {
	u.t.Helper()
	result, err := u.step().Call(u.t.Context(), request)
	if err != nil {
		u.t.Fatal(err)
	}
	return result
}

func (u upstreamUser) expect(tool, arguments, want string) host.Result {
	u.t.Helper()
	result := u.call(upstreamRequest(tool, arguments))
	if !strings.Contains(result.Text(), want) {
		u.t.Errorf("%s gives %.300q, want %q", tool, result.Text(), want)
	}
	return result
}

func (u upstreamUser) has(tool string) bool {
	_, err := u.step().Plan().Resolve(tool)
	return err == nil
}

func (u upstreamUser) explains(tool string, wants ...string) string {
	u.t.Helper()
	why := u.step().Plan().Explain(tool)[0].String()
	for _, want := range wants {
		if !strings.Contains(why, want) {
			u.t.Errorf("the explanation %q lacks %q", why, want)
		}
	}
	return why
}

func childUpstream(name, mode string) upstream.Server {
	program, _ := os.Executable()
	return upstream.Server{Name: name, Command: program, Args: []string{testupstream.Flag, mode}}
}

func httpUpstream(t *testing.T, server *sdk.Server, sessions bool) upstream.Server {
	return upstream.Server{Name: "s", URL: testupstream.Listen(t, testupstream.Handler(server, sessions, ""))}
}

// overEachUpstream runs a test with the fixture as the server "s".
func overEachUpstream(t *testing.T, test func(*testing.T, upstream.Server)) {
	t.Run("stdio", func(t *testing.T) { test(t, childUpstream("s", "plain")) })
	t.Run("http", func(t *testing.T) { test(t, httpUpstream(t, testupstream.New(), false)) })
	t.Run("http with sessions", func(t *testing.T) { test(t, httpUpstream(t, testupstream.New(), true)) })
}

func TestUpstreamToolsKeepTheirSchemasAndLoseTheirHints(t *testing.T) {
	overEachUpstream(t, func(t *testing.T, server upstream.Server) {
		u := useUpstreams(t, server)
		tool, err := u.step().Plan().Resolve("s.sad") // on the last page
		if err != nil {
			t.Fatal(err)
		}
		if tool.Source != registry.SourceMCP || tool.Spec.Parameters != testupstream.Schema || tool.NamespaceDescription != "A fixture." {
			t.Errorf("the tool is %+v", tool)
		}
		if want := (registry.Traits{Exposure: abi.ExposureDirect, Extension: "mcp:s", Network: true}); tool.Traits != want {
			t.Errorf("its traits are %+v", tool.Traits)
		}
		u.expect("s__dotted_name", `{"z":9007199254740993}`, `{"z":9007199254740993}`)
		u.expect("s__echo", `{"z":"one"}`, "wrong arguments for s.echo")
	})
}

func TestUpstreamResultsBecomeOutputs(t *testing.T) {
	overEachUpstream(t, func(t *testing.T, server upstream.Server) {
		u := useUpstreams(t, server)
		text := func(text string) abi.Part { return abi.Part{Type: abi.PartText, Text: text} }
		want := registry.Output{Value: json.RawMessage(`{"z":9007199254740993,"a":1}`), Content: []abi.Part{
			text("words"), {Type: abi.PartImage, MediaType: "image/png", Data: []byte("pixels")},
			text(`[image left out: 6 bytes of "image/svg+xml"]`), text(`[audio left out: 4 bytes of "audio/wav"]`),
			text("embedded"), text("[a link to the resource file:///b]"),
		}}
		if got := u.expect("s__rich", "", "words"); !got.Success || !reflect.DeepEqual(got.Output, want) {
			t.Errorf("the output is %+v", got.Output)
		}
		if got := u.expect("s__sad", "", "bad news"); got.Success || got.Status != registry.StatusCompleted {
			t.Errorf("an error result ends as %+v", got.Outcome)
		}
		if got := u.expect("s__broken", "", "no such row"); got.Status != registry.StatusFailed {
			t.Errorf("a protocol error ends as %+v", got.Outcome)
		}
		u.expect("s__meta", "", `"x-codex-turn-metadata":{"model":"modèle","reasoning_effort":"high","turn_id":"turn-1"}`)
	})
}

func TestUpstreamProgressAndLogsComeBeforeTheOutput(t *testing.T) {
	overEachUpstream(t, func(t *testing.T, server upstream.Server) {
		u := useUpstreams(t, server)
		for range 20 {
			var heard []string
			request := upstreamRequest("s__news", "")
			request.Events = func(e registry.Event) { heard = append(heard, fmt.Sprint(e.Extension, " ", e.Progress, e.Log)) }
			u.call(request)
			if got := strings.Join(heard, ", "); got != "mcp:s &{1 2 half} <nil>, mcp:s <nil> &{warn careful}" {
				t.Fatalf("the events are %s", got)
			}
		}
	})
}

// hang starts a call that does not end by itself, and returns what cancels it.
func (u upstreamUser) hang(events func(registry.Event)) (cancel func() host.Result) {
	ctx, stop := context.WithCancel(u.t.Context())
	running, done, step := make(chan struct{}), make(chan host.Result), u.step()
	request := upstreamRequest("s__hang", "")
	request.Events = func(e registry.Event) {
		if e.Progress != nil && e.Progress.Done == 0 {
			close(running)
		} else {
			events(e)
		}
	}
	go func() { result, _ := step.Call(ctx, request); done <- result }()
	<-running
	return func() host.Result { stop(); return <-done }
}

func TestUpstreamHearsOfACancellationAndOfNoOtherCallsNews(t *testing.T) {
	overEachUpstream(t, func(t *testing.T, server upstream.Server) {
		server.Parallel = true
		u := useUpstreams(t, server)
		cancel := u.hang(func(e registry.Event) { t.Errorf("another call's event arrived: %+v", e) })
		u.expect("s__news", "", "told")
		if result := cancel(); result.Status != registry.StatusAborted {
			t.Errorf("the call ends as %+v", result.Outcome)
		}
		testupstream.Eventually(t, "the server stops the call", func() bool { return u.call(upstreamRequest("s__cancelled", "")).Text() == "1" })
	})
}

func TestUpstreamLogOnAPipeIsDroppedWhileItMayBeThatOfACancelledCall(t *testing.T) {
	u := useUpstreams(t, childUpstream("s", "plain"))
	u.hang(func(registry.Event) {})()
	var heard []string
	request := upstreamRequest("s__news", "")
	request.Events = func(e registry.Event) { heard = append(heard, fmt.Sprint(e.Progress, e.Log)) }
	if u.call(request); strings.Join(heard, ", ") != "&{1 2 half} <nil>" {
		t.Errorf("the events are %q", heard)
	}
}

func TestUpstreamChangesOfToolsReachALaterStep(t *testing.T) {
	overEachUpstream(t, func(t *testing.T, server upstream.Server) {
		u := useUpstreams(t, server)
		before := u.step()
		u.expect("s__grow", "", "done")
		testupstream.Eventually(t, "the list changes", func() bool { return u.has("s.grown") && !u.has("s.grow") })
		if _, err := before.Plan().Resolve("s.grown"); err == nil {
			t.Error("an earlier step changed")
		}
	})
}

func TestUpstreamExposureHoldsForAllItsTools(t *testing.T) {
	server := httpUpstream(t, testupstream.New(), false)
	server.Exposure = abi.ExposureHidden
	u := useUpstreams(t, server)
	u.expect("s__echo", "", "unknown tool")
	u.explains("s.rich", "its exposure is hidden")
}

func TestUpstreamToolsWithBadNamesOrSchemasCostOnlyThemselves(t *testing.T) {
	server := testupstream.New()
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			if method != "tools/list" {
				return next(ctx, method, request)
			}
			object := json.RawMessage(`{"type":"object"}`)
			return &sdk.ListToolsResult{Cacheable: sdk.Cacheable{TTLMs: 3_600_000}, Tools: []*sdk.Tool{
				nil,
				{Name: "echo", InputSchema: object, OutputSchema: json.RawMessage(`7`), Description: "a\x1b[2J\U000E0041b" + strings.Repeat("c", 1<<20)},
				{Name: "echo", InputSchema: object},
				{Name: "two\nlines", InputSchema: object},
				{Name: "array", InputSchema: json.RawMessage(`{"type":"array"}`)},
				{Name: "remote", InputSchema: json.RawMessage(`{"type":"object","$ref":"https://example.com/s"}`)},
			}}, nil
		}
	})
	u := useUpstreams(t, httpUpstream(t, server, false))
	if err := u.Refresh(t.Context(), "s"); err != nil {
		t.Fatal(err)
	}
	if err := u.Refresh(t.Context(), "s"); err != nil {
		t.Fatalf("a list that may be cached: %v", err)
	}
	tools := u.step().Plan().Tools()
	if len(tools) != 1 || tools[0].Spec.OutputSchema != "" || !strings.HasPrefix(tools[0].Spec.Description, "abc") || len(tools[0].Spec.Description) > 17<<10 {
		t.Fatalf("the tools are %.200v", tools)
	}
	u.expect("s__echo", `{"a":"b"}`, `{"a":"b"}`)
	u.explains("s.array", `"echo" is left out: an earlier one`, `"two\nlines" is left out`, `"array" is left out`, `"remote" is left out`)
}

func TestUpstreamWithAnEndlessListIsRefused(t *testing.T) {
	server := testupstream.New()
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			if method != "tools/list" {
				return next(ctx, method, request)
			}
			page := &sdk.ListToolsResult{NextCursor: "more"}
			for range 500 {
				page.Tools = append(page.Tools, &sdk.Tool{Name: "t", InputSchema: json.RawMessage(`{"type":"object"}`)})
			}
			return page, nil
		}
	})
	useUpstreams(t, httpUpstream(t, server, false)).explains("s.t", "its list passes 2000 tools")
}
