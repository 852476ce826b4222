package extism_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/internal/wasi"
	"github.com/wasmhost/wasmhost/registry"
)

const oneTool = `{"tools":[{"name":"a","inputSchema":{"type":"object"}}]}`

func TestTheConventionIsToldFromTheExports(t *testing.T) {
	for path, want := range map[string]string{plainPath: "plain", v1Path: "mcp-v1", v2Path: "mcp-v2"} {
		description := testguest.Load(t, path).Description()
		equal(t, description.Kind, wasm.Extism)
		equal(t, description.Convention, want)
	}
}

func TestAPlainPluginTakesAndGivesBytes(t *testing.T) {
	a := start(t, plainPath, wasm.Binding{})
	equal(t, a.OK("echo", `{"input":"héllo \"you\""}`), `héllo "you"`)
	equal(t, a.OK("echo", `{}`), "")
	equal(t, a.OK("binary", `{}`), `{"base64":"/w=="}`)
	a.Fails("status", `{}`, "status 7")
	a.Fails("echo", `{"text":"x"}`, "text")

	description := testguest.Load(t, plainPath).Description()
	holds(t, strings.Join(description.Faults, "\n"), `"not a name"`)
	equal(t, strings.Contains(fmt.Sprint(description), "takes_a_number"), false)
}

func TestEachConventionGetsItsOwnRequest(t *testing.T) {
	equal(t, start(t, v1Path, settings("tools", oneTool)).Fails("a", `{"n":12345678901234567890}`),
		`{"method":"tools/call","params":{"name":"a","arguments":{"n":12345678901234567890}}}`)
	holds(t, start(t, v2Path, wasm.Binding{}).OK("do", `{"op":"input"}`),
		`{"request":{"name":"do","arguments":{"op":"input"}},"context":{"id":1,"_meta":{"progressToken":"`)
}

func listed(t *testing.T, list string) (names string, faults error) {
	t.Helper()
	tools, faults := must(testguest.Load(t, v1Path).Bind(settings("tools", list)))(t).StepTools(t.Context(), registry.Stores{})
	return namesOf(tools), faults
}

func TestAListMayBeOneBareToolAndASchemaMayLackItsType(t *testing.T) {
	for _, list := range []string{
		`{"name":"a","description":"bare","inputSchema":{"type":"object"}}`,
		`{"tools":[{"name":"a"}]}`,
		`{"tools":[{"name":"a","description":null,"inputSchema":null,"outputSchema":null}]}`,
		`{"tools":[{"name":"a","inputSchema":{ }}]}`,
		`{"tools":[{"name":"a","inputSchema":{"properties":{"n":{"type":"integer"}}}}]}`,
	} {
		names, faults := listed(t, list)
		equal(t, names, "a")
		equal(t, faults, nil)
	}
	start(t, v1Path, settings("tools", `{"name":"a","inputSchema":{"required":["needed"]}}`, "reply", `{"content":[]}`)).Fails("a", "{}", "needed")
}

func TestAnIllegalToolCostsOnlyItself(t *testing.T) {
	for entry, want := range map[string]string{
		`{"name":"two words"}`:                       "two words",
		`{"name":"` + strings.Repeat("x", 65) + `"}`: "1 to 64",
		`{"name":"a"}`:                               "two tools are named a",
		`{"name":5}`:                                 "entry 2",
		`null`:                                       "1 to 64",
		`{"name":"c","inputSchema":{"type":"array"}}`: `"type": "object"`,
		`{"name":"c","inputSchema":true}`:             `"type": "object"`,
		`{"name":"c","inputSchema":{"$ref":"#"}}`:     "input schema",
		`{"name":"c","outputSchema":{"type":5}}`:      "output schema",
	} {
		names, faults := listed(t, `{"tools":[{"name":"a"},`+entry+`,{"name":"b"}]}`)
		equal(t, names, "a b")
		fails(t, faults, "left out", want)
	}
}

func TestAFaultQuotesAnIllegalNameThatIsListedTwice(t *testing.T) {
	const entry = `{"name":"\u001b[2J\nwasmhost: fine"}`
	if _, faults := listed(t, `{"tools":[{"name":"a"},`+entry+`,`+entry+`]}`); faults == nil || strings.Contains(faults.Error(), "\x1b") {
		t.Errorf("got %q", faults)
	}
}

func TestAListThatIsNoListIsAFaultOfTheStep(t *testing.T) {
	for list, want := range map[string]string{
		`not JSON`:      "malformed",
		`{"tools":"a"}`: "not a list",
		`{"tools":[` + strings.Repeat("{},", 20_000) + `{}]}`: "more than 10000",
		`{"tools":[` + strings.Repeat("{},", 99) + `{}]}`:     "80 more tools",
	} {
		names, faults := listed(t, list)
		equal(t, names, "")
		fails(t, faults, want)
	}
}

func TestAnMCPResultBecomesAnOutput(t *testing.T) {
	replying := func(reply string) *testguest.Agent {
		return start(t, v1Path, settings("tools", oneTool, "reply", reply))
	}
	output := replying(`{"isError":null,"structuredContent":{"n":1},"content":[
		{"type":"text","text":"one","mimeType":null,"data":null},
		{"type":"image","mimeType":"image/png","data":"AQID"},
		{"type":"resource","resource":{"uri":"x:y","text":"two"}},
		{"type":"resource_link","uri":"x:z"},
		{"type":"audio","mimeType":"audio/wav","data":"AQID"}]}`).Call("a", "{}").Output
	equal(t, string(output.Value), `{"n":1}`)
	equal(t, output.Text(), "one\ntwo\nx:z\n"+`[3 bytes of type "audio/wav", which a model cannot take]`)
	equal(t, fmt.Sprint(output.Content[1]), fmt.Sprint(abi.Part{Type: abi.PartImage, MediaType: "image/png", Data: []byte{1, 2, 3}}))

	equal(t, replying(`{"content":[]}`).OK("a", "{}"), "")
	replying(`{"isError":true,"content":[{"type":"text","text":"bad news"}]}`).Fails("a", "{}", "bad news")
	for _, reply := range []string{`words`, `{}`, `{"content":"words"}`, `{"content":[{"data":"?"}]}`} {
		replying(reply).Fails("a", "{}", "not an MCP result")
	}
}

