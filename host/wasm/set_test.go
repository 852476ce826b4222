package wasm_test

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

func nextStep(t *testing.T, agent *testguest.Agent) *host.Step {
	t.Helper()
	step, err := agent.Turn.NextStep(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return step
}

func listed(step *host.Step) string {
	var names []string
	for _, tool := range step.FlatTools() {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

func TestAChangeShowsFromTheNextStepAndStepsUnderWayKeepTheirModule(t *testing.T) {
	var set wasm.Set
	engine := testguest.NewEngine(t, wasm.Config{})
	agent := testguest.StartWith(t, &set, testguest.Setup{})
	empty := nextStep(t, agent)

	script := loadScript(t, engine)
	set.Put(mustBind(t, script, wasm.Binding{ID: "id"}))
	first := nextStep(t, agent)
	running := startCall(t, agent, "script__do", letters("L"))

	set.Put(mustBind(t, mustLoad(t, engine, wat(t, "cat")), wasm.Binding{ID: "id"}))
	script.Close()
	second := nextStep(t, agent)
	set.Remove("id")

	equal(t, strings.Join([]string{listed(empty), listed(first), listed(second), listed(nextStep(t, agent))}, "|"), "|script__do|command__run|")
	request := host.Request{Tool: registry.Name{Name: "script__do"}, Payload: abi.Payload{Text: letters("")}}
	during, _ := first.Call(t.Context(), request)
	equal(t, running().Status, registry.StatusAborted)
	after, _ := first.Call(t.Context(), request)
	equal(t, stockOf(t, during), stockOf(t, after))
}

func TestModulesCanBeReplacedAndClosedWhileCallsRun(t *testing.T) {
	var (
		set     wasm.Set
		callers sync.WaitGroup
	)
	engine := testguest.NewEngine(t, wasm.Config{})
	current := loadScript(t, engine)
	set.Put(mustBind(t, current, wasm.Binding{ID: "id"}))
	for range 4 {
		agent := testguest.StartWith(t, &set, testguest.Setup{})
		callers.Go(func() {
			for range 50 {
				if result := agent.Call("do", letters("be")); !result.Success {
					t.Error(result.Text())
				}
			}
		})
	}
	for i := range 50 {
		next := mustLoad(t, engine, stamp(t, wat(t, "script"), scriptManifest("ab"[i%2:][:1])))
		set.Put(mustBind(t, next, wasm.Binding{ID: "id"}))
		current.Close()
		current = next
		if err := next.Compile(t.Context()); err != nil {
			t.Error(err)
		}
	}
	callers.Wait()
}

func TestAFailedLoadIsExplainedAndKeepsTheOldVersion(t *testing.T) {
	var set wasm.Set
	set.Put(mustBind(t, loadScript(t, testguest.Engine()), wasm.Binding{ID: "script"}))
	set.Fail("script", errors.New("the update is cut short"))
	set.Fail("other", errors.New("the file is empty"))
	step := nextStep(t, testguest.StartWith(t, &set, testguest.Setup{}))
	equal(t, listed(step), "script__do")
	explanation := step.Plan().Explain("other.tool")[0]
	if explanation.Cause != registry.CauseLoadFailed || !strings.Contains(explanation.Reason, "the file is empty") {
		t.Errorf("got %+v", explanation)
	}
}

func TestWhatACallStoresCanChangeTheNextStepsTools(t *testing.T) {
	agent := probe(t, testguest.Setup{})
	agent.OK("store", op{Op: "set", In: "session", Path: "mode", Text: "few"}.json())
	step := nextStep(t, agent)
	equal(t, listed(step), "probe__store")
	equal(t, step.Plan().Explain("probe.shout")[0].Cause, registry.CauseExposure)
	equal(t, step.Plan().Explain("probe.act")[0].Cause, registry.CauseNotReturned)
}

func TestAGuestWhosePerStepAnswerFailsCostsOnlyItsOwnTools(t *testing.T) {
	for mode, want := range map[string]string{
		"trap":     "probe could not pick its tools: the guest trapped: unreachable, after it said: panic: no tools today",
		"stranger": `it offered "stranger", which is not in its manifest`,
		"write":    "works only during wasmhost_call",
	} {
		var set wasm.Set
		set.Put(mustBind(t, testguest.Load(t, probePath), wasm.Binding{ID: "probe"}))
		set.Put(mustBind(t, loadScript(t, testguest.Engine()), wasm.Binding{}))
		agent := testguest.StartWith(t, &set, testguest.Setup{})
		agent.OK("store", op{Op: "set", In: "session", Path: "mode", Text: mode}.json())
		step := nextStep(t, agent)
		equal(t, listed(step), "script__do")
		wantError(t, errors.Join(step.Plan().Problems()...), want)
		agent.OK("do", letters(""))
	}
}

func TestPlanningRunsNoGuestThatLacksAPerStepAnswer(t *testing.T) {
	manifest := scriptManifest("1")
	for i := range 999 {
		manifest.Tools = append(manifest.Tools, abi.Tool{Name: "tool" + strconv.Itoa(i)})
	}
	var compiled atomic.Int32
	module := mustLoad(t, countingEngine(t, "", &compiled), stamp(t, wat(t, "script"), manifest))
	agent := testguest.Start(t, module, testguest.Setup{})
	equal(t, len(nextStep(t, agent).Plan().Tools()), 1000)
	equal(t, compiled.Load(), 0)
}
