package codemode_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/embedded"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

const patchScript = `const found = ALL_TOOLS.find((tool) => tool.name === "editor__apply_patch");
text(found.description.endsWith("editor__apply_patch: (input: string) => Promise<" + found.description.split("Promise<")[1]));
await tools[found.name]("*** Begin Patch\n*** Update File: a.txt\n@@\n-old\n+new\n*** End Patch\n");
text("patched");`

func TestAScriptFindsTheEditorAndPatchesAFileOnlyWithTheGrant(t *testing.T) {
	for grant, want := range map[string]string{"write": "new\n", "read": "old\n"} {
		m := start(t, with(editor(t, grant)))
		testguest.WriteFiles(t, m.workspace, map[string]string{"a.txt": "old\n"})
		cell := m.exec(patchScript)
		if text, _ := os.ReadFile(filepath.Join(m.workspace, "a.txt")); string(text) != want {
			t.Errorf("with %s the file holds %q", grant, text)
		}
		if grant == "write" {
			expect(t, cell, "completed", "true\npatched")
		} else {
			expect(t, cell, "failed", "true")
			says(t, cell.result.Text(), "Script failed: ToolError:", "--allow write", "at line 3: await tools[found.name]")
		}
		seen := m.finishesOf("editor.apply_patch")
		if want := (abi.Source{Kind: abi.SourceCodeMode, CellID: cell.CellID, NestedCallID: "1"}); len(seen) != 1 || seen[0].Source != want || seen[0].Payload.Kind != abi.KindCustom {
			t.Errorf("observers saw %+v", seen)
		}
		if source := m.finishesOf("exec")[0].Source; source != (abi.Source{Kind: abi.SourceDirect}) {
			t.Errorf("exec itself came from %+v", source)
		}
	}
}

func TestAScriptHasItsGlobalsAndNoOthers(t *testing.T) {
	m := start(t, with(answers("hi", "hello")))
	for script, want := range map[string]string{
		`text("a", 1, {b: [2n]}, null, undefined); console.log(new Map([["é", new Set([1])]])); console.error(new Error("e"))`: "a 1 {\"b\":[\"2\"]} null undefined\n[[\"é\",[1]]]\nError: e",
		`return {sum: 1 + await 2}`:                   `{"sum":3}`,
		`text(1); try { exit() } finally { text(2) }`: "1",
		`await tools.hi(); text(1); exit(); text(2)`:  "1",
		`setTimeout(text, 20, "c"); clearTimeout(setTimeout(text, 0, "x")); setTimeout(text, 0, "b"); text("a")`: "a\nb\nc",
		`(async () => text(await tools.hi()))()`:                                                         "hello",
		`text(Object.keys(tools), "hi" in tools, typeof tools.nope, tools.hi())`:                         `["hi"] true undefined "[a promise: await it]"`,
		`text(typeof require, typeof fetch, typeof process, typeof XMLHttpRequest)`:                      "undefined undefined undefined undefined",
		"\uFEFFtext(1) // the end\r\ntext(2) // no new line":                                             "1\n2",
		`const a = {}; a.a = a; text(a)`:                                                                 "[Converting circular structure to JSON]",
		`text(Math.abs(Date.now() - (await new Promise(r => setTimeout(() => r(Date.now()), 5)))) >= 4)`: "true",
	} {
		m.prints(script, want)
	}
}

func TestExitEndsAScriptAsACallbackToo(t *testing.T) {
	m := start(t, with(answers("hi", "hello")))
	for _, script := range []string{
		`setTimeout(exit); await new Promise(() => {})`,
		`setTimeout(exit); setTimeout(text, 10, "late")`,
		`await tools.hi().then(exit).then(text)`,
		`Promise.resolve().then(exit); await new Promise(() => {})`,
	} {
		m.prints(script, "")
	}
}

