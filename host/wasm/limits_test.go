package wasm_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

var runaways = map[string]string{"loop": "L", "recursion": "B", "fill": "F", "sleep": "S", "random": "R"}

func TestARunawayGuestStopsAtItsTimeLimit(t *testing.T) {
	agent := startScript(t, wasm.Limits{Timeout: 50 * time.Millisecond})
	for _, letter := range runaways {
		agent.Fails("do", letters(letter), "time limit of 50ms", "--timeout", "limits.timeout")
	}
}

// startCall makes a call that ends only when the returned function cancels it.
func startCall(t testing.TB, agent *testguest.Agent, tool, input string) (cancel func() host.Result) {
	ctx, stop := context.WithCancel(t.Context())
	step, err := agent.Turn.NextStep(ctx)
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan host.Result, 1)
	go func() {
		result, _ := step.Call(ctx, host.Request{Tool: registry.Name{Name: tool}, Payload: abi.Payload{Text: input}})
		done <- result
	}()
	return func() host.Result {
		stop()
		return <-done
	}
}

func TestOtherCallsAndTheCollectorGoOnBesideARunawayGuest(t *testing.T) {
	agent := startScript(t, wasm.Limits{Timeout: time.Hour})
	for name, letter := range runaways {
		cancel := startCall(t, agent, "script__do", letters(letter))
		for range 5 {
			agent.OK("do", letters(""))
			runtime.GC()
		}
		if result := cancel(); result.Status != registry.StatusAborted {
			t.Errorf("%s ended as %s: %s", name, result.Status, result.Text())
		}
	}
}

func TestEndlessRecursionStopsAtASmallStack(t *testing.T) {
	agent := startScript(t, wasm.Limits{})
	agent.OK("do", letters(""))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	agent.Fails("do", letters("D"), "call stack limit of 16 MiB")
	runtime.ReadMemStats(&after)
	// Each stack is twice the last. wazero's own ceiling comes after 170 MiB in all.
	if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; allocated > 64 {
		t.Errorf("the stacks took %d MiB", allocated)
	}
}

func TestMemoryStopsAtItsLimit(t *testing.T) {
	startScript(t, wasm.Limits{Memory: 8 << 20}).Fails("do", letters("G"), "memory limit of 8 MiB", "--memory", "limits.memory")

	agent := probe(t, testguest.Setup{Binding: wasm.Binding{Limits: wasm.Limits{Memory: 32 << 20}}})
	equal(t, agent.OK("act", op{Op: "hoard", Count: 10}.json()), "10")
	agent.Fails("act", op{Op: "hoard", Count: 40}.json(), "memory limit of 32 MiB")
}

func TestAManifestRaisesALimitOnlyIfItsRequestIsGranted(t *testing.T) {
	hoard := op{Op: "hoard", Count: 260}.json()
	probe(t, testguest.Setup{}).Fails("act", hoard, "memory limit of 256 MiB")
	probe(t, testguest.Setup{Binding: allowing("requested")}).OK("act", hoard)
}

func TestOversizedWASIRequestsAreRefused(t *testing.T) {
	const badDescriptor, invalid = 8, 28
	agent := startScript(t, wasm.Limits{})
	equal(t, stockOf(t, agent.Call("do", letters("N"))).Noted, badDescriptor)
	equal(t, stockOf(t, agent.Call("do", letters("V"))).Noted, invalid)
}

func TestRenumberingADescriptorToItselfKeepsItOpenAndCounted(t *testing.T) {
	const firstFile, limit = 4, 8
	agent := startScript(t, wasm.Limits{OpenFiles: limit})
	equal(t, stockOf(t, agent.Call("do", letters(strings.Repeat("M", 3*limit)))).Noted, firstFile+limit-1)
}

func TestALongFileOperationStopsAtTheTimeLimit(t *testing.T) {
	const size = 1000 << 20
	probe(t, testguest.Setup{}).OK("act", op{Op: "remember"}.json()) // takes the snapshot
	agent := probe(t, testguest.Setup{
		Binding: wasm.Binding{Allow: []string{"write"}, Limits: wasm.Limits{Timeout: 50 * time.Millisecond}},
		Files:   map[string]string{"sparse": ""},
	})
	must(t, os.Truncate(filepath.Join(agent.Workspace, "sparse"), size))
	agent.Fails("fs", op{Op: "copy", Path: "sparse", Text: "copy"}.json(), "time limit")
	if info, err := os.Stat(filepath.Join(agent.Workspace, "copy")); err == nil && info.Size() == size {
		t.Error("the copy went on to its end")
	}
}

func TestAProgressEventHoldsOnlyWhatIsLeftOfItsMessage(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const reports = 100
	agent := startScript(t, wasm.Limits{})
	before := heap()
	agent.OK("do", letters(strings.Repeat("P", reports)))
	if held, events := (heap()-before)>>20, len(agent.Events()); held > reports/2 || events < reports {
		t.Errorf("%d events hold %d MiB", events, held)
	}
}

