package host_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/registry"
)

func hook(event host.HookEvent, decide func(host.HookInput) host.HookDecision) host.Hook {
	return host.Hook{Event: event, Run: func(_ context.Context, input host.HookInput) (host.HookDecision, error) { return decide(input), nil }}
}

func (j *journal) hook(event host.HookEvent) host.Hook {
	return hook(event, func(in host.HookInput) (none host.HookDecision) {
		j.note("%s %s %s %s %s", in.Event, in.ToolName, in.ToolUseID, in.ToolInput, in.ToolResponse)
		return none
	})
}

func deciding(event host.HookEvent, decision host.HookDecision) host.Hook {
	return hook(event, func(host.HookInput) host.HookDecision { return decision })
}

func rewriting(input string) host.Hook {
	return deciding(host.PreToolUse, host.HookDecision{UpdatedInput: []byte(input)})
}

func TestEverythingAfterARewriteSeesTheRewrittenCall(t *testing.T) {
	var j journal
	run := registry.Func("run", "", func(_ context.Context, _ *registry.Call, in countInput) (int, error) {
		j.note("execute %s", in.Text)
		return 1, nil
	}).In("ns", "")
	step := firstStep(t, tools(run).Observers(&j), host.Config{Hooks: []host.Hook{
		j.hook(host.PostToolUse), j.hook(host.PreToolUse), rewriting(`{"text":"new"}`), j.hook(host.PreToolUse)}})
	dispatch(t, step, functionCall("1", "ns.run", `{"wrong":1}`))
	same(t, j.lines, []string{
		`PreToolUse ns__run 1 {"wrong":1} `,
		`PreToolUse ns__run 1 {"text":"new"} `,
		`start ns.run`,
		`execute new`,
		`PostToolUse ns__run 1 {"text":"new"} 1`,
		`finish ns.run completed success=true ran=true`,
	})
	same(t, j.starts[0].Payload.Text, `{"text":"new"}`)

	step = firstStep(t, tools(run), host.Config{Hooks: []host.Hook{rewriting(`{"text":1}`)}})
	says(t, dispatch(t, step, functionCall("1", "ns.run", `{"text":"fine"}`))[0].Text(), `"text" must be a string`)
}

func TestHooksSeeFunctionPayloadsAndOnlySuccessfulOutputs(t *testing.T) {
	var j journal
	step := firstStep(t, tools(customTool("patch"), tool("far", echo).With(deferred), tool("errs", giving(registry.Output{}, errors.New("no"))),
		tool("fails", giving(registry.Output{Failed: true}, nil))), host.Config{Facts: canSearch, Hooks: []host.Hook{j.hook(host.PreToolUse), j.hook(host.PostToolUse)}})
	outputs := dispatch(t, step, customCall("1", "patch", "x"), searchCall("2", fields{"query": "far"}), functionCall("3", "errs", ""),
		functionCall("4", "fails", ""), functionCall("5", "far", `{"a":1,"a":2}`))
	same(t, j.lines, []string{"PreToolUse errs 3 {} ", "PreToolUse fails 4 {} "})
	says(t, outputs[4].Text(), `the key "a" appears twice`)
}

func TestAHookCanAskForCustomPayloads(t *testing.T) {
	var j journal
	hooks := []host.Hook{j.hook(host.PreToolUse), rewriting(`{"input":"new"}`), j.hook(host.PostToolUse)}
	for i := range hooks {
		hooks[i].Custom, hooks[i].Matcher = true, regexp.MustCompile(`^editor\.patch$`)
	}
	outputs := dispatch(t, firstStep(t, tools(customTool("editor.patch"), customTool("other")), host.Config{Hooks: hooks}),
		customCall("1", "editor.patch", "a\n"), customCall("2", "other", "b"))
	same(t, j.lines, []string{`PreToolUse editor__patch 1 {"input":"a\n"} `, `PostToolUse editor__patch 1 {"input":"new"} "custom:new"`})
	same(t, outputs[1].Text(), "custom:b")
}

func TestAMatcherCoversAToolWhoseFlatNameWasAltered(t *testing.T) {
	long := strings.Repeat("x", 64)
	hooks, err := host.ParseHooks([]byte(`{"PreToolUse":[{"matcher":"editor__patch|editor__`+long+`","command":"exit 2"}]}`), t.TempDir())
	must(t, err)
	step := firstStep(t, tools(tool("editor__patch", echo), tool("editor.patch", echo), tool("editor."+long, echo), tool("editor.read", echo)), host.Config{Hooks: hooks})
	for name, status := range map[string]registry.Status{"editor.patch": "blocked", "editor." + long: "blocked", "editor.read": "completed"} {
		same(t, callAs(t, step, registry.CallerModel, name).Status, status)
	}
}

