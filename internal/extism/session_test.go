package extism_test

import (
	"context"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/internal/wasi"
	"github.com/wasmhost/wasmhost/registry"
)

// execute calls a tool past the session's own queue of calls.
func execute(ctx context.Context, x *wasm.Extension, stores registry.Stores, tool, input string) (string, error) {
	for _, executor := range x.Tools() {
		if executor.Name().Name == tool {
			output, err := executor.Execute(ctx, &registry.Call{Stores: stores, Payload: abi.Payload{Text: input}})
			return output.Text(), err
		}
	}
	panic("there is no tool " + tool)
}

func storesOf(t testing.TB, a *testguest.Agent) registry.Stores {
	return must(a.Turn.NextStep(t.Context()))(t).Stores()
}

func TestEachSessionAndExtensionHasItsOwnInstance(t *testing.T) {
	module := testguest.Load(t, plainPath)
	var set wasm.Set
	for _, name := range []string{"one", "two"} {
		set.Put(must(module.Bind(wasm.Binding{ID: name, Namespace: name}))(t))
	}
	a, b := testguest.StartWith(t, &set, testguest.Setup{}), testguest.StartWith(t, &set, testguest.Setup{})
	equal(t, a.OK("one.count", "{}")+a.OK("one.count", "{}")+a.OK("two.count", "{}")+b.OK("one.count", "{}")+a.OK("one.count", "{}"), "12113")
}

func TestACallOfNoSessionKeepsNothing(t *testing.T) {
	x := must(testguest.Load(t, plainPath).Bind(wasm.Binding{}))(t)
	for range 2 {
		equal(t, must(execute(t.Context(), x, registry.Stores{}, "count", "{}"))(t), "1")
	}
}

func TestCallsSideBySideTakeTurnsOnOneInstance(t *testing.T) {
	x := must(testguest.Load(t, v2Path).Bind(wasm.Binding{}))(t)
	a := testguest.StartWith(t, x, testguest.Setup{})
	stores := storesOf(t, a)
	var callers sync.WaitGroup
	for caller := range 8 {
		callers.Go(func() {
			for n := range 50 {
				text := strings.Repeat(string(rune('a'+caller)), n)
				if got, err := execute(t.Context(), x, stores, "do", op("echo", text)); got != text || err != nil {
					t.Errorf("%q came back as %q, %v", text, got, err)
				}
			}
		})
	}
	callers.Wait()
	equal(t, a.OK("do", op("count")), "401")
}

func TestACallThatWaitsItsTurnCanBeCancelledAndClosingTheSessionStopsTheOther(t *testing.T) {
	x := must(testguest.Load(t, v2Path).Bind(wasm.Binding{}))(t)
	a := testguest.StartWith(t, x, testguest.Setup{})
	stores := storesOf(t, a)
	var sleeper sync.WaitGroup
	sleeper.Go(func() { a.Fails("do", op("sleep")) })
	eventually(t, func() bool { return a.Log() != "" })
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := execute(ctx, x, stores, "do", op("count"))
	equal(t, err, context.DeadlineExceeded)
	a.Session.Close()
	sleeper.Wait()
}

func TestAPluginsCallWaitsForTheMemoryBudget(t *testing.T) {
	engine := testguest.NewEngine(t, wasm.Config{MemoryBudget: 64 << 20}) // enough for one call
	x := must(load(t, engine, testguest.Code(t, plainPath)).Bind(wasm.Binding{}))(t)
	holder := testguest.Start(t, load(t, engine, testguest.Code(t, v2Path)), testguest.Setup{})
	a := testguest.StartWith(t, x, testguest.Setup{})
	a.OK("count", "{}")
	var sleeper sync.WaitGroup
	sleeper.Go(func() { holder.Fails("do", op("sleep")) })
	eventually(t, func() bool { return holder.Log() != "" })
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := execute(ctx, x, storesOf(t, a), "count", "{}")
	equal(t, err, context.DeadlineExceeded)
	holder.Session.Close()
	sleeper.Wait()
	equal(t, a.OK("count", "{}"), "2")
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened")
		}
	}
}

