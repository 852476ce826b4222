package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/mcp"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

const (
	fixturesGuest        = "host/mcp/testdata/fixtures"
	newProtocol          = "2026-07-28"
	oldProtocol          = "2025-11-25"
	aliceToken, bobToken = "alice-0123456789abcdef", "bob-0123456789abcdef"
)

// A world is a host with the fixtures guest and some core tools, and the
// config of a server for it.
type world struct {
	host   *wasmhost.Host
	config mcp.Config
	// hooked counts the calls that hooks have seen begin.
	hooked atomic.Int64
	// The tool block tells of its start, waits for unblock, and tells of its end.
	blocking chan struct{}
	unblock  chan struct{}
	ended    chan error
	// finished gets the outcomes of the first calls.
	finished chan registry.Outcome

	mu    sync.Mutex
	added []registry.Executor
}

// Tools makes the world a contributor of what add has added.
func (w *world) Tools() []registry.Executor {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.added
}

func (w *world) CallStarted(context.Context, registry.CallInfo) {}

func (w *world) CallFinished(_ context.Context, _ registry.CallInfo, outcome registry.Outcome) {
	select {
	case w.finished <- outcome:
	default:
	}
}

func (w *world) add(tools ...registry.Executor) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.added = append(w.added, tools...)
}

func saying(name, text string) *registry.FuncTool {
	return registry.Func(name, "Says "+text+".", func(context.Context, *registry.Call, struct{}) (string, error) { return text, nil })
}

// told is what the tool ask returns.
type told struct {
	Client  string       `json:"client"`
	Replies []host.Reply `json:"replies"`
	Nobody  bool         `json:"nobody"`
}

func (w *world) ask(ctx context.Context, _ *registry.Call, in struct {
	Times int `json:"times,omitempty"`
}) (told, error) {
	client := host.StepOf(ctx).Turn().Session().Client()
	out := told{Client: client.Name}
	for range max(in.Times, 1) {
		reply, err := client.Ask(ctx, host.Question{
			Message: "a model's words", Prompt: "Are you sure?", Meta: json.RawMessage(`{"kind":"test"}`),
			Schema: json.RawMessage(`{"type":"object","properties":{"sure":{"type":"boolean"}}}`),
		})
		if out.Nobody = errors.Is(err, host.ErrNobodyToAsk); err != nil && !out.Nobody {
			w.ended <- err
			return out, err
		}
		out.Replies = append(out.Replies, reply)
	}
	return out, nil
}

func (w *world) block(ctx context.Context, call *registry.Call, _ struct{}) (string, error) {
	call.Emitter.Progress(abi.Progress{Done: 1})
	w.blocking <- struct{}{}
	select {
	case <-w.unblock:
	case <-ctx.Done():
	}
	w.ended <- context.Cause(ctx)
	return "unblocked", nil
}

func openWorld(home string, fixtures *wasm.Module) (*world, error) {
	w := &world{blocking: make(chan struct{}, 100), unblock: make(chan struct{}), ended: make(chan error, 100), finished: make(chan registry.Outcome, 100)}
	config, err := wasmhost.ReadHome(home)
	if err != nil {
		return nil, err
	}
	config.Shared = testguest.Engine()
	config.Extensions = []wasmhost.Extension{{Name: "fixtures", Module: fixtures, Allow: []string{"storage"}}}
	config.Hooks = []host.Hook{{Event: host.PreToolUse, Run: func(context.Context, host.HookInput) (host.HookDecision, error) {
		w.hooked.Add(1)
		return host.HookDecision{}, nil
	}}}
	config.Register = func(b *registry.Builder) {
		b.Tools(w).Observers(w).CoreTools(
			registry.Func("ask", "Asks the user.", w.ask).With(registry.Traits{StopsOnCancel: true}),
			registry.Func("block", "Waits.", w.block).With(registry.Traits{StopsOnCancel: true}),
			registry.Func("grow", "Adds a tool.", func(context.Context, *registry.Call, struct{}) (string, error) {
				w.add(saying("grown", "new"))
				return "", nil
			}),
		)
	}
	if w.host, err = wasmhost.Open(context.Background(), config); err != nil {
		return nil, err
	}
	w.config = config.Serve
	w.config.Open, w.config.Tokens = w.host.NewMCPSession, map[string]string{"alice": aliceToken, "bob": bobToken}
	return w, nil
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	w, err := openWorld(t.TempDir(), testguest.Load(t, fixturesGuest))
	noError(t, err)
	t.Cleanup(func() { w.host.Close() })
	return w
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// soon waits for what must come, on however slow a machine.
func soon[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Fatal("nothing came")
	}
	return value
}

