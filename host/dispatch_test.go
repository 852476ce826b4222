package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/openai/openai-go/v3/responses"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/registry"
)

func decoded[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	must(t, json.Unmarshal(text, &value))
	return value
}

func TestEachKindOfCallGetsItsKindOfOutput(t *testing.T) {
	picture := registry.Output{Content: []abi.Part{{Type: abi.PartText, Text: "a dot"}, {Type: abi.PartImage, MediaType: "image/png", Data: []byte("PNG")}}}
	step := firstStep(t, tools(tool("echo", echo), tool("draw", giving(picture, nil)), customTool("editor.patch"), tool("cal.book", echo).With(deferred)),
		host.Config{Facts: canSearch})
	outputs := dispatch(t, step, functionCall("1", "echo", `{"a":"<é>"}`), functionCall("2", "draw", ""), customCall("3", "editor.patch", "x\n"),
		searchCall("4", fields{"query": "book"}), functionCall("5", "absent", "{}"))

	text := decoded[responses.ResponseInputItemFunctionCallOutput](t, outputs[0].Item)
	same(t, []string{string(text.Type), text.CallID, text.Output.OfString}, []string{"function_call_output", "1", `{"a":"<é>"}`})
	parts := decoded[responses.ResponseInputItemFunctionCallOutput](t, outputs[1].Item).Output.AsResponseFunctionCallOutputItemArray()
	same(t, []string{parts[0].Type, parts[0].Text, parts[1].Type, parts[1].ImageURL}, []string{"input_text", "a dot", "input_image", "data:image/png;base64,UE5H"})
	custom := decoded[responses.ResponseCustomToolCallOutput](t, outputs[2].Item)
	same(t, []string{string(custom.Type), custom.CallID, custom.Output.OfString}, []string{"custom_tool_call_output", "3", "custom:x\n"})
	found := decoded[responses.ResponseToolSearchOutputItem](t, outputs[3].Item)
	member := found.Tools[0].AsNamespace().Tools[0]
	same(t, fmt.Sprintln(found.Type, found.CallID, found.Execution, found.Status, member.Name, member.DeferLoading), "tool_search_output 4 client completed book true\n")

	same(t, []bool{outputs[0].Success, outputs[4].Success}, []bool{true, false})
	serialized, err := json.Marshal(outputs[4])
	must(t, err)
	same(t, string(serialized), `{"type":"function_call_output","call_id":"5","output":"unknown tool \"absent\""}`)
}

func TestOtherItemsPassIntoTheHistoryUntouched(t *testing.T) {
	items := []json.RawMessage{
		[]byte(`{ "type":"reasoning", "novel":[12345678901234567890123, "\u00e9"] }`),
		[]byte(`{"role":"user","content":"hi"}`),
		[]byte(`{"type":"tool_search_call","execution":"server","call_id":null,"arguments":{}}`),
		[]byte(`{"type":"function_call","novel":1,"call_id":"1","name":"echo","namespace":null,"arguments":"{}"}`),
	}
	step := firstStep(t, tools(tool("echo", echo)), host.Config{})
	outputs := dispatch(t, step, items...)
	history := step.Turn().Session().History()
	same(t, []int{len(outputs), history.Len()}, []int{1, 5})
	for i, item := range append(items, outputs[0].Item) {
		same(t, history.At(i), string(item))
	}
}

func TestAMalformedItemIsReportedAndTheOthersRun(t *testing.T) {
	for text, want := range map[string]string{
		``:                                    "not a JSON object",
		`[1]`:                                 "not a JSON object",
		`{"type":"function_call"`:             "not valid JSON",
		`{} {}`:                               "something follows",
		`{"type":"a","type":"function_call"}`: `"type" twice`,
		`{"type":"function_call","name":"x"}`: `no "call_id"`,
		`{"a":` + strings.Repeat("[", 1e6):    "not valid JSON",
	} {
		step := firstStep(t, tools(tool("echo", echo)), host.Config{})
		outputs, err := step.Dispatch(t.Context(), functionCall("1", "echo", "{}"), []byte(text))
		if !errors.Is(err, host.ErrMalformedItem) || registry.IsFatal(err) || len(outputs) != 1 || !outputs[0].Success || len(err.Error()) > 400 {
			t.Fatalf("%.40s: got %v, %.500v", text, outputs, err)
		}
		says(t, err.Error(), "number 2", want)
		same(t, step.Turn().Session().History().Len(), 2)
	}
}