func TestAnInstanceIsFreedWithItsSession(t *testing.T) {
	x := must(testguest.Load(t, plainPath).Bind(wasm.Binding{}))(t)
	a := testguest.StartWith(t, x, testguest.Setup{})
	stores := storesOf(t, a)
	a.OK("count", "{}")
	a.Session.Close()
	eventually(t, func() bool { return must(execute(t.Context(), x, stores, "count", "{}"))(t) == "1" })
}

func TestAnInstanceIsFreedWithItsModule(t *testing.T) {
	module := load(t, testguest.NewEngine(t, wasm.Config{}), testguest.Code(t, plainPath))
	a := testguest.Start(t, module, testguest.Setup{})
	equal(t, a.OK("count", "{}")+a.OK("count", "{}"), "12")
	module.Close()
	equal(t, a.OK("count", "{}"), "1")
}

func TestTheLongestIdleInstanceMakesRoom(t *testing.T) {
	// An instance has a little over 1 MiB.
	for name, config := range map[string]wasm.Config{"number": {ExtismInstances: 2}, "memory": {MemoryBudget: 12 << 20}} {
		t.Run(name, func(t *testing.T) {
			module := load(t, testguest.NewEngine(t, config), testguest.Code(t, plainPath))
			var agents [3]*testguest.Agent
			for n := range agents {
				agents[n] = testguest.Start(t, module, testguest.Setup{})
			}
			var counts string
			for _, n := range []int{0, 1, 0, 2, 0, 1} {
				counts += agents[n].OK("count", "{}")
			}
			equal(t, counts, "112131")
			holds(t, agents[1].Log(), "starts afresh", "engine.extism_instances")
			equal(t, agents[0].Log(), "")
		})
	}
}

func TestAnInstanceOutlivesItsOwnErrorsButNotItsDeath(t *testing.T) {
	a := start(t, v2Path, wasm.Binding{})
	a.Fails("do", op("read", "/nowhere"))
	equal(t, a.OK("do", op("count")), "2")
	a.Fails("do", op("panic", "out of luck"), "panic: out of luck")
	equal(t, a.OK("do", op("count")), "1")
	a.Fails("do", op("exit"), "status 3")
	equal(t, a.OK("do", op("count")), "1")
}

func TestChangedGrantsApplyAtOnceAndChangedSettingsStartAnew(t *testing.T) {
	var set wasm.Set
	bind := func(binding wasm.Binding) { set.Put(must(testguest.Load(t, v2Path).Bind(binding))(t)) }
	a := testguest.StartWith(t, &set, testguest.Setup{Files: map[string]string{"a": "text"}})
	read := op("read", wasi.GuestPath(filepath.Join(a.Workspace, "a")))
	bind(wasm.Binding{})
	a.Fails("do", read, "--allow read")
	a.OK("do", op("add", "added"))
	bind(wasm.Binding{Allow: []string{"read"}})
	equal(t, a.OK("do", read), "text")
	bind(wasm.Binding{})
	a.Fails("do", read, "--allow read")
	a.OK("added", "{}")
	equal(t, a.OK("do", op("count")), "6")
	bind(settings("key", "value"))
	equal(t, a.OK("do", op("count")), "1")
}

func TestAFileLeftOpenIsDeadInTheNextCallAndNeverAnotherFile(t *testing.T) {
	a := testguest.Start(t, testguest.Load(t, v2Path), testguest.Setup{
		Binding: wasm.Binding{Allow: []string{"read"}}, Files: map[string]string{"a": "first", "b": "second"},
	})
	a.OK("do", op("open", wasi.GuestPath(a.Workspace)+"/a"))
	message := a.Fails("do", op("read_opened", wasi.GuestPath(a.Workspace)+"/b"), "read ")
	equal(t, strings.Contains(message, "close "), false)
}
