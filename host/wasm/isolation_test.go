package wasm_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/internal/wasi"
)

func onBothPaths(t *testing.T, test func(*testing.T, *wasm.Engine)) {
	for name, portable := range map[string]bool{"fast": false, "portable": true} {
		t.Run(name, func(t *testing.T) { test(t, testguest.NewEngine(t, wasm.Config{PortableRewind: portable})) })
	}
}

func probeIn(t *testing.T, engine *wasm.Engine) *wasm.Module {
	testguest.Load(t, probePath) // fills the cache
	return mustLoad(t, engine, testguest.Code(t, probePath))
}

func TestEveryCallStartsFromTheSnapshotWhateverCameBefore(t *testing.T) {
	onBothPaths(t, func(t *testing.T, engine *wasm.Engine) {
		// A module that is initialized anew for each call says what clean is.
		manifest := scriptManifest("1")
		manifest.FreshStart = true
		fresh := testguest.Start(t, mustLoad(t, engine, stamp(t, wat(t, "script"), manifest)), testguest.Setup{})
		clean := stockOf(t, fresh.Call("do", letters("")))
		equal(t, clean, stock{Checksum: clean.Checksum, Pages: 17, Small: 7, Table: 3, Descriptors: 0b1111, Segment: [4]byte([]byte("kept"))})

		module := loadScript(t, engine)
		agent := testguest.Start(t, module, testguest.Setup{Binding: allowing("read")})
		hasty := testguest.Start(t, module, testguest.Setup{Binding: wasm.Binding{Limits: wasm.Limits{Timeout: 5 * time.Millisecond}}})
		random := rand.New(rand.NewPCG(1, 2))
		for range 400 {
			// Most scripts leave the instance fit for reuse, which is the hard case.
			alphabet := "aaaabceefjjlnn"
			if random.IntN(4) == 0 {
				alphabet = "abcdefghijklmn"
			}
			script := make([]byte, random.IntN(7))
			for i := range script {
				script[i] = alphabet[random.IntN(len(alphabet))]
			}
			switch ending := random.IntN(24); {
			case ending == 0:
				hasty.Fails("do", letters(string(script)+"L"), "time limit")
			case ending < 4:
				agent.Fails("do", letters(string(script)+"TX3"[ending-1:ending]))
			default:
				if found := stockOf(t, agent.Call("do", letters(string(script)))); found != clean {
					t.Fatalf("the call that ran %q found %+v, not %+v", script, found, clean)
				}
			}
		}
	})
}

func TestAGoGuestFindsNothingOfTheCallBefore(t *testing.T) {
	onBothPaths(t, func(t *testing.T, engine *wasm.Engine) {
		agent := testguest.Start(t, probeIn(t, engine), testguest.Setup{})
		for range 3 {
			equal(t, agent.OK("act", op{Op: "remember", Text: "private"}.json()), "before: ")
			equal(t, agent.OK("act", op{Op: "hoard", Count: 9}.json()), "9")
		}
	})
}

func TestConcurrentCallersSeeOnlyTheirOwnDataAndFiles(t *testing.T) {
	onBothPaths(t, func(t *testing.T, engine *wasm.Engine) {
		const callers = 64
		module, workspace := probeIn(t, engine), t.TempDir()
		var all sync.WaitGroup
		for i := range callers {
			own, other := fmt.Sprint("tenant", i), fmt.Sprint("tenant", (i+1)%callers)
			setup := testguest.Setup{Binding: allowing("write:" + own), Files: map[string]string{own + "/file": own}}
			setup.Session.Workspace = workspace
			agent := testguest.Start(t, module, setup)
			all.Go(func() {
				for _, door := range []string{"wasi", "fs"} {
					equal(t, agent.Call("act", op{Op: "remember", Text: own}.json()).Text(), "before: ")
					equal(t, agent.Call(door, op{Op: "read", Path: own + "/file"}.json()).Text(), own)
					equal(t, agent.Call(door, op{Op: "list", Path: "."}.json()).Text(), own)
					agent.Fails(door, op{Op: "read", Path: other + "/file"}.json(), "--allow")
				}
			})
		}
		all.Wait()
	})
}

