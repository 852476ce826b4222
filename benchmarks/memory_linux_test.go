package benchmarks

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

// kibibytes sums the numbers that pattern finds in a file of /proc, by what its first group matches.
func kibibytes(b *testing.B, file, pattern string) map[string]float64 {
	text, err := os.ReadFile(file)
	check(b, err)
	sums := map[string]float64{}
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
		for _, number := range match[2:] {
			n, _ := strconv.Atoi(number)
			sums[match[1]] += float64(n)
		}
	}
	return sums
}

// resident is measured after a collection, so that it counts no garbage.
func resident(b *testing.B) float64 {
	debug.FreeOSMemory()
	return kibibytes(b, "/proc/self/status", `(VmRSS):\s+(\d+)`)["VmRSS"]
}

func reportGrowth(b *testing.B, before, after float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(after/1024, "resident-MiB")
	b.ReportMetric(100*(after-before)/before, "resident-%-growth")
}

func BenchmarkIdleInstance(b *testing.B) {
	h := openHost(b, wasm.Config{})
	// The instance's private mapping of its snapshot, and the two after it, for growth.
	// Private_Dirty would also count the snapshot itself while one instance maps it.
	const private = `(?s)rw-p \S+ \S+ (\d+) +/memfd:wasmhost-snapshot.*?Anonymous: +(\d+).*?Anonymous: +(\d+).*?Anonymous: +(\d+)`
	// Earlier benchmarks have left instances, of snapshots with other inodes.
	others := kibibytes(b, "/proc/self/smaps", private)
	for b.Loop() {
		for _, size := range []int{kilobyte, 10_000 * kilobyte} {
			call := cleanCall(b, h, "echo", arguments(size))
			call()
			call()
			ours := kibibytes(b, "/proc/self/smaps", private)
			maps.DeleteFunc(ours, func(inode string, _ float64) bool { _, old := others[inode]; return old })
			if len(ours) != 1 {
				b.Fatalf("the snapshots are %v", ours)
			}
			b.ReportMetric(slices.Collect(maps.Values(ours))[0], "private-KiB-after-"+strconv.Itoa(size/kilobyte)+"KB")
		}
	}
	b.ReportMetric(0, "ns/op")
}

func BenchmarkResidentOverCalls(b *testing.B) {
	call := cleanCall(b, openHost(b, wasm.Config{}), "echo", arguments(kilobyte))
	for b.Loop() {
		var before float64
		for i := range 100_000 {
			if call(); i == 10_000 {
				before = resident(b)
			}
		}
		reportGrowth(b, before, resident(b))
	}
}

func BenchmarkResidentOverLoads(b *testing.B) {
	path := filepath.Join(b.TempDir(), "echo.wasm")
	check(b, os.WriteFile(path, testguest.Code(b, "guests/echo"), 0o644))
	h := openHost(b, wasm.Config{}, wasmhost.Extension{Name: "echo", Disabled: true})
	turn := startTurn(b, h, host.Config{})
	for b.Loop() {
		var before float64
		for i := range 1020 {
			loaded, err := h.Load(b.Context(), wasmhost.Extension{Path: path})
			check(b, err)
			callTool(b, turn, "echo", "{}")
			if h.Unload(loaded.ID()); i == 19 {
				before = resident(b)
			}
		}
		reportGrowth(b, before, resident(b))
	}
}
