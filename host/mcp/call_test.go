package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/registry"
)

func TestResultsGoThrough(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world, via way) {
		c := w.connect(t, via, nil)
		c.says("shout", `{"input":"é"}`, "É")
		c.says("test_simple_text", `null`, "done")
		c.fails("test_error_handling", `{}`, "it went wrong")
		c.fails("fill", `{"size":"big"}`, "wrong arguments")
		if result := c.call("fill", `{"size":2}`); jsonOf(result.StructuredContent) != `{"text":"xx"}` || textIn(result) != `{"text":"xx"}` {
			t.Errorf("the result is %s", jsonOf(result))
		}
		if image, _ := c.call("test_image_content", `{}`).Content[0].(*sdk.ImageContent); image == nil || image.MIMEType != "image/png" || string(image.Data[1:4]) != "PNG" {
			t.Errorf("the image is %+v", image)
		}
		_, err := c.CallTool(t.Context(), callOf("shoot", `{}`))
		errorHas(t, err, `did you mean "shout"`)
		if got := w.hooked.Load(); got != 6 {
			t.Errorf("hooks saw %d of 6 calls", got)
		}
		c.fails("fill", `[]`, "wrong arguments")
	})
}

func TestStructuredContentNeverDisplacesWhatAToolShowsTheModel(t *testing.T) {
	c := newWorld(t).connect(t, onStdio, nil)
	if result := c.call("test_image_content", `{}`); result.StructuredContent != nil || textIn(result) != "a dot" {
		t.Errorf("the result is %s", jsonOf(result))
	}
	for name, tool := range c.tools() {
		if tool.OutputSchema != nil {
			t.Errorf("%s promises structured content", name)
		}
	}
}

func TestALongResultIsCutToWhatClientsTake(t *testing.T) {
	result := newWorld(t).connect(t, onStdio, nil).call("fill", `{"size":1000000}`)
	if size := len(jsonOf(result)); result.IsError || size > 50_000 || !strings.Contains(textIn(result), "bytes cut") {
		t.Errorf("the result has %d bytes: %.100s", size, textIn(result))
	}
}

func TestItemsBecomeProgressThatAlwaysRises(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world, via way) {
		reports := make(chan *sdk.ProgressNotificationParams, 10)
		c := w.connect(t, via, &sdk.ClientOptions{ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) { reports <- r.Params }})
		for _, params := range []*sdk.CallToolParams{callOf("items", `{}`), callOf("call_tool", `{"name":"items"}`)} {
			params.SetProgressToken("token")
			_, err := c.CallTool(t.Context(), params)
			noError(t, err)
			last := -1.0
			for _, want := range []string{"download started 0/0", "half 5/10", "still half 5/10", "download completed 5/10"} {
				report := soon(t, reports)
				if got := fmt.Sprintf("%s %.0f/%.0f", report.Message, report.Progress, report.Total); got != want || report.Progress <= last {
					t.Errorf("after %v came %+v, not %s", last, report, want)
				}
				last = report.Progress
			}
		}
	})
}

//nolint:staticcheck // Logging is deprecated, and served.
func TestACancelledCallStopsItsGuestWhoseLogGoesThrough(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world, via way) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		c := w.connect(t, via, &sdk.ClientOptions{LoggingMessageHandler: func(_ context.Context, r *sdk.LoggingMessageRequest) {
			if r.Params.Data == "spinning" && r.Params.Logger == "spin" {
				cancel()
			}
		}})
		params := callOf("spin", `{}`)
		if via.version == newProtocol {
			params.Meta = sdk.Meta{sdk.MetaKeyLogLevel: "info"}
		} else {
			noError(t, c.SetLoggingLevel(ctx, &sdk.SetLoggingLevelParams{Level: "info"}))
		}
		if _, err := c.CallTool(ctx, params); !errors.Is(err, context.Canceled) {
			t.Errorf("the call ended with %v", err)
		}
		if outcome := soon(t, w.finished); outcome.Status != registry.StatusAborted {
			t.Errorf("the guest ended as %+v", outcome)
		}
		c.says("count", `{}`, "session 1")
	})
}

func TestASessionHasOneTurnUntilAToolIsFatal(t *testing.T) {
	w := newWorld(t)
	w.add(registry.Func("fatal", "Ends the turn.", func(context.Context, *registry.Call, struct{}) (string, error) {
		return "", registry.Fatal(errors.New("the disk is gone"))
	}), registry.Func("turn", "Names the turn.", func(_ context.Context, call *registry.Call, _ struct{}) (string, error) { return call.TurnID, nil }))
	c := w.connect(t, onStdio, nil)
	c.says("count", `{}`, "session 1")
	first := textIn(c.call("turn", `{}`))
	c.says("turn", `{}`, first)
	c.fails("fatal", `{}`, "the disk is gone")
	if textIn(c.call("turn", `{}`)) == first {
		t.Error("the turn goes on")
	}
	c.says("count", `{}`, "session 2")
}

//nolint:staticcheck // Roots are deprecated, and served.
func TestTheFirstRootIsTheWorkspaceOnStreamsOnly(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world, via way) {
		project := filepath.Join(t.TempDir(), "my café")
		opened := make(chan string, 10)
		w.config.Workspace = func(root string) string { return root }
		w.config.Open = func(config host.Config) (*host.Session, error) {
			opened <- config.Workspace
			config.Workspace = ""
			return w.host.NewMCPSession(config)
		}
		client := goClient(nil)
		client.AddRoots(&sdk.Root{URI: (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(project), "/")}).String()}, &sdk.Root{URI: "file:///~second"})
		c := dial(t, client, w.transport(t, via), via.version)
		c.tools()
		c.says("count", `{}`, "session 1")
		c.says("count", `{}`, "session 2")
		var last string
		for len(opened) > 0 {
			last = <-opened
		}
		if want := map[string]string{"stdio": project}[via.transport]; last != want {
			t.Errorf("the workspace is %q, not %q", last, want)
		}
	})
}

func toldIn(t *testing.T, result *sdk.CallToolResult) (out told) {
	t.Helper()
	if err := json.Unmarshal([]byte(textIn(result)), &out); err != nil {
		t.Fatalf("the result is %s", jsonOf(result))
	}
	return out
}

func TestAValueIsStructuredOnlyIfTheTextRepeatsIt(t *testing.T) {
	w := newWorld(t)
	w.add(registry.Func("show", "Shows a text.", func(_ context.Context, _ *registry.Call, in struct {
		Text string `json:"text"`
	}) (registry.Output, error) {
		return registry.Output{Content: registry.Text(in.Text).Content, Value: json.RawMessage(`{"count":2,"rows":["a","b"]}`)}, nil
	}))
	c := w.connect(t, onStdio, nil)
	for text, want := range map[string]bool{`{"count":2}`: false, `{"rows": ["a", "b"], "count": 2}`: true} {
		if result := c.call("show", `{"text":`+jsonOf(text)+`}`); textIn(result) != text || (result.StructuredContent != nil) != want {
			t.Errorf("the result is %s", jsonOf(result))
		}
	}
}