func TestEveryBadCallGetsOneOutputAndOneFinish(t *testing.T) {
	var j journal
	step := firstStep(t, tools(count, tool("echo", echo),
		tool("panics", func(context.Context, *registry.Call) (registry.Output, error) { panic("oops") }),
		tool("exits", func(context.Context, *registry.Call) (none registry.Output, _ error) {
			runtime.Goexit()
			return none, nil
		}),
		tool("garbles", giving(registry.Output{Value: []byte("{")}, nil)),
		tool("films", giving(registry.Output{Content: []abi.Part{{Type: "video"}}}, nil)),
	).Observers(&j), host.Config{Events: j.sink})
	cases := []struct {
		item json.RawMessage
		want string
	}{
		{functionCall("1", "words.cuont", "{}"), `did you mean "words.count"?`},
		{functionCall("2", "words__cuont", "{}"), `did you mean "words__count"?`},
		{functionCall("3", "echo", `{"a":`), "not JSON"},
		{functionCall("4", "echo", `[]`), "must be a JSON object, not an array"},
		{item(fields{"type": "function_call", "call_id": "5", "name": "echo", "arguments": fields{}}), `"arguments" is missing or is not a string`},
		{functionCall("6", "panics", "{}"), "panics failed: panic: oops"},
		{functionCall("7", "exits", "{}"), "exited without a result"},
		{functionCall("8", "garbles", "{}"), "its value is not JSON"},
		{functionCall("9", "films", "{}"), `the type "video"`},
		{functionCall("9", "echo", "{}"), `the call id "9" was used before`},
	}
	for i, c := range cases {
		outputs := dispatch(t, step, c.item)
		same(t, []int{len(outputs), len(j.finishes())}, []int{1, i + 1})
		same(t, outputs[0].Status, registry.StatusFailed)
		says(t, outputs[0].Text(), c.want)
	}
	same(t, j.warnings(), []string{"panics: panic: oops"})
	same(t, callAs(t, step, registry.CallerModel, "echo").Success, true)
}

func TestAPayloadOfTheWrongKindEndsTheTurn(t *testing.T) {
	builder := tools(tool("echo", echo), tool("editor.read", echo), customTool("editor.patch"), customTool("patch"))
	outputs := dispatch(t, firstStep(t, builder, host.Config{}), customCall("1", "patch", "a"), customCall("2", "editor.patch", "b"),
		functionCall("3", "patch", `{"input":"c"}`), functionCall("4", "patch", `{}`), customCall("5", "absent", ""), searchCall("6", fields{"query": "x"}))
	for i, want := range []string{"custom:a", "custom:b", "custom:c", `"input" is required`, "unknown tool", "unknown tool"} {
		says(t, outputs[i].Text(), want)
	}
	says(t, string(outputs[5].Item), `"tools":[]`)

	for _, name := range []string{"echo", "editor.read"} {
		step := firstStep(t, builder, host.Config{})
		outputs, err := step.Dispatch(t.Context(), functionCall("1", "echo", "{}"), customCall("2", name, "text"), functionCall("3", "echo", "{}"))
		same(t, registry.IsFatal(err), true)
		same(t, []registry.Status{outputs[0].Status, outputs[1].Status, outputs[2].Status}, []registry.Status{"completed", "failed", "aborted"})
		same(t, outputs[1].Ran, false)
		_, err = step.Turn().NextStep(t.Context())
		says(t, fmt.Sprint(err), "called with a custom payload")
	}
	_, err := firstStep(t, builder, host.Config{}).Call(t.Context(), host.Request{Tool: nameOf("echo"), Payload: abi.Payload{Kind: abi.KindSearch}})
	same(t, registry.IsFatal(err), true)
}

func TestArgumentsAreCheckedBeforeTheExecutorRuns(t *testing.T) {
	output := dispatch(t, firstStep(t, tools(count), host.Config{}), functionCall("1", "words.count", `{"text":7}`))[0]
	same(t, output.Text(), `wrong arguments for words.count: "text" must be a string, not an integer`)
	same(t, output.Ran, false)
}