// streams are the client's ends of a server that Serve runs.
type streams struct {
	in     io.WriteCloser
	out    io.ReadCloser
	stop   context.CancelFunc
	served chan error
}

func (w *world) serveStreams(t *testing.T) streams {
	requests, in := io.Pipe()
	out, answers := io.Pipe()
	ctx, stop := context.WithCancel(context.Background())
	s := streams{in, out, stop, make(chan error, 1)}
	config := w.config
	go func() {
		s.served <- mcp.Serve(ctx, config, requests, answers)
		close(s.served)
		answers.Close()
	}()
	t.Cleanup(func() { in.Close(); out.Close(); stop(); <-s.served }) //nolint:errcheck // the tests that care have read it
	return s
}

func (w *world) serveHTTP(t *testing.T) (string, *mcp.Handler) {
	handler, err := mcp.NewHandler(w.config)
	noError(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(func() { handler.Close(); server.Close() })
	return server.URL, handler
}

type withToken string

func (token withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func overHTTP(url, token string) sdk.Transport {
	return &sdk.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: withToken(token)}, MaxRetries: -1}
}

// A way is a transport and a version of the protocol.
type way struct{ transport, version string }

func everyWay(t *testing.T, test func(*testing.T, *world, way)) {
	t.Parallel()
	for _, via := range []way{{"stdio", newProtocol}, {"stdio", oldProtocol}, {"http", newProtocol}, {"http", oldProtocol}} {
		t.Run(via.transport+" "+via.version, func(t *testing.T) { test(t, newWorld(t), via) })
	}
}

func (w *world) transport(t *testing.T, via way) sdk.Transport {
	if via.transport == "http" {
		url, _ := w.serveHTTP(t)
		return overHTTP(url, aliceToken)
	}
	s := w.serveStreams(t)
	return &sdk.IOTransport{Reader: s.out, Writer: s.in}
}

// A caller is the Go SDK's client, connected.
type caller struct {
	*sdk.ClientSession
	t *testing.T
}

func goClient(options *sdk.ClientOptions) *sdk.Client {
	return sdk.NewClient(&sdk.Implementation{Name: "tester", Version: "1"}, options)
}

func dial(t *testing.T, client *sdk.Client, transport sdk.Transport, version string) caller {
	t.Helper()
	session, err := client.Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	noError(t, err)
	t.Cleanup(func() { session.Close() })
	if got := session.InitializeResult().ProtocolVersion; got != version {
		t.Fatalf("the protocol is %s, not %s", got, version)
	}
	return caller{session, t}
}

func (w *world) connect(t *testing.T, via way, options *sdk.ClientOptions) caller {
	t.Helper()
	return dial(t, goClient(options), w.transport(t, via), via.version)
}

func callOf(name, arguments string) *sdk.CallToolParams {
	return &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)}
}

func (c caller) call(name, arguments string) *sdk.CallToolResult {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), callOf(name, arguments))
	noError(c.t, err)
	return result
}

func textIn(result *sdk.CallToolResult) (text string) {
	for _, content := range result.Content {
		if part, ok := content.(*sdk.TextContent); ok {
			text += part.Text
		}
	}
	return text
}

// says checks that a call succeeds, with part in its text.
func (c caller) says(name, arguments, part string) {
	c.t.Helper()
	if result := c.call(name, arguments); result.IsError || !strings.Contains(textIn(result), part) {
		c.t.Errorf("%s %s gave %.300q (error: %v), without %q", name, arguments, textIn(result), result.IsError, part)
	}
}

// fails checks that a call fails, with part in its text.
func (c caller) fails(name, arguments, part string) {
	c.t.Helper()
	if result := c.call(name, arguments); !result.IsError || !strings.Contains(textIn(result), part) {
		c.t.Errorf("%s %s gave %.300q (error: %v), and no failure with %q", name, arguments, textIn(result), result.IsError, part)
	}
}

func (c caller) tools() map[string]*sdk.Tool {
	c.t.Helper()
	list, err := c.ListTools(c.t.Context(), nil)
	noError(c.t, err)
	tools := map[string]*sdk.Tool{}
	for _, tool := range list.Tools {
		if tools[tool.Name] != nil {
			c.t.Errorf("%s is listed twice", tool.Name)
		}
		tools[tool.Name] = tool
	}
	return tools
}

func jsonOf[T any](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func errorHas(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("the error is %v, without %q", err, part)
	}
}