func TestImagesKeepTheirPlaceAmongTheText(t *testing.T) {
	m := start(t, with())
	cell := m.exec(`text("a"); text("b"); image("data:image/png;base64,AQI="); image({mimeType: "image/gif", data: "Aw=="}); text("c")`)
	var got []string
	for _, part := range cell.result.Content {
		got = append(got, part.Text+part.MediaType+string(part.Data))
	}
	if want := []string{"Script completed\nOutput:", "a\nb", "image/png\x01\x02", "image/gif\x03", "c"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	says(t, m.exec(`image("https://example.com/a.png")`).Error, "image takes a data URL")
	says(t, m.exec(`image({image_url: "data:text/html;base64,AQI="})`).Error, "one of the media types")
}

func TestOnlyWhatIsStoredOutlastsAScriptAndOnlyInItsSession(t *testing.T) {
	m := start(t, with())
	m.prints(`globalThis.left = 1; Object.prototype.left = 1; store("a", {n: [1]}); store("b", 2); store("b", undefined)`, "")
	m.prints(`text(typeof left, {}.left, load("a"), load("b"))`, `undefined undefined {"n":[1]} undefined`)
	m.another().prints(`text(load("a"))`, "undefined")
	says(t, m.exec(`store("f", () => 1)`).Error, "only what JSON can hold")
	if first := m.exec(`text(Math.random())`).Output; first == m.exec(`text(Math.random())`).Output {
		t.Errorf("two scripts drew %s", first)
	}
}

func TestAResultArrivesAsJSONParseWouldGiveIt(t *testing.T) {
	const value = ` {"__proto__":{"a":1},"b":[true,false,null,-0,1e400,12345678901234567890,0.1],"c":"\u00e9\ud83d\ude00\n\"\\/","":{},"b2":[[]],"d":1,"d":2} `
	m := start(t, with(tool("value", func(context.Context, *registry.Call, arguments) (registry.Output, error) {
		return registry.Output{Value: []byte(value)}, nil
	})))
	m.prints("const got = await tools.value(), want = JSON.parse(String.raw`"+value+"`);\n"+
		`text(JSON.stringify(got) === JSON.stringify(want), got.b.every((v, i) => Object.is(v, want.b[i])), got.a)`, "true true undefined")
}

func TestArgumentsArriveAsJSONStringifyWouldWriteThem(t *testing.T) {
	m := start(t, with(tool("same", func(_ context.Context, call *registry.Call, _ arguments) (string, error) {
		return call.Payload.Text, nil
	})))
	m.prints(`const value = {gone: undefined, a: "<é\n\"\\😀\x01", f() {}, 1: [undefined, NaN], date: new Date(0), own: {toJSON: () => 1},
			nested: {gone: undefined, b: {c: {}}}, get d() { return -1.5e21 }, bare: Object.create(null), boxed: new String("s")};
		text(await tools.same(value) === JSON.stringify(value), await tools.same({}), await tools.same());
		value.self = value;
		try { tools.same(value) } catch (error) { text(error) }`, "true {} {}\nTypeError: Converting circular structure to JSON")
}

func TestAScriptGetsTheWholeValueAndTheToolItsOwnMaximum(t *testing.T) {
	s := with(tool("long", func(_ context.Context, call *registry.Call, _ arguments) (string, error) {
		return strings.Repeat("x", call.Budget(100_000)), nil
	}))
	s.turn.Truncation = abi.Truncation{Unit: abi.UnitBytes, Limit: 200}
	m := start(t, s)
	m.prints(`text((await tools.long()).length)`, "100000")
	if text := m.exec(`text(await tools.long())`).result.Text(); len(text) > 400 || !strings.HasPrefix(text, "Script completed") {
		t.Errorf("the model reads %d bytes: %.100s", len(text), text)
	}
}

func TestANestedCallTakesTheWholePipeline(t *testing.T) {
	s := with(
		answers("secret", "told"),
		tool("broken", func(context.Context, *registry.Call, arguments) (string, error) { return "", errors.New("no luck") }),
		registry.Func("double", "", func(_ context.Context, call *registry.Call, in struct {
			N int `json:"n"`
		}) (int, error) {
			call.Emitter.Completed(abi.Item{ID: "i", Kind: "doubling"})
			return 2 * in.N, nil
		}),
		registry.Custom("shout", "", func(_ context.Context, _ *registry.Call, text string) (string, error) {
			return strings.ToUpper(text), nil
		}),
		answers("web.run", "found"),
	)
	s.session.Hooks = []host.Hook{{Event: host.PreToolUse, Matcher: regexp.MustCompile("secret"), Run: func(context.Context, host.HookInput) (host.HookDecision, error) {
		return host.HookDecision{Block: true, Reason: "not today"}, nil
	}}}
	s.turn.Facts = &registry.Facts{}
	m := start(t, s)
	m.prints(`text(await tools.double({n: 2}) + 1, await tools.shout("a"), await tools.shout({input: "b"}), typeof tools.web__run)`, "5 A B undefined")
	if !slices.ContainsFunc(m.events, func(e registry.Event) bool { return e.Item != nil && e.Item.Kind == "doubling" }) {
		t.Error("the nested call's item was lost")
	}
	for call, want := range map[string]string{
		`secret()`: "not today", `broken()`: "no luck", `double({n: "2"})`: `"n" must be an integer`, `double("2")`: "takes an object",
	} {
		cell := m.exec(`try { await tools.` + call + ` } catch (error) { text(error instanceof Error, error.name, error.tool, error.message) }`)
		says(t, cell.Status+" "+cell.Output, "completed true ToolError "+call[:6], want)
	}
}

func TestParallelToolsRunTogetherAndOthersAloneInOrder(t *testing.T) {
	var (
		together sync.WaitGroup
		mu       sync.Mutex
		order    []float64
		inside   int
	)
	together.Add(8)
	m := start(t, with(
		tool("meet", func(context.Context, *registry.Call, arguments) (string, error) {
			together.Done()
			together.Wait() // returns only if all eight are under way
			return "met", nil
		}).With(registry.Traits{Parallel: true}),
		tool("alone", func(_ context.Context, _ *registry.Call, in arguments) (int, error) {
			mu.Lock()
			inside, order = inside+1, append(order, in["n"].(float64))
			others := inside - 1
			mu.Unlock()
			defer func() { mu.Lock(); inside--; mu.Unlock() }()
			return others, nil
		}),
	))
	m.prints(`text((await Promise.all(Array.from({length: 8}, () => tools.meet()))).length)`, "8")
	m.prints(`text(Math.max(...await Promise.all(Array.from({length: 500}, (_, n) => tools.alone({n})))))`, "0")
	if len(order) != 500 || !slices.IsSorted(order) {
		t.Errorf("the calls ran in the order %v", order)
	}
}

func TestTheEngineCallsNoToolWhenItIsLoadedAsAnExtension(t *testing.T) {
	module, err := embedded.Load(testguest.Engine(), os.DirFS("."), "javascript")
	if err != nil {
		t.Fatal(err)
	}
	defer module.Close()
	extension, err := module.Bind(wasm.Binding{ID: "core:javascript", Allow: []string{"requested"}})
	if err != nil {
		t.Fatal(err)
	}
	m := start(t, with(extension, answers("hi", "hello")))
	says(t, m.call(t.Context(), "javascript__run", "await tools.hi()").Error, "only the engine of Code Mode may")
	says(t, m.exec(`await tools.javascript__run("await tools.hi()")`).Error, "only the engine of Code Mode may")
	if calls := m.finishesOf("hi"); calls != nil {
		t.Errorf("it called %+v", calls)
	}
}