func TestTheExecutorGetsASnapshotAndNoSession(t *testing.T) {
	var call *registry.Call
	policy := abi.Truncation{Unit: abi.UnitTokens, Limit: 9}
	session := open(t, tools(tool("a.keep", keeping(&call)), tool("pry", func(ctx context.Context, call *registry.Call) (registry.Output, error) {
		call.Environments[0].Context.Entries[0].Path = "/"
		return registry.Text(fmt.Sprint(host.StepOf(ctx) == nil)), nil
	})), host.Config{Workspace: t.TempDir()})
	step := next(t, session.StartTurn(host.TurnConfig{ID: "t", Model: "m", Truncation: policy}))
	same(t, dispatch(t, step, functionCall("0", "pry", ""), functionCall("c", "a.keep", `{"x": 1}`))[0].Text(), "true")

	same(t, call.Environments[0].Context.Entries[0].Path, call.Environments[0].Dir)
	same(t, []bool{call.History.Len() == 2, call.Emitter != nil, call.Stores == step.Stores()}, []bool{true, true, true})
	call.History, call.Emitter, call.Environments, call.Stores = nil, nil, nil, registry.Stores{}
	same(t, *call, registry.Call{TurnID: "t", CallID: "c", Tool: nameOf("a.keep"), Model: "m", TurnMetadata: `{"model":"m","turn_id":"t"}`,
		Truncation: policy, Source: abi.Source{Kind: abi.SourceDirect}, Payload: abi.Payload{Kind: abi.KindFunction, Text: `{"x": 1}`}})
}

func TestTheHistoryOfACallIsFrozen(t *testing.T) {
	var call *registry.Call
	step := firstStep(t, tools(tool("keep", keeping(&call))), host.Config{})
	written := functionCall("1", "keep", "{}")
	want := string(written)
	clear(dispatch(t, step, written)[0].Item)
	clear(written)
	must(t, step.Turn().Session().Append([]byte(`{"role":"user"}`)))

	same(t, call.History.Len(), 1)
	same(t, call.History.At(0), want)
	says(t, step.Turn().Session().History().At(1), `"output":"ok"`)
}

func TestTurnMetadataIsASCIIOrAbsent(t *testing.T) {
	var call *registry.Call
	session := open(t, tools(tool("keep", keeping(&call))), host.Config{})
	config := host.TurnConfig{ID: "t", Model: "modèle😀", ReasoningEffort: "high", Metadata: fields{"model": "other", "note": "a\n\x7f"}}
	callAs(t, next(t, session.StartTurn(config)), registry.CallerModel, "keep")
	same(t, call.TurnMetadata, `{"model":"mod\u00e8le\ud83d\ude00","note":"a\n\u007f","reasoning_effort":"high","turn_id":"t"}`)

	config.Metadata = fields{"no JSON": make(chan int)}
	same(t, callAs(t, next(t, session.StartTurn(config)), registry.CallerModel, "keep").Success, true)
	same(t, call.TurnMetadata, "")
}

func TestTheSourceAndBudgetAreThoseOfTheCaller(t *testing.T) {
	var call *registry.Call
	session := open(t, tools(tool("keep", keeping(&call))), host.Config{})
	for tokens, want := range map[int]int{3: 16, 10_000: 48_000, 1_000_000: 100_000} {
		step := next(t, session.StartTurn(host.TurnConfig{Truncation: abi.Truncation{Unit: abi.UnitTokens, Limit: tokens}}))
		callAs(t, step, registry.CallerEmbedder, "keep")
		same(t, call.Source, abi.Source{Kind: abi.SourceDirect})
		same(t, call.Budget(100_000), want)

		_, err := step.Call(t.Context(), host.Request{Tool: nameOf("keep"), Caller: registry.CallerCodeMode, CellID: "cell", NestedCallID: "7"})
		must(t, err)
		same(t, call.Source, abi.Source{Kind: abi.SourceCodeMode, CellID: "cell", NestedCallID: "7"})
		same(t, call.Budget(100_000), 100_000)
	}
}

func TestOnlyTheModelsTextIsCut(t *testing.T) {
	long := "start" + strings.Repeat("é", 50) + "the end"
	image := abi.Part{Type: abi.PartImage, MediaType: "image/png"}
	text := func(s string) abi.Part { return abi.Part{Type: abi.PartText, Text: s} }
	var hooked json.RawMessage
	session := open(t, tools(tool("long", giving(registry.Text(long), nil)), tool("fits", giving(registry.Text(long[:15]+"!"), nil)),
		tool("parts", giving(registry.Output{Content: []abi.Part{text("0123456789"), text("gone"), image, text("abcdefghij")}}, nil)),
	), host.Config{Hooks: []host.Hook{{Event: host.PostToolUse, Run: func(_ context.Context, in host.HookInput) (none host.HookDecision, _ error) {
		hooked = in.ToolResponse
		return none, nil
	}}}})
	step := next(t, session.StartTurn(host.TurnConfig{Truncation: abi.Truncation{Unit: abi.UnitTokens, Limit: 3}}))

	output := dispatch(t, step, functionCall("1", "long", "{}"))[0]
	says(t, string(output.Item), `"starté…[98 bytes cut]…the end"`)
	same(t, utf8.Valid(output.Item), true)
	same(t, output.Output.Text(), long)
	same(t, decoded[string](t, hooked), long)
	same(t, callAs(t, step, registry.CallerCodeMode, "long").Text(), long)
	same(t, callAs(t, step, registry.CallerModel, "fits").Text(), long[:15]+"!")
	same(t, callAs(t, step, registry.CallerModel, "parts").Content, []abi.Part{text("01234567…[8 bytes cut]…"), image, text("cdefghij")})
}

