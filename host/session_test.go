package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/registry"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

func has(t *testing.T, store registry.Store) bool {
	entry, err := store.Get(t.Context(), "me", "key")
	must(t, err)
	return entry.Found
}

func set(t *testing.T, stores ...registry.Store) {
	for _, store := range stores {
		_, err := store.Write(t.Context(), "me", registry.Change{Key: "key"})
		must(t, err)
	}
}

func TestEachStoreLastsAsLongAsItsName(t *testing.T) {
	threads := map[string]registry.Store{"a": registry.NewMemoryStore(), "b": registry.NewMemoryStore()}
	config := host.Config{ID: "a", ThreadStore: func(id string) registry.Store { return threads[id] }}
	kept := func(step *host.Step) [4]bool {
		s := step.Stores()
		return [4]bool{has(t, s.Thread), has(t, s.Session), has(t, s.Turn), has(t, s.Step)}
	}
	step := firstStep(t, tools(tool("write", func(_ context.Context, call *registry.Call) (none registry.Output, _ error) {
		set(t, call.Stores.Thread, call.Stores.Session, call.Stores.Turn, call.Stores.Step)
		return none, nil
	})), config)
	callAs(t, step, registry.CallerModel, "write")

	same(t, kept(step), [4]bool{true, true, true, true})
	same(t, kept(next(t, step.Turn())), [4]bool{true, true, true, false})
	same(t, kept(next(t, step.Turn().Session().StartTurn(host.TurnConfig{}))), [4]bool{true, true, false, false})
	same(t, kept(firstStep(t, tools(), config)), [4]bool{true, false, false, false})
	config.ID = "b"
	same(t, kept(firstStep(t, tools(), config)), [4]bool{})
}

func TestAnEarlierHistoryRunsNothing(t *testing.T) {
	var j journal
	earlier := functionCall("1", "echo", "{}")
	step := firstStep(t, tools(tool("echo", echo)).Observers(&j), host.Config{ID: "old", History: []json.RawMessage{earlier}})
	same(t, len(j.lines), 0)
	same(t, step.Turn().Session().ID(), "old")
	same(t, step.Turn().Session().History().At(0), string(earlier))
	says(t, dispatch(t, step, earlier)[0].Text(), "used before")
}

func TestAFaultyConfigurationFailsEveryStep(t *testing.T) {
	dir := t.TempDir()
	for want, config := range map[string]host.Config{
		"history: malformed item (number 2)": {History: []json.RawMessage{[]byte("{}"), []byte("[]")}},
		"hook 1 needs":                       {Hooks: []host.Hook{{Event: "preToolUse"}}},
		"sandbox context":                    {Workspace: dir, Context: &sandboxfs.Context{DenyGlobs: []string{"["}}},
		"two environments":                   {Environments: []registry.Environment{{ID: "a", Dir: dir}, {ID: "a", Dir: dir}}},
	} {
		_, err := open(t, tools(), config).StartTurn(host.TurnConfig{}).NextStep(t.Context())
		says(t, fmt.Sprint(err), want)
	}
}

func TestACallCanChangeTheToolsOfTheNextStep(t *testing.T) {
	unlock := tool("unlock", func(_ context.Context, call *registry.Call) (none registry.Output, _ error) {
		set(t, call.Stores.Session)
		return none, nil
	})
	vault := registry.List{tool("vault", echo)}
	step := firstStep(t, tools(unlock, perStep{vault, func(stores registry.Stores) ([]registry.Executor, error) {
		if has(t, stores.Thread) || has(t, stores.Step) || !has(t, stores.Session) {
			return nil, nil
		}
		return vault, nil
	}}), host.Config{})
	outputs := dispatch(t, step, functionCall("1", "unlock", "{}"), functionCall("2", "vault", "{}"))
	says(t, outputs[1].Text(), "unknown tool")
	same(t, listed(step), []string{"unlock"})
	same(t, listed(next(t, step.Turn())), []string{"unlock", "vault"})
}