func TestRandomBytesNeverRepeatAndTheClockIsRight(t *testing.T) {
	onBothPaths(t, func(t *testing.T, engine *wasm.Engine) {
		agent := testguest.Start(t, probeIn(t, engine), testguest.Setup{})
		seen := map[string]bool{}
		for range 20 {
			for _, value := range strings.Fields(agent.OK("act", op{Op: "random"}.json()))[:2] {
				if seen[value] {
					t.Fatalf("%s came twice", value)
				}
				seen[value] = true
			}
			var now, slept int64
			before := time.Now()
			if _, err := fmt.Sscan(agent.OK("act", op{Op: "clock"}.json()), &now, &slept); err != nil {
				t.Fatal(err)
			}
			if now < before.UnixNano() || now > time.Now().UnixNano() || slept < 2e6 || slept > int64(time.Since(before)) {
				t.Fatalf("the guest's clock said %v, and that it slept for %v", time.Unix(0, now), time.Duration(slept))
			}
		}
	})
}

func TestAManifestCanAskForAFreshStart(t *testing.T) {
	module := testguest.Load(t, probePath)
	seeded := func(module *wasm.Module) string {
		return strings.Fields(testguest.Start(t, module, testguest.Setup{}).OK("act", op{Op: "random"}.json()))[2]
	}
	// This is the documented cost of a snapshot.
	equal(t, seeded(module), seeded(module))

	description := module.Description()
	description.Manifest.FreshStart = true
	fresh, err := testguest.Engine().LoadLater(description, func() ([]byte, error) { return testguest.Code(t, probePath), nil })
	if err != nil {
		t.Fatal(err)
	}
	if first := seeded(fresh); first == seeded(fresh) {
		t.Errorf("math/rand gave %s in two fresh starts", first)
	}
}

func TestAGuestThatNoSnapshotCanHoldIsInitializedForEachCall(t *testing.T) {
	code := stamp(t, wat(t, "initialize_taints"), abi.Manifest{Name: "taints", Tools: []abi.Tool{{Name: "do"}}})
	agent := testguest.Start(t, mustLoad(t, testguest.Engine(), code), testguest.Setup{})
	for range 3 {
		equal(t, agent.OK("do", "{}"), "true")
	}
}

func TestInitializationGetsNothingOfTheCallThatCausedIt(t *testing.T) {
	setup := testguest.Setup{Binding: wasm.Binding{Allow: []string{"read:/tmp"}, Join: "read"}}
	agent := testguest.Start(t, probeIn(t, testguest.NewEngine(t, wasm.Config{})), setup)
	equal(t, agent.OK("act", op{Op: "init"}.json()), "open /tmp: Permission denied; host functions work during a call, not during initialization")
}

func TestInitializationCannotGuessTheFirstCallersWorkspace(t *testing.T) {
	var setup testguest.Setup
	setup.Session.Workspace = t.TempDir()
	path := wasi.GuestPath(setup.Session.Workspace)[1:]
	code := strings.Replace(string(wat(t, "initialize_guesses")), strings.Repeat("?", 256), path+strings.Repeat("/", 255-len(path))+".", 1)
	module := mustLoad(t, testguest.Engine(), stamp(t, []byte(code), scriptManifest("1")))
	equal(t, testguest.Start(t, module, setup).OK("do", ""), "true")
}

func TestNoGuestReachesTheCompiledCode(t *testing.T) {
	setup := testguest.Setup{Binding: allowing("write")}
	setup.Session.Workspace = filepath.Dir(testguest.CacheDir())
	planted := filepath.Join(testguest.CacheDir(), "planted")
	probe(t, setup).Fails("fs", op{Op: "write", Path: planted}.json(), "denied")
	if os.Remove(planted) == nil {
		t.Error("the guest wrote into the cache")
	}
}