func TestOneOutputServesTheModelTheHookAndTheScript(t *testing.T) {
	for _, c := range []struct {
		output       registry.Output
		model, value string
	}{
		{registry.Output{Value: []byte(`{"n":12345678901234567890}`)}, `{"n":12345678901234567890}`, `{"n":12345678901234567890}`},
		{registry.Output{Value: []byte(`"a\nb"`)}, "a\nb", `"a\nb"`},
		{registry.Text("plain"), "plain", `"plain"`},
		{registry.Output{Content: registry.Text("3 files").Content, Value: []byte("3")}, "3 files", "3"},
		{registry.Output{}, "", `""`},
	} {
		var hooked string
		step := firstStep(t, registry.NewBuilder().MCPTools(tool("t", giving(c.output, nil))), host.Config{Hooks: []host.Hook{{Event: host.PostToolUse,
			Run: func(_ context.Context, in host.HookInput) (none host.HookDecision, _ error) {
				hooked = string(in.ToolResponse)
				return none, nil
			}}}})
		same(t, decoded[fields](t, dispatch(t, step, functionCall("1", "t", "{}"))[0].Item)["output"], any(c.model))
		same(t, hooked, c.value)
		same(t, string(callAs(t, step, registry.CallerCodeMode, "t").Output.JSON()), c.value)
	}
}

func TestAnExecutorsErrorIsAMessageUnlessItIsFatal(t *testing.T) {
	cause := errors.New("no such file")
	step := firstStep(t, tools(tool("soft", giving(registry.Output{}, cause)), tool("hard", giving(registry.Output{}, registry.Fatal(cause)))), host.Config{})
	same(t, dispatch(t, step, functionCall("1", "soft", "{}"))[0].Text(), "no such file")
	outputs, err := step.Dispatch(t.Context(), functionCall("2", "hard", "{}"))
	same(t, []bool{errors.Is(err, cause), registry.IsFatal(err), len(outputs) == 1}, []bool{true, true, true})
	same(t, callAs(t, next(t, step.Turn().Session().StartTurn(host.TurnConfig{})), registry.CallerModel, "soft").Ran, true)
}

func TestDispatchReportsANestedCallThatEndedTheTurn(t *testing.T) {
	cause := errors.New("the disk is gone")
	exec := tool("exec", func(ctx context.Context, _ *registry.Call) (registry.Output, error) {
		result, err := host.StepOf(ctx).Call(ctx, host.Request{Tool: nameOf("hard"), Caller: registry.CallerCodeMode})
		return result.Output, err
	})
	step := firstStep(t, tools(tool("hard", giving(registry.Output{}, registry.Fatal(cause)))).CoreTools(exec), host.Config{})
	outputs, err := step.Dispatch(t.Context(), functionCall("1", "exec", "{}"))
	same(t, outputs[0].Status, registry.StatusAborted)
	same(t, []bool{errors.Is(err, cause), registry.IsFatal(err)}, []bool{true, true})
}

// sleeper takes as many seconds as its call id says, and tells when it began.
func sleeper(start time.Time) behaviour {
	return func(_ context.Context, call *registry.Call) (registry.Output, error) {
		began := time.Since(start)
		seconds, _ := strconv.Atoi(call.CallID)
		time.Sleep(time.Duration(seconds) * time.Second)
		return registry.Text(began.String()), nil
	}
}

func TestParallelToolsRunTogetherAndOthersAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := sleeper(time.Now())
		step := firstStep(t, tools(tool("shares", run).With(parallel), tool("alone", run)), host.Config{})
		var began []string
		for _, output := range dispatch(t, step, functionCall("9", "shares", ""), functionCall("1", "shares", ""),
			functionCall("2", "alone", ""), functionCall("3", "alone", ""), functionCall("5", "shares", ""), functionCall("4", "shares", "")) {
			began = append(began, output.CallID+"@"+output.Text())
		}
		same(t, began, []string{"9@0s", "1@0s", "2@9s", "3@11s", "5@14s", "4@14s"})
	})
}

func TestAToolRunsAloneInItsSessionButNotAcrossSessions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		shared := tools(tool("alone", sleeper(start))).Build()
		var calls sync.WaitGroup
		for range 4 {
			session := host.NewSession(shared, host.Config{})
			for _, id := range []string{"2", "3"} {
				step := next(t, session.StartTurn(host.TurnConfig{}))
				calls.Go(func() { dispatch(t, step, functionCall(id, "alone", "")) })
			}
		}
		calls.Wait()
		same(t, time.Since(start), 5*time.Second)
	})
}

func TestCancellingAnswersEveryCallAndFreesTheSession(t *testing.T) {
	for how, stop := range map[string]func(*host.Turn, context.CancelFunc){
		"the turn":    func(turn *host.Turn, _ context.CancelFunc) { turn.End() },
		"the context": func(_ *host.Turn, cancel context.CancelFunc) { cancel() },
		"the session": func(turn *host.Turn, _ context.CancelFunc) { turn.Session().Close() },
	} {
		synctest.Test(t, func(t *testing.T) {
			var j journal
			deaf := make(chan struct{})
			defer close(deaf)
			step := firstStep(t, tools(tool("echo", echo),
				tool("heeds", func(ctx context.Context, _ *registry.Call) (none registry.Output, _ error) {
					<-ctx.Done()
					return none, nil
				}).
					With(registry.Traits{Parallel: true, StopsOnCancel: true}),
				tool("deaf", func(context.Context, *registry.Call) (none registry.Output, _ error) { <-deaf; return none, nil }).With(parallel),
			).Observers(&j), host.Config{})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			time.AfterFunc(time.Second, func() { stop(step.Turn(), cancel) })

			outputs, err := step.Dispatch(ctx, functionCall("1", "heeds", ""), functionCall("2", "deaf", ""), functionCall("3", "echo", ""))
			must(t, err)
			for i, output := range outputs {
				same(t, output.Status, registry.StatusAborted)
				same(t, output.Ran, i < 2)
				says(t, string(output.Item), "aborted")
			}
			same(t, []int{len(outputs), len(j.finishes()), step.Turn().Session().History().Len()}, []int{3, 3, 6})
			again, err := step.Turn().Session().StartTurn(host.TurnConfig{}).NextStep(t.Context())
			if how == "the session" {
				same(t, err, host.ErrEnded)
			} else {
				same(t, callAs(t, again, registry.CallerModel, "echo").Success, true)
			}
		})
	}
}

func TestACallerReachesOnlyWhatIsExposedToIt(t *testing.T) {
	for exposure, want := range map[abi.Exposure][2]bool{
		abi.ExposureDirect: {true, true}, abi.ExposureDirectModelOnly: {true, false},
		abi.ExposureDeferred: {true, true}, abi.ExposureDeferredModelOnly: {true, false},
		abi.ExposureCodeModeOnly: {false, true}, abi.ExposureHidden: {false, false},
	} {
		step := firstStep(t, tools(tool("ns.secret", echo).With(registry.Traits{Exposure: exposure})), host.Config{Facts: canSearch})
		outputs := dispatch(t, step, functionCall("1", "ns.secret", ""), functionCall("2", "ns__secret", ""), functionCall("3", "ns.secrets", ""))
		same(t, [2]bool{outputs[0].Success, callAs(t, step, registry.CallerCodeMode, "ns.secret").Success}, want)
		same(t, outputs[1].Success, want[0])
		same(t, strings.Contains(outputs[2].Text(), "did you mean"), want[0])
		same(t, callAs(t, step, registry.CallerEmbedder, "ns.secret").Success, true)
	}
}

func TestAGatedToolDoesNotExistForAnyCaller(t *testing.T) {
	session := open(t, tools(tool("beta", echo).With(deferred), tool("other", echo).With(deferred)).
		Gates(registry.Gate{Tool: nameOf("beta"), Holds: func(f registry.Facts) bool { return f.Features["beta"] }}), host.Config{})
	for _, on := range []bool{false, true} {
		facts := canSearch
		facts.Features = map[string]bool{"beta": on}
		step := next(t, session.StartTurn(host.TurnConfig{Facts: &facts}))
		same(t, strings.Contains(dispatch(t, step, searchCall(fmt.Sprint(on), fields{"query": "beta"}))[0].Text(), "beta"), on)
		for _, caller := range []registry.Caller{registry.CallerModel, registry.CallerCodeMode, registry.CallerEmbedder} {
			same(t, callAs(t, step, caller, "beta").Success, on)
		}
	}
}