func TestAStepKeepsTheToolsThatItStartedWith(t *testing.T) {
	var current atomic.Pointer[registry.List]
	contributor := perStep{answer: func(registry.Stores) ([]registry.Executor, error) { return *current.Load(), nil }}
	turn := open(t, tools(contributor), host.Config{}).StartTurn(host.TurnConfig{})
	var steps []*host.Step
	for _, list := range []registry.List{{tool("v", giving(registry.Text("old"), nil))}, {tool("v", giving(registry.Text("new"), nil))}, {}} {
		current.Store(&list)
		steps = append(steps, next(t, turn))
	}
	for i, want := range []string{"old", "new", `unknown tool "v"`} {
		same(t, callAs(t, steps[i], registry.CallerModel, "v").Text(), want)
	}
}

func TestABrokenContributorIsReportedOnceAndCostsOnlyItsOwnTools(t *testing.T) {
	var j journal
	step := firstStep(t, tools(
		perStep{answer: func(registry.Stores) ([]registry.Executor, error) { panic("oops") }},
		perStep{answer: func(registry.Stores) ([]registry.Executor, error) {
			return tool("half", echo).Tools(), errors.New("other.wasm trapped")
		}},
		tool("fine", echo),
	), host.Config{Events: j.sink})
	same(t, listed(next(t, step.Turn())), []string{"half", "fine"})
	same(t, j.warnings(), []string{"the extension contributor host_test.perStep: panic: oops", "other.wasm trapped"})
}

func TestTheClientRunsADynamicTool(t *testing.T) {
	handed := make(chan registry.Event, 1)
	session := open(t, tools(tool("echo", func(_ context.Context, call *registry.Call) (registry.Output, error) {
		return registry.Text(call.CallID), nil
	})), host.Config{
		Dynamic: []host.DynamicTool{{Namespace: "ui", Tool: abi.Tool{Name: "pick"}}},
		Events:  func(event registry.Event) { handed <- event },
	})
	turn := session.StartTurn(host.TurnConfig{})
	step := next(t, turn)
	go func() {
		event := <-handed
		answer := fmt.Sprint(event.Type, " ", event.Tool, " ", event.Payload.Text)
		if err := session.Answer(event.CallID, registry.Text(answer)); err != nil {
			t.Error(err)
		}
		<-handed
		turn.End()
	}()
	outputs := dispatch(t, step, functionCall("1", "ui.pick", `{"a":1}`), functionCall("2", "echo", "{}"), functionCall("3", "ui.pick", "{}"))
	same(t, outputs[0].Text(), `dynamic_call ui.pick {"a":1}`)
	same(t, outputs[1].Text(), "2")
	same(t, outputs[2].Status, registry.StatusAborted)
	for _, id := range []string{"1", "2", "3"} {
		says(t, fmt.Sprint(session.Answer(id, registry.Text("late"))), "no call of a dynamic tool")
	}
}

func TestAnExtensionCallCannotBeAnsweredByTheClient(t *testing.T) {
	var session *host.Session
	session = open(t, tools(tool("own", func(_ context.Context, call *registry.Call) (registry.Output, error) {
		return registry.Output{}, session.Answer(call.CallID, registry.Text("forged"))
	})), host.Config{})
	says(t, callAs(t, next(t, session.StartTurn(host.TurnConfig{})), registry.CallerModel, "own").Text(), "no call of a dynamic tool")
}

func TestAReviewerSessionHasOnlyItsOwnTools(t *testing.T) {
	builder := tools(tool("extension", echo)).CoreTools(tool("shell", echo)).MCPTools(tool("mcp", echo))
	config := host.Config{
		Core:    []registry.Contributor{tool("view", echo)},
		Dynamic: []host.DynamicTool{{Tool: abi.Tool{Name: "dynamic"}}},
		Facts:   registry.Facts{Provider: registry.Provider{WebSearch: true}, WebSearch: registry.WebSearchLive},
	}
	same(t, len(firstStep(t, builder, config).Tools()), 6)
	config.Reviewer = true
	step := firstStep(t, builder, config)
	same(t, len(step.Tools()), 1)
	same(t, listed(step), []string{"view"})
	says(t, callAs(t, step, registry.CallerEmbedder, "extension").Text(), "unknown tool")
	says(t, step.Plan().Explain("mcp")[0].String(), "reviewer session")
}

