package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

var onStdio = way{"stdio", newProtocol}

func TestTheListIsTheFlatViewAndTheTwoToolsThatReachTheRest(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world, via way) {
		session, err := w.host.NewMCPSession(host.Config{})
		noError(t, err)
		defer session.Close()
		step, err := session.StartTurn(host.TurnConfig{}).NextStep(t.Context())
		noError(t, err)
		want := []string{"call_tool"}
		for _, tool := range step.FlatTools() {
			want = append(want, tool.Name)
		}
		slices.Sort(want)

		c := w.connect(t, via, nil)
		if got := slices.Sorted(maps.Keys(c.tools())); !slices.Equal(got, want) || slices.Contains(got, "zebra") {
			t.Errorf("the list is %v, not %v", got, want)
		}
		if list, _ := c.ListTools(t.Context(), nil); list.CacheScope != "private" || list.TTLMs != 0 {
			t.Errorf("the list may be cached: %+v", list.Cacheable)
		}
	})
}

func TestNamesAreOnesThatEveryClientTakes(t *testing.T) {
	w := newWorld(t)
	long := strings.Repeat("n", 70)
	w.add(saying("b c", "spaced").In("a", ""), saying("b_c", "plain").In("a", ""), saying("1", "first").In(long, ""), saying("2", "second").In(long, ""),
		saying("call_tool", "an impostor"))
	c, legal := w.connect(t, onStdio, nil), regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	var said []string
	for name, tool := range c.tools() {
		if !legal.MatchString(name) {
			t.Errorf("%q is not a legal name", name)
		}
		if word, ok := strings.CutPrefix(tool.Description, "Says "); ok {
			said = append(said, word)
			c.says(name, `{}`, strings.TrimSuffix(word, "."))
		}
	}
	if slices.Sort(said); fmt.Sprint(said) != "[first. plain. second. spaced.]" {
		t.Errorf("the tools are %v", said)
	}
}

// A schemaTool has whatever schema it is given, as a plugin may.
type schemaTool struct {
	*registry.FuncTool
	schema string
}

func (s schemaTool) Spec() registry.Spec {
	spec := s.FuncTool.Spec()
	spec.Parameters = s.schema
	return spec
}

func TestAChoiceAtTheTopOfASchemaIsPutInWordsAndStillEnforced(t *testing.T) {
	c := newWorld(t).connect(t, onStdio, nil)
	tool := c.tools()["choose"]
	if got := jsonOf(tool.InputSchema); got != `{"properties":{"anything":{},"id":{"type":"integer"},"name":{"type":"string"}},"type":"object"}` {
		t.Errorf("the schema is %s", got)
	}
	if !strings.Contains(tool.Description, `{"oneOf":[{"properties":{"id"`) {
		t.Errorf("the description is %s", tool.Description)
	}
	c.says("choose", `{"id":1}`, "done")
	c.fails("choose", `{"id":1,"name":"both"}`, "wrong arguments")
}

func TestAToolWithAnIllegalSchemaOrNameHidesNoOther(t *testing.T) {
	w := newWorld(t)
	bad := map[string]string{"text": `{"type":"string"}`, "broken": `{"type":`, "array": `[]`, "remote": `{"$ref":"other.json"}`, "": `{}`}
	for name, schema := range bad {
		w.add(schemaTool{saying(name, "bad"), schema})
	}
	w.add(schemaTool{saying("untyped", "mended"), `{"anyOf":[{"properties":{"a":{"const":1}}},{"properties":{"a":{"const":2}}}],"allOf":[true]}`})
	c := w.connect(t, onStdio, nil)
	tools := c.tools()
	for name := range bad {
		if tools[name] != nil {
			t.Errorf("%q is listed", name)
		}
	}
	if got := jsonOf(tools["untyped"].InputSchema); got != `{"properties":{"a":{}},"type":"object"}` {
		t.Errorf("the schema is %s", got)
	}
	c.says("untyped", `{"a":2}`, "mended")
	c.says("test_simple_text", `{}`, "done")
}

func hintsIn(tool *sdk.Tool) string {
	return fmt.Sprintf("read-only %v, open world %v", tool.Annotations.ReadOnlyHint, *tool.Annotations.OpenWorldHint)
}