func TestEveryKindOfToolCanBeCalledByItsFlatName(t *testing.T) {
	long := strings.Repeat("é/", 40) + ".echo"
	step := firstStep(t, tools(tool(long, echo), customTool("editor.patch"), tool("cal.book", echo).With(deferred)), host.Config{Facts: canSearch})
	names := listed(step)
	same(t, len(names), 3)
	outputs := dispatch(t, step, host.FunctionCall("1", names[0], `{"query":"book"}`), host.FunctionCall("2", names[1], `{}`),
		host.FunctionCall("3", names[2], `{"input":"text"}`), host.FunctionCall("4", "cal__book", ""))
	for i, want := range []string{`{"tools":[{"name":"cal__book","description":"A tool.","parameters":{`, "{}", "custom:text", "{}"} {
		says(t, outputs[i].Text(), want)
		says(t, string(outputs[i].Item), "function_call_output")
	}
	same(t, listed(step), names)
	same(t, listed(next(t, step.Turn())), append(names, "cal__book"))
}

func TestSearchReturnsEightToolsUnlessToldOtherwise(t *testing.T) {
	var many registry.List
	for i := range 20 {
		many = append(many, tool(fmt.Sprint("file_", i), echo).With(deferred))
	}
	outputs := dispatch(t, firstStep(t, tools(many), host.Config{Facts: canSearch}), searchCall("1", fields{"query": "files"}),
		searchCall("2", fields{"query": "file", "limit": 2}), searchCall("3", fields{"query": "file", "limit": 1e30}),
		searchCall("4", fields{"query": "file", "limit": 0}), searchCall("5", fields{"query": " "}))
	for i, want := range []int{8, 2, 20, 0, 0} {
		same(t, len(decoded[responses.ResponseToolSearchOutputItem](t, outputs[i].Item).Tools), want)
	}
	says(t, outputs[3].Text(), `"limit" must be at least 1`)
	says(t, outputs[4].Text(), `"query" is empty`)
}

func TestNestedCallsTakeTheWholePipelineWithoutDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		var hooked atomic.Int32
		start := time.Now()
		exec := tool("exec", func(ctx context.Context, _ *registry.Call) (none registry.Output, _ error) {
			var nested sync.WaitGroup
			for _, name := range []string{"shares", "shares", "shares"} {
				nested.Go(func() {
					_, _ = host.StepOf(ctx).Call(ctx, host.Request{CallID: "1", Tool: nameOf(name), Caller: registry.CallerCodeMode, CellID: "cell"})
				})
			}
			nested.Wait()
			result, err := host.StepOf(ctx).Call(ctx, host.Request{Tool: nameOf("pry"), Caller: registry.CallerCodeMode})
			return result.Output, err
		})
		// This one waits for a call that has another context, as for a script's.
		wait := tool("wait", func(ctx context.Context, _ *registry.Call) (registry.Output, error) {
			return callAs(t, host.StepOf(ctx), registry.CallerCodeMode, "pry").Output, nil
		}).With(registry.Traits{Waits: true})
		pry := tool("pry", func(ctx context.Context, _ *registry.Call) (registry.Output, error) {
			return registry.Text(fmt.Sprint("has a step: ", host.StepOf(ctx) != nil)), nil
		})
		step := firstStep(t, tools(tool("shares", sleeper(start)).With(parallel), pry).CoreTools(exec, wait).Observers(&j), host.Config{
			Hooks: []host.Hook{{Event: host.PreToolUse, Run: func(context.Context, host.HookInput) (none host.HookDecision, _ error) {
				hooked.Add(1)
				return none, nil
			}}}})
		for _, output := range dispatch(t, step, functionCall("a", "exec", ""), functionCall("b", "wait", "")) {
			same(t, output.Text(), "has a step: false")
		}
		same(t, time.Since(start), time.Second)
		same(t, []int{int(hooked.Load()), len(j.finishes()), step.Turn().Session().History().Len()}, []int{7, 7, 4})
		same(t, j.starts[1].Source.CellID, "cell")
	})
}
