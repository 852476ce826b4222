package wasm_test

import (
	"context"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

// A hookedStore calls onGet from inside the guest's call.
type hookedStore struct {
	registry.Store
	onGet func(context.Context)
}

func (s hookedStore) Get(ctx context.Context, _, _ string) (abi.StoreEntry, error) {
	s.onGet(ctx)
	return abi.StoreEntry{}, nil
}

var getHooked = op{Op: "get", In: "storage", Path: "key"}.json()

func hooked(t *testing.T, module *wasm.Module, onGet func(context.Context)) *testguest.Agent {
	return testguest.Start(t, module, testguest.Setup{Binding: allowing("storage"), Session: host.Config{Storage: hookedStore{onGet: onGet}}})
}

func TestCallsPastTheMemoryBudgetWaitTheirTurn(t *testing.T) {
	// Half of this lets two calls start.
	module := probeIn(t, testguest.NewEngine(t, wasm.Config{MemoryBudget: 128 << 20}))
	var (
		inside atomic.Int32
		all    sync.WaitGroup
	)
	for range 12 {
		agent := hooked(t, module, func(context.Context) {
			if n := inside.Add(1); n > 2 {
				t.Errorf("%d calls are running", n)
			}
			time.Sleep(5 * time.Millisecond)
			inside.Add(-1)
		})
		all.Go(func() {
			equal(t, agent.Call("store", getHooked).Success, true)
			// Each of these needs all of the other half.
			equal(t, agent.Call("act", op{Op: "hoard", Count: 40}.json()).Text(), "40")
		})
	}
	all.Wait()
}

func TestANestedCallNeverWaitsForTheCallAroundIt(t *testing.T) {
	module := probeIn(t, testguest.NewEngine(t, wasm.Config{MemoryBudget: 64 << 20}))
	inner, got := nextStep(t, testguest.Start(t, module, testguest.Setup{})), ""
	hooked(t, module, func(ctx context.Context) {
		result, _ := inner.Call(ctx, host.Request{Tool: registry.Name{Name: "probe__act"}, Payload: abi.Payload{Text: op{Op: "hoard", Count: 40}.json()}})
		got = result.Text()
	}).OK("store", getHooked)
	equal(t, got, "40")
}

// snapshotMappings counts the process's mappings of snapshots: one for each
// snapshot, and one for each instance of it.
func snapshotMappings() int {
	maps, _ := os.ReadFile("/proc/self/maps")
	return strings.Count(string(maps), "memfd:wasmhost-snapshot")
}

// mappingsBefore returns the count to come back to.
func mappingsBefore(t *testing.T) int {
	startScript(t, wasm.Limits{}).OK("do", letters(""))
	if snapshotMappings() == 0 {
		t.Skip("instances can be counted only on Linux, with the fast way back")
	}
	return snapshotMappings()
}

func awaitMappings(t *testing.T, most int) {
	t.Helper()
	for start := time.Now(); snapshotMappings() > most; time.Sleep(5 * time.Millisecond) {
		if runtime.GC(); time.Since(start) > 20*time.Second {
			t.Fatalf("there are %d mappings, not %d", snapshotMappings(), most)
		}
	}
}

func TestThePoolIsBoundedAndIdleInstancesAreFreed(t *testing.T) {
	before := mappingsBefore(t)
	module := probeIn(t, testguest.NewEngine(t, wasm.Config{IdleInstances: 3, IdleTimeout: 200 * time.Millisecond}))
	var arrived, all sync.WaitGroup
	arrived.Add(10)
	for range 10 {
		agent := hooked(t, module, func(context.Context) { arrived.Done(); arrived.Wait() })
		all.Go(func() { agent.Call("store", getHooked) })
	}
	all.Wait()
	if now := snapshotMappings(); now > before+1+3 {
		t.Errorf("%d instances are idle", now-before-1)
	}
	awaitMappings(t, before+1)
	module.Close()
	awaitMappings(t, before)
}

func TestAModuleThatNobodyHoldsIsFreed(t *testing.T) {
	before := mappingsBefore(t)
	engine := testguest.NewEngine(t, wasm.Config{IdleTimeout: time.Hour})
	module, err := engine.Load(t.Context(), stamp(t, wat(t, "script"), scriptManifest("1")))
	if err != nil {
		t.Fatal(err)
	}
	call := &registry.Call{Payload: abi.Payload{Text: letters("")}}
	if _, err := mustBind(t, module, wasm.Binding{}).Tools()[0].Execute(t.Context(), call); err != nil {
		t.Fatal(err)
	}
	awaitMappings(t, before)
}