func TestTheLogStopsAtItsLimitAndSaysSo(t *testing.T) {
	agent := startScript(t, wasm.Limits{Log: 100 << 10})
	agent.OK("do", letters("OOOO"))
	// Bytes that are not UTF-8 take three once they are replaced.
	if log := agent.Log(); len(log) > 3*100<<10 || !strings.HasSuffix(log, "passed 100 KiB (limits.log), and the rest of it is dropped\n") {
		t.Errorf("the log has %d bytes, and ends with %q", len(log), log[max(0, len(log)-80):])
	}
}

func TestAGuestDoesNotGoOnAfterItExitsOrTraps(t *testing.T) {
	agent := startScript(t, wasm.Limits{})
	agent.Fails("do", letters("XO"), "exited with status 3")
	equal(t, agent.Log(), "")
	equal(t, agent.Fails("do", letters("TO")), "the guest trapped: unreachable")
	if !strings.Contains(agent.Log(), "culprit") {
		t.Errorf("the log does not name the guest's function: %s", agent.Log())
	}
	agent.OK("do", letters(""))
}

func TestAMalformedReplyIsAMessageForTheModel(t *testing.T) {
	agent := startScript(t, wasm.Limits{Message: 1 << 20})
	for script, want := range map[string]string{
		"1!": "reply is malformed: the message ends in the middle",
		"2!": "nests deeper than 100 (limits.nesting)",
		"3!": "its value is not JSON",
		"4!": "a value has the wrong type",
		"5!": `the type "video"`,
		"6!": "outside its memory",
		"7!": "one message may have 1 MiB (limits.message)",
		"8":  "it called input for 5 bytes",
		"3":  "called output when no answer was due",
		"!":  "returned without calling output",
	} {
		agent.Fails("do", letters(script), want)
	}
	if noted := stockOf(t, agent.Call("do", letters("Q"))).Noted; noted >= 0 {
		t.Errorf("a malformed request gave %d, not an error", noted)
	}
	agent.Fails("do", strings.Repeat("x", 1<<20), "the call has", "limits.message")
}

func runCat(t *testing.T, limits wasm.Limits, process wasm.Process) error {
	return mustBind(t, mustLoad(t, testguest.Engine(), wat(t, "cat")), wasm.Binding{Limits: limits}).Run(t.Context(), process)
}

func TestACommandStopsThoughItsStreamsBlock(t *testing.T) {
	silent, deaf := io.Pipe()
	defer silent.Close()
	limits := wasm.Limits{Timeout: 50 * time.Millisecond}
	if err := runCat(t, limits, wasm.Process{Stdin: strings.NewReader("text"), Stdout: deaf}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("writing: %v", err)
	}
	if err := runCat(t, limits, wasm.Process{Stdin: silent}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("reading: %v", err)
	}
}

func TestACommandsOutputIsLimited(t *testing.T) {
	err := runCat(t, wasm.Limits{WrittenBytes: 8 << 10}, wasm.Process{Stdin: strings.NewReader(strings.Repeat("x", 9<<10))})
	wantError(t, err, "output passed 8 KiB (limits.written_bytes)")
}

func TestACommandIsATool(t *testing.T) {
	agent := testguest.Start(t, mustLoad(t, testguest.Engine(), wat(t, "cat")), testguest.Setup{Binding: wasm.Binding{Namespace: "cat"}})
	equal(t, agent.OK("cat.run", `{"stdin":"héllo"}`), `{"stdout":"héllo","stderr":"","exit_code":0}`)
	agent.Fails("cat.run", `{"args":["a","b"]}`, `"exit_code":2`)
}

func TestSettingTheTimesOfAStandardStreamIsAnError(t *testing.T) {
	const badDescriptor = 8
	agent := testguest.Start(t, mustLoad(t, testguest.Engine(), wat(t, "stream_times")), testguest.Setup{Binding: wasm.Binding{Namespace: "times"}})
	agent.Fails("times.run", `{}`, `"exit_code":`+strconv.Itoa(3*badDescriptor))
}

// BenchmarkStopping reports how long after its deadline a runaway guest has
// stopped at worst, while other calls and the collector run.
func BenchmarkStopping(b *testing.B) {
	const limit = 150 * time.Millisecond
	for name, letter := range runaways {
		b.Run(name, func(b *testing.B) {
			runaway, other := startScript(b, wasm.Limits{Timeout: limit}), startScript(b, wasm.Limits{})
			other.OK("do", letters(""))
			var late, pause time.Duration
			for b.Loop() {
				took := make(chan time.Duration, 1)
				go func() {
					start := time.Now()
					runaway.Fails("do", letters(letter), "time limit")
					took <- time.Since(start)
				}()
				for len(took) == 0 {
					start := time.Now()
					other.OK("do", letters(""))
					runtime.GC()
					pause = max(pause, time.Since(start))
				}
				late = max(late, <-took-limit)
			}
			b.ReportMetric(late.Seconds()*1000, "worst-ms-late")
			b.ReportMetric(pause.Seconds()*1000, "worst-ms-other-call-and-gc")
		})
	}
}