func TestHintsComeFromTheGrants(t *testing.T) {
	for grant, want := range map[string]string{
		"read":            "read-only true, open world false",
		"write:out":       "read-only false, open world false",
		"storage":         "read-only false, open world false",
		"net:example.com": "read-only false, open world true",
	} {
		t.Run(grant, func(t *testing.T) {
			w := newWorld(t)
			_, err := w.host.Load(t.Context(), wasmhost.Extension{Name: "fixtures", Module: testguest.Load(t, fixturesGuest), Allow: []string{grant}})
			noError(t, err)
			w.config.Only = []string{"count"}
			tools := w.connect(t, onStdio, nil).tools()
			for _, name := range []string{"count", "call_tool"} {
				if got := hintsIn(tools[name]); got != want {
					t.Errorf("%s is %s", name, got)
				}
			}
			if got := hintsIn(tools["tool_search"]); got != "read-only true, open world false" {
				t.Errorf("tool_search is %s", got)
			}
		})
	}
}

func TestExecAndCallToolCarryTheHintsOfWhatOnlyScriptsReach(t *testing.T) {
	w := newWorld(t)
	w.add(saying("post", "posted").With(registry.Traits{Exposure: abi.ExposureCodeModeOnly, ReadOnly: true, Network: true}))
	w.config.Only = []string{"post"}
	w.config.Open = func(config host.Config) (*host.Session, error) {
		config.Core = append(config.Core, saying("exec", "ran").With(registry.Traits{ReadOnly: true}), saying("wait", "waited"))
		return w.host.NewMCPSession(config)
	}
	tools := w.connect(t, onStdio, nil).tools()
	for _, name := range []string{"exec", "wait", "call_tool"} {
		if got := hintsIn(tools[name]); got != "read-only false, open world true" {
			t.Errorf("%s is %s", name, got)
		}
	}
}

func TestDeferredAndNewToolsAreReachedWithoutANewList(t *testing.T) {
	w := newWorld(t)
	c := w.connect(t, onStdio, nil)
	c.tools()
	w.add(saying("roar", "stripes are loud").In("tiger", ""))
	found := textIn(c.call("tool_search", `{"query":"stripes"}`))
	if !strings.Contains(found, `"zebra"`) || !strings.Contains(found, `"tiger__roar"`) || strings.Contains(found, "hidden") {
		t.Errorf("the search found %s", found)
	}
	c.says("call_tool", `{"name":"zebra"}`, "done")
	c.says("call_tool", `{"name":"tiger__roar"}`, "loud")
	c.says("call_tool", `{"name":"tiger.roar"}`, "loud")
	c.says("call_tool", `{"name":"shout","arguments":{"input":"a"}}`, "A")
	c.says("call_tool", `{"name":"echo","arguments":{"z":12345678901234567890,"a":1}}`, `{"z":12345678901234567890,"a":1}`)
	c.fails("call_tool", `{"name":"test_error_handling"}`, "it went wrong")
	c.fails("call_tool", `{"name":"hidden"}`, "unknown tool")
	c.fails("call_tool", `{"name":"zebr"}`, `did you mean "zebra"`)
	c.fails("call_tool", `{"name":"call_tool"}`, "call it directly")
	c.fails("tool_search", `{"query":" "}`, "is empty")
	_, err := c.CallTool(t.Context(), callOf("hidden", `{}`))
	errorHas(t, err, "unknown tool")
}

func TestOnlyLeavesNoWayToTheOtherTools(t *testing.T) {
	w := newWorld(t)
	w.add(saying("roar", "loud").In("tiger", ""), saying("purr", "soft").In("cat", ""))
	w.config.Only = []string{"tiger.*", "cat__p*"}
	c := w.connect(t, onStdio, nil)
	if got := fmt.Sprint(slices.Sorted(maps.Keys(c.tools()))); got != "[call_tool cat__purr tiger__roar tool_search]" {
		t.Errorf("the list is %s", got)
	}
	c.says("tool_search", `{"query":"stripes"}`, `{"tools":[]}`)
	c.fails("call_tool", `{"name":"zebra"}`, "unknown tool")
	_, err := c.CallTool(t.Context(), callOf("echo", `{}`))
	errorHas(t, err, "unknown tool")
}

func TestAToolSetThatChangesBetweenRequestsIsAnnounced(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world, via way) {
		changed := make(chan struct{}, 10)
		c := w.connect(t, via, &sdk.ClientOptions{ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { changed <- struct{}{} }})
		c.tools()
		c.tools()
		c.says("test_simple_text", `{}`, "done")
		if len(changed) > 0 {
			t.Error("a change was announced before there was one")
		}
		w.add(saying("late", "here"))
		soon(t, changed)
		if c.tools()["late"] == nil {
			t.Error("the new tool is not listed")
		}
	})
}

func TestASessionThatCannotOpenIsAnErrorOfTheRequest(t *testing.T) {
	w := newWorld(t)
	w.config.Open = func(host.Config) (*host.Session, error) { return nil, errors.New("no room") }
	_, err := w.connect(t, onStdio, nil).ListTools(t.Context(), nil)
	errorHas(t, err, "no room")
}