func TestAFunctionHookThatFailsBlocksBeforeACallAndWarnsAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hang := make(chan struct{})
		defer close(hang)
		for want, run := range map[string]func() error{
			"policy is down":       func() error { return errors.New("policy is down") },
			"panic: oops":          func() error { panic("oops") },
			"timed out after 1m0s": func() error { <-hang; return nil },
		} {
			for event, status := range map[host.HookEvent]registry.Status{host.PreToolUse: "blocked", host.PostToolUse: "completed"} {
				var j journal
				result := callAs(t, firstStep(t, tools(tool("echo", echo)), host.Config{Events: j.sink, Hooks: []host.Hook{{Event: event,
					Run: func(context.Context, host.HookInput) (host.HookDecision, error) { return host.HookDecision{}, run() }}}}), registry.CallerModel, "echo")
				same(t, result.Status, status)
				same(t, result.Ran, event == host.PostToolUse)
				says(t, fmt.Sprint(j.warnings()), string(event), want)
			}
		}
	})
}

func TestAPostUseHookCanWithholdAnOutput(t *testing.T) {
	result := callAs(t, firstStep(t, tools(tool("leak", giving(registry.Text("hunter2"), nil))), host.Config{
		Hooks: []host.Hook{deciding(host.PostToolUse, host.HookDecision{Block: true, Reason: "a password"})}}), registry.CallerModel, "leak")
	same(t, result.Output.Text(), "the call ran, but a hook withheld its output: a password")
	same(t, []bool{result.Status == registry.StatusBlocked, result.Ran, result.Success}, []bool{true, true, false})
}

func blocking(pattern string) host.Hook {
	blocks := deciding(host.PreToolUse, host.HookDecision{Block: true})
	blocks.Matcher = regexp.MustCompile(pattern)
	return blocks
}

type meddler struct{}

func (meddler) CallStarted(_ context.Context, call registry.CallInfo) {
	call.Payload.Text = "changed"
	panic(call.Payload.Text)
}

func (meddler) CallFinished(context.Context, registry.CallInfo, registry.Outcome) { panic("again") }

func TestObserversSeeEveryCallOfEverySourceFinishOnce(t *testing.T) {
	var j journal
	var turn *host.Turn
	builder := tools(tool("extension", echo), tool("sad", giving(registry.Output{Failed: true}, nil)), tool("errs", giving(registry.Output{}, errors.New("no"))),
		tool("barred", echo), tool("stops", func(context.Context, *registry.Call) (none registry.Output, _ error) { turn.End(); return none, nil }),
	).CoreTools(tool("core", echo)).MCPTools(tool("mcp", echo)).Observers(meddler{}, &j)
	turn = open(t, builder, host.Config{ID: "s", Hooks: []host.Hook{blocking("barred")}, Dynamic: []host.DynamicTool{{Tool: abi.Tool{Name: "dynamic"}}},
		Events: func(event registry.Event) {
			if event.Type == registry.EventDynamicCall {
				must(t, turn.Session().Answer(event.CallID, registry.Text("ok")))
			}
		}}).StartTurn(host.TurnConfig{ID: "t"})
	step := next(t, turn)
	for _, name := range []string{"core", "mcp", "extension", "dynamic", "sad", "errs", "absent", "barred", "stops"} {
		dispatch(t, step, functionCall(name, name, "{}"))
	}
	same(t, j.finishes(), []string{
		"finish core completed success=true ran=true",
		"finish mcp completed success=true ran=true",
		"finish extension completed success=true ran=true",
		"finish dynamic completed success=true ran=true",
		"finish sad completed success=false ran=true",
		"finish errs failed success=false ran=true",
		"finish absent failed success=false ran=false",
		"finish barred blocked success=false ran=false",
		"finish stops aborted success=false ran=true",
	})
	start := j.starts[0]
	same(t, []int{len(j.starts), start.History.Len()}, []int{7, 1})
	same(t, start, registry.CallInfo{SessionID: "s", Owner: "core", TurnID: "t", CallID: "core", Tool: nameOf("core"), History: start.History, Stores: step.Stores(),
		Payload: abi.Payload{Kind: abi.KindFunction, Text: "{}"}, Source: abi.Source{Kind: abi.SourceDirect}})
}

func TestControlToolsAreKnownByNameAlone(t *testing.T) {
	control := []string{"get_goal", "create_goal", "update_goal",
		"notes.list_files_by_prefix", "notes.read_file", "notes.search_contents", "notes.append_to_file", "notes.write_file",
		"history.list_windows", "history.list_items", "history.read_item", "history.search_contents"}
	all := append([]string{"read_file", "other.get_goal", "history.write_file"}, control...)
	var list registry.List
	for _, name := range all {
		list = append(list, tool(name, echo))
	}
	for _, builder := range []*registry.Builder{tools(list), tools().MCPTools(list)} {
		var recorded []string
		step := firstStep(t, builder, host.Config{Hooks: []host.Hook{blocking("update_goal")}, Analytics: func(event host.AnalyticsEvent) {
			recorded = append(recorded, event.Tool.String())
			same(t, event.Type, host.AnalyticsControlTool)
			same(t, event.Status == registry.StatusBlocked, event.Tool.Name == "update_goal")
		}})
		for _, name := range all {
			callAs(t, step, registry.CallerModel, name)
		}
		same(t, recorded, control)
	}
}