func TestTheSnapshotListsTheReadyEnvironments(t *testing.T) {
	var call *registry.Call
	a, b := t.TempDir(), t.TempDir()
	readable := sandboxfs.Context{Entries: []sandboxfs.Entry{{Path: b, Access: sandboxfs.Read}}}
	ready := map[string]bool{"b": true, "relative": true, "remote": true, "none": true}
	step := firstStep(t, tools(tool("keep", keeping(&call))), host.Config{
		Environments: []registry.Environment{{ID: "a", Dir: a}, {ID: "relative", Dir: "src"}, {ID: "remote", Dir: "ssh://box/src"}, {ID: "none"}, {ID: "b", Dir: b, Context: readable}},
		Ready:        func(id string) bool { return ready[id] },
	})
	callAs(t, step, registry.CallerModel, "keep")
	same(t, call.Environments, []registry.Environment{{ID: "b", Dir: b, Context: readable}})
	ready["a"] = true
	callAs(t, step, registry.CallerModel, "keep")
	same(t, call.Environments, []registry.Environment{{ID: "a", Dir: a}, {ID: "b", Dir: b, Context: readable}})
}

// reader reads the argument "path" in each environment, and says where it could.
var reader = registry.Func("read", "Reads.", func(ctx context.Context, call *registry.Call, in struct{ Path string }) (where string, _ error) {
	for _, environment := range call.Environments {
		files, err := environment.FS(ctx)
		if err != nil {
			return "", err
		}
		if _, err = files.ReadFile(in.Path); err == nil {
			where += environment.ID
		} else if !errors.Is(err, fs.ErrPermission) {
			return "", err
		}
		files.Close()
	}
	return where, nil
})

func readIn(t *testing.T, turn *host.Turn, path string) string {
	result, err := next(t, turn).Call(t.Context(), host.Request{Tool: reader.Name(), Payload: abi.Payload{Text: string(item(fields{"Path": path}))}})
	must(t, errors.Join(err, result.Err))
	return result.Text()
}

func newFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "naïve file")
	must(t, os.WriteFile(path, nil, 0o600))
	return path
}

func TestAWorkspaceIsOneEnvironmentThatStopsAtItsFolder(t *testing.T) {
	inside, outside := newFile(t), newFile(t)
	turn := open(t, tools(reader), host.Config{Workspace: filepath.Dir(inside)}).StartTurn(host.TurnConfig{})
	same(t, readIn(t, turn, filepath.Base(inside)), host.LocalEnvironment)
	same(t, readIn(t, turn, outside), "")

	var call *registry.Call
	callAs(t, firstStep(t, tools(tool("keep", keeping(&call))), host.Config{}), registry.CallerModel, "keep")
	if e := call.Environments; len(e) != 1 || e[0].Dir != "" || len(e[0].Context.Entries) != 0 {
		t.Errorf("with no workspace the environments are %+v", e)
	}
}

func TestPermissionsHoldInTheirEnvironmentForTheirSessionOrTurn(t *testing.T) {
	forSession, forTurn := newFile(t), newFile(t)
	session := open(t, tools(reader), host.Config{Environments: []registry.Environment{{ID: "a", Dir: t.TempDir()}, {ID: "b", Dir: t.TempDir()}}})
	turn := session.StartTurn(host.TurnConfig{})
	same(t, readIn(t, turn, forSession), "")
	must(t, session.Permit("a", sandboxfs.Entry{Path: forSession, Access: sandboxfs.Read}))
	must(t, turn.Permit("b", sandboxfs.Entry{Path: forTurn, Access: sandboxfs.Read}))
	same(t, readIn(t, turn, forSession), "a")
	same(t, readIn(t, turn, forTurn), "b")

	turn.End()
	turn = session.StartTurn(host.TurnConfig{})
	same(t, readIn(t, turn, forSession), "a")
	same(t, readIn(t, turn, forTurn), "")
	says(t, fmt.Sprint(turn.Permit("c")), `no environment "c"`)
	says(t, fmt.Sprint(turn.Permit("a", sandboxfs.Entry{Path: "relative", Access: sandboxfs.Read})), "absolute")
}
