package conformance

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/internal/wasi"
	"github.com/wasmhost/wasmhost/registry"
)

// readableTool is a tool as manifest.json has it, where a schema is not in a string.
type readableTool struct {
	abi.Tool
	InputSchema  json.RawMessage `json:"input_schema,omitempty"`
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`
}

type readableManifest struct {
	abi.Manifest
	Tools []readableTool `json:"tools"`
}

func TestTheManifestHasEveryKey(t *testing.T) {
	eachGuest(t, func(g guest) {
		text, err := os.ReadFile("manifest.json")
		g.must(err)
		var want readableManifest
		g.must(json.Unmarshal(text, &want))
		got := readableManifest{Manifest: g.module.Description().Manifest}
		for i, tool := range got.Manifest.Tools {
			if tool.Kind == abi.KindFunction {
				tool.Kind = ""
			}
			if tool.Exposure == abi.ExposureDirect {
				tool.Exposure = ""
			}
			// An SDK may infer a schema where none is asked for.
			readable := readableTool{Tool: tool}
			if i < len(want.Tools) && want.Tools[i].InputSchema != nil {
				readable.InputSchema = json.RawMessage(tool.InputSchema)
			}
			if i < len(want.Tools) && want.Tools[i].OutputSchema != nil {
				readable.OutputSchema = json.RawMessage(tool.OutputSchema)
			}
			got.Tools = append(got.Tools, readable)
		}
		g.sameJSON("the manifest", encode(got), string(text))
	})
}

// A snapshot is the result of the tool of that name. Zero values may be left out of it.
type snapshot struct {
	TurnID       string            `json:"turn_id"`
	CallID       string            `json:"call_id"`
	Tool         abi.ToolName      `json:"tool"`
	Payload      abi.Payload       `json:"payload"`
	Model        string            `json:"model"`
	TurnMetadata string            `json:"turn_metadata"`
	Truncation   abi.Truncation    `json:"truncation"`
	Source       abi.Source        `json:"source"`
	HasHistory   bool              `json:"has_history"`
	Environments []abi.Environment `json:"environments,omitempty"`
	Settings     map[string]string `json:"settings,omitempty"`
	Secrets      map[string]string `json:"secrets,omitempty"`
	Budget       int               `json:"budget"`
	Calls        int               `json:"calls"`
}

func (s session) snapshot(request host.Request) (seen snapshot) {
	s.Helper()
	request.Payload.Text = `{"z": 1e0, "a": 12345678901234567890}`
	result, err := s.Do(s.Context(), "snapshot", request)
	if s.must(err); !result.Success {
		s.Fatal(result.Text())
	}
	s.must(json.Unmarshal(result.Output.Value, &seen))
	return seen
}

func TestACallArrivesWhole(t *testing.T) {
	eachGuest(t, func(g guest) {
		truncation := abi.Truncation{Unit: abi.UnitTokens, Limit: 70_000}
		s := g.start(testguest.Setup{
			Binding: wasm.Binding{Namespace: "renamed"},
			Turn:    host.TurnConfig{ID: "turn", Model: "modèl", Truncation: truncation},
		}, "read", "history")
		cwd := wasi.GuestPath(s.Workspace)
		g.same("the call", encode(s.snapshot(host.Request{CallID: "call", Caller: registry.CallerCodeMode, CellID: "cell", NestedCallID: "nested"})), encode(snapshot{
			TurnID: "turn", CallID: "call", Tool: abi.ToolName{Namespace: "renamed", Name: "snapshot"},
			Payload: abi.Payload{Kind: abi.KindFunction, Text: `{"z": 1e0, "a": 12345678901234567890}`},
			Model:   "modèl", TurnMetadata: `{"model":"mod\u00e8l","turn_id":"turn"}`, Truncation: truncation,
			Source: abi.Source{Kind: abi.SourceCodeMode, CellID: "cell", NestedCallID: "nested"}, HasHistory: true,
			Environments: []abi.Environment{{ID: "local", Cwd: cwd, Sandbox: []abi.PathRule{{Path: cwd, Access: "write"}}}},
			Settings:     map[string]string{"server": "127.0.0.1", "user": "zoë"}, Budget: 100_000, Calls: 1,
		}))
	})
}

func TestACallNeedsNoGrantAndNoWorkspace(t *testing.T) {
	eachGuest(t, func(g guest) {
		s := g.start(testguest.Setup{})
		if seen := s.snapshot(host.Request{}); seen.HasHistory || len(seen.Environments) != 1 || len(seen.Environments[0].Sandbox) > 0 {
			g.Errorf("with no grant it saw %+v", seen)
		}
		s = g.start(testguest.Setup{Session: host.Config{Environments: []registry.Environment{{ID: "elsewhere"}}}})
		if seen := s.snapshot(host.Request{}); len(seen.Environments) > 0 {
			g.Errorf("with no workspace it saw %+v", seen)
		}
	})
}

func TestTheResponseBudget(t *testing.T) {
	eachGuest(t, func(g guest) {
		for _, c := range []struct {
			unit        abi.Unit
			limit, want int
			caller      registry.Caller
		}{
			{"", 0, 100_000, registry.CallerModel},
			{abi.UnitTokens, 3, 16, registry.CallerModel},
			{abi.UnitTokens, 3, 100_000, registry.CallerCodeMode},
			{abi.UnitBytes, 1000, 1200, registry.CallerModel},
			{abi.UnitBytes, 1001, 1202, registry.CallerModel},
			{abi.UnitTokens, 30_000, 100_000, registry.CallerModel},
			{abi.UnitTokens, math.MaxInt, 100_000, registry.CallerModel},
		} {
			s := g.start(testguest.Setup{Turn: host.TurnConfig{Truncation: abi.Truncation{Unit: c.unit, Limit: c.limit}}})
			if got := s.snapshot(host.Request{Caller: c.caller}).Budget; got != c.want {
				g.Errorf("%+v: got %d", c, got)
			}
		}
	})
}

func TestEveryCallStartsCleanFromASnapshotOrAfresh(t *testing.T) {
	eachGuest(t, func(g guest) {
		description := g.module.Description()
		description.Manifest.FreshStart = true
		fresh, err := testguest.NewEngine(g, wasm.Config{}).LoadLater(description, func() ([]byte, error) { return g.code, nil })
		g.must(err)
		for _, g.module = range []*wasm.Module{g.module, fresh} {
			s := g.start(testguest.Setup{})
			for range 3 {
				g.same("its count of calls", fmt.Sprint(s.snapshot(host.Request{}).Calls), "1")
			}
		}
	})
}

func TestACrashFailsOneCallAndSaysWhy(t *testing.T) {
	eachGuest(t, func(g guest) {
		s := g.start(testguest.Setup{})
		if message := s.Fails("host", `{"op":"crash"}`); g.hasWASI() && !strings.Contains(message, "no operation crash") {
			g.Errorf("the message lacks the guest's words: %s", message)
		}
		g.same("the next call", s.OK("repeat", "again"), "again")
	})
}

func TestFreeTextOfAnyLengthComesBack(t *testing.T) {
	eachGuest(t, func(g guest) {
		s := g.start(testguest.Setup{})
		texts := []string{"", "not {json \"é\" \\n %s %n \x00 \U0001F600\r\n"}
		// Where msgpack changes a string's head, and past the memory that a guest starts with.
		for _, size := range []int{31, 32, 255, 256, 65535, 65536, 5 << 20} {
			texts = append(texts, strings.Repeat("x", size))
		}
		for _, text := range texts {
			g.same("the text", s.OK("repeat", text), text)
		}
		g.same("Latin-1", s.OK("repeat", "caf\xe9 au lait"), "caf\uFFFD au lait")
	})
}

func TestAnOutputHasTextImagesAndAValue(t *testing.T) {
	eachGuest(t, func(g guest) {
		output := g.start(testguest.Setup{}).Call("picture", "{}").Output
		g.same("the content", encode(output.Content), encode([]abi.Part{
			{Type: abi.PartText, Text: "before"}, {Type: abi.PartImage, MediaType: "image/png", Data: []byte("\x89PNG\x00")}, {Type: abi.PartText, Text: "after"},
		}))
		g.sameJSON("the value", string(output.Value), `{"width":3}`)
	})
}

func TestJSONValuesSurviveTheGuestsOwnTypes(t *testing.T) {
	type values struct {
		Text     string  `json:"text"`
		Integers []int64 `json:"integers"`
		Number   float64 `json:"number"`
	}
	inputs := []string{
		`{"text":"","integers":[]}`,
		" {\r\n\t\"number\" : -1.5E+3 , \"t\\u0065xt\" : \"\\\"\\\\\\/\\b\\f\\n\\r\\t\\u0000\\u00E9\\u20ac\\ud83d\\ude00 ]},:\\\\\" , \"integers\" : [ 0 , -1 ] } ",
		`{"text":"é","integers":[9007199254740993,9223372036854775807,-9223372036854775808],"number":0.1}`,
	}
	random, letters := rand.New(rand.NewPCG(1, 2)), []rune("a\"\\/{}[],: \x00\x1f\x7f\né€\u2028\U0010FFFF")
	for range 100 {
		v := values{Integers: []int64{int64(random.Uint64()) >> random.IntN(64)}, Number: math.Ldexp(random.NormFloat64(), random.IntN(600)-300)}
		for range random.IntN(20) {
			v.Text += string(letters[random.IntN(len(letters))])
		}
		inputs = append(inputs, encode(v))
	}
	eachGuest(t, func(g guest) {
		s := g.start(testguest.Setup{})
		for _, input := range inputs {
			var got, want values
			g.must(json.Unmarshal([]byte(input), &want))
			g.must(json.Unmarshal([]byte(s.OK("values", input)), &got))
			g.same(input, encode(got), encode(want))
		}
	})
}

func TestAGuestChoosesTheToolsOfEachStep(t *testing.T) {
	eachGuest(t, func(g guest) {
		s := g.start(testguest.Setup{})
		exposures := func() map[string]abi.Exposure {
			step, err := s.Turn.NextStep(context.Background())
			g.must(err)
			found := map[string]abi.Exposure{}
			for _, tool := range step.Plan().Tools() {
				if tool.Name.Namespace == "suite" {
					found[tool.Name.Name] = tool.Traits.Exposure
				}
			}
			return found
		}
		choose := func(word string) {
			s.OK("host", fmt.Sprintf(`{"op":"store_set","scope":"session","key":"zoë","data":"%x"}`, word))
		}
		const others = `{"host":"direct","snapshot":"direct","values":"direct","picture":"deferred"`
		g.sameJSON("at first", encode(exposures()), others+`,"repeat":"direct"}`)
		for _, word := range []string{"direct_model_only", "deferred", "deferred_model_only", "code_mode_only", "hidden", "direct"} {
			choose(word)
			g.sameJSON(word, encode(exposures()), others+`,"repeat":"`+word+`"}`)
		}
		choose("")
		g.sameJSON("left out", encode(exposures()), others+"}")
		choose("fail")
		g.sameJSON("after a failure", encode(exposures()), "{}")
		if events := encode(s.Events()); !strings.Contains(events, "asked to fail") {
			g.Errorf("no warning has the guest's error: %s", events)
		}
	})
}