func TestHintsComeFromGrantsAndNotFromThePluginsClaims(t *testing.T) {
	x := must(testguest.Load(t, v2Path).Bind(wasm.Binding{Allow: []string{"write"}}))(t)
	equal(t, x.Tools()[0].(interface{ Traits() registry.Traits }).Traits().ReadOnly, false)
}

func TestV2LogsProgressAndRootsAreServed(t *testing.T) {
	a := start(t, v2Path, wasm.Binding{})
	a.OK("do", op("log", `{"level":"warning","logger":"db","data":{"slow":true}}`))
	a.OK("do", op("progress", `{"progressToken":"x","progress":1,"total":4,"message":"first"}`))
	a.OK("do", op("progress", `{"progress":-1}`))
	events := a.Events()
	equal(t, len(events), 2)
	equal(t, *events[0].Log, abi.Log{Level: abi.LevelWarn, Message: `db: {"slow":true}`})
	equal(t, *events[1].Progress, abi.Progress{Done: 1, Total: 4, Message: "first"})
	holds(t, a.OK("do", op("list_roots")), `{"roots":[{"uri":"file://`+wasi.GuestPath(a.Workspace)+`"`)
	a.Fails("do", op("log", `{`), "notify_logging_message", "malformed")
}

func TestV2sOtherFunctionsLinkAndFailWhenCalled(t *testing.T) {
	a := start(t, v2Path, wasm.Binding{})
	for _, function := range []string{
		"create_elicitation", "create_message", "notify_resource_updated", "notify_prompt_list_changed", "notify_resource_list_changed",
	} {
		a.Fails("do", op(function), function, "does not serve")
	}
}

func TestChangedToolsAreInTheNextStepOfThatSessionAlone(t *testing.T) {
	x := must(testguest.Load(t, v2Path).Bind(wasm.Binding{}))(t)
	a, other := testguest.StartWith(t, x, testguest.Setup{}), testguest.StartWith(t, x, testguest.Setup{})
	a.OK("do", op("add", "added"))
	equal(t, a.OK("added", "{}"), "added")
	names, _ := toolsOf(t, other, x)
	equal(t, names, "do")

	a.OK("do", op("add", "not legal"))
	names, faults := toolsOf(t, a, x)
	equal(t, names, "do added")
	fails(t, faults, "not legal")

	a.OK("do", op("add", "unlistable"))
	names, faults = toolsOf(t, a, x)
	equal(t, names, "do added")
	fails(t, faults, "could not list")

	a.Fails("do", op("exit"))
	names, faults = toolsOf(t, a, x)
	equal(t, names, "do")
	equal(t, faults, nil)
}

func TestADescribedPluginIsListedAgainWithNoCodeAtAll(t *testing.T) {
	var compilations atomic.Int32
	config := wasm.Config{CacheDir: t.TempDir(), Compiling: func(string) func() { compilations.Add(1); return func() {} }}
	list := func(module *wasm.Module, binding wasm.Binding) string {
		tools, _ := must(module.Bind(binding))(t).StepTools(t.Context(), registry.Stores{})
		return namesOf(tools)
	}
	first := must(wasm.NewEngine(config))(t)
	defer first.Close()
	load(t, first, testguest.Code(t, plainPath))
	equal(t, compilations.Load(), 0)
	module := load(t, first, testguest.Code(t, v1Path))
	equal(t, module.Description().PerSettings, true)
	holds(t, module.Description().Faults[0], "--set", "it needs the setting tools")
	equal(t, list(module, settings("tools", `{"name":"one"}`)), "one")
	equal(t, list(module, settings("tools", `{"name":"two"}`)), "two")
	equal(t, compilations.Load(), 1)

	// A closed engine can neither compile nor run.
	second := must(wasm.NewEngine(config))(t)
	second.Close()
	var kept wasm.Description
	equal(t, json.Unmarshal(must(json.Marshal(module.Description()))(t), &kept), nil)
	later := must(second.LoadLater(kept, func() ([]byte, error) { return nil, errors.New("it was read") }))(t)
	for _, module := range []*wasm.Module{load(t, second, testguest.Code(t, v1Path)), later} {
		equal(t, list(module, settings("tools", `{"name":"two"}`)), "two")
		equal(t, list(module, settings("tools", `{"name":"three"}`)), "")
	}
}

func TestAListThatReadsNoSettingServesAllSettings(t *testing.T) {
	description := testguest.Load(t, v2Path).Description()
	equal(t, description.PerSettings, false)
	later := must(testguest.NewEngine(t, wasm.Config{}).LoadLater(description, func() ([]byte, error) { return testguest.Code(t, v2Path), nil }))(t)
	x := must(later.Bind(settings("any name.at all", "value")))(t)
	equal(t, namesOf(x.Tools()), "do")
	equal(t, testguest.StartWith(t, x, testguest.Setup{}).OK("do", op("setting", "any name.at all")), "value")

	description.Convention = "mcp-v3"
	_, err := testguest.Engine().LoadLater(description, nil)
	fails(t, err, "mcp-v3")
}
