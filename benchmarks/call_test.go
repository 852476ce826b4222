package benchmarks

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/builtin"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

const kilobyte = 1024

func BenchmarkCleanCall(b *testing.B) {
	input := arguments(kilobyte)
	fast := openHost(b, wasm.Config{})
	timed := compileExtism(b, peerPath, true)
	ms := medians(b, 40, 25*time.Millisecond,
		side{"clean", cleanCall(b, fast, "echo", input)},
		side{"clean, portable", cleanCall(b, openHost(b, wasm.Config{PortableRewind: true}), "echo", input)},
		side{"clean, as a Responses item", dispatchedCall(b, fast, input)},
		side{"ours, new instance", newInstanceCall(b, input)},
		side{"Extism, new instance", extismFresh(b, timed, input)},
		side{"Extism, reused", extismReused(b, timed, input)},
		side{"Extism, reused, no timeout", extismReused(b, compileExtism(b, peerPath, false), input)},
		side{"native process", nativeProcess(b, input)},
	)
	b.ReportMetric(ms["ours, new instance"]/ms["clean"], "x-faster-than-new-instance")
	b.ReportMetric(ms["Extism, new instance"]/ms["clean"], "x-faster-than-extism-new")
	b.ReportMetric(ms["Extism, reused"]/ms["clean"], "x-faster-than-extism-reused")
	b.ReportMetric(ms["clean"]/ms["Extism, reused, no timeout"], "x-time-of-extism-no-timeout")
	b.ReportMetric(ms["native process"]/ms["clean"], "x-faster-than-process")
	b.ReportMetric(ms["clean, portable"]/ms["clean"], "x-time-portable")
}

// dispatchedCall also decodes a model's item, encodes the output item, and adds
// both to the history.
func dispatchedCall(b *testing.B, h *wasmhost.Host, input string) func() {
	turn, count := startTurn(b, h, host.Config{}), 0
	return func() {
		count++
		step, err := turn.NextStep(b.Context())
		check(b, err)
		outputs, err := step.Dispatch(b.Context(), host.FunctionCall(fmt.Sprint("call_", count), "echo", input))
		check(b, err)
		checkEcho(b, outputs[0].Output.Value, input)
	}
}

// newInstanceCall calls the same echo as if its manifest asked for a fresh start.
func newInstanceCall(b *testing.B, input string) func() {
	record, err := builtin.Read("echo")
	check(b, err)
	record.Description.Manifest.FreshStart = true
	module, err := testguest.NewEngine(b, wasm.Config{}).LoadLater(record.Description, func() ([]byte, error) { return builtin.Code("echo") })
	check(b, err)
	return cleanCall(b, openHost(b, wasm.Config{}, wasmhost.Extension{Name: "echo", Disabled: true}, wasmhost.Extension{Name: "fresh", Module: module}), "echo", input)
}

func BenchmarkPayload(b *testing.B) {
	fast, portable := openHost(b, wasm.Config{}), openHost(b, wasm.Config{PortableRewind: true})
	sizes := []int{100, 100 * kilobyte, 1000 * kilobyte, 10_000 * kilobyte}
	var sides []side
	for _, size := range sizes {
		input := arguments(size)
		sides = append(sides, side{fmt.Sprint(size, " B"), cleanCall(b, fast, "echo", input)}, side{fmt.Sprint(size, " B, portable"), cleanCall(b, portable, "echo", input)})
	}
	ms := medians(b, 7, 50*time.Millisecond, sides...)
	b.ReportMetric(ms[sides[6].name]/ms[sides[2].name], "x-time-for-100x-size")
	b.ReportMetric(ms[sides[7].name]/ms[sides[3].name], "x-time-for-100x-size-portable")
}

func BenchmarkTwoCallers(b *testing.B) {
	h, input := openHost(b, wasm.Config{}), arguments(kilobyte)
	calls := []func(){cleanCall(b, h, "echo", input), cleanCall(b, h, "echo", input)}
	perSecond := func(callers int) float64 {
		var (
			count atomic.Int64
			all   sync.WaitGroup
		)
		start := time.Now()
		for _, call := range calls[:callers] {
			all.Go(func() {
				for ; time.Since(start) < 250*time.Millisecond; count.Add(1) {
					call()
				}
			})
		}
		all.Wait()
		return float64(count.Load()) / time.Since(start).Seconds()
	}
	perSecond(2)
	var one, two []float64
	for b.Loop() {
		for range 15 {
			one, two = append(one, perSecond(1)), append(two, perSecond(2))
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(one), "calls/s-one-caller")
	b.ReportMetric(median(two)/median(one), "x-calls-with-two")
}

// BenchmarkProfile makes clean calls and nothing else, for -cpuprofile.
func BenchmarkProfile(b *testing.B) {
	call := cleanCall(b, openHost(b, wasm.Config{}), "echo", arguments(kilobyte))
	call()
	b.ReportAllocs()
	for b.Loop() {
		call()
	}
}
