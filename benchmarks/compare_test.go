// Package benchmarks compares wasmhost with other ways to run a tool.
// docs/performance.md has the command, the method and the figures.
package benchmarks

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/internal/testguest"
)

// A side is one way to do the work that is compared.
type side struct {
	name string
	do   func()
}

// medians lets the sides take turns, so that a slow moment of the machine falls
// on all of them, and returns the median time of each. A turn is at least one
// run, and goes on for slice.
func medians(b *testing.B, rounds int, slice time.Duration, sides ...side) map[string]float64 {
	times := make([][]time.Duration, len(sides))
	for _, s := range sides {
		s.do()
	}
	for b.Loop() {
		for range rounds {
			for i, s := range sides {
				for turn := time.Now(); ; {
					start := time.Now()
					s.do()
					if times[i] = append(times[i], time.Since(start)); time.Since(turn) >= slice {
						break
					}
				}
			}
		}
	}
	result := map[string]float64{}
	for i, s := range sides {
		result[s.name] = float64(median(times[i])) / float64(time.Millisecond)
		b.Logf("%-28s %10.3f ms", s.name, result[s.name])
	}
	b.ReportMetric(0, "ns/op")
	return result
}

func median[T time.Duration | float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func check(b *testing.B, err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}

// goBuild builds a package, with env for the go command, and returns the file.
func goBuild(b *testing.B, pkg string, env ...string) string {
	output := filepath.Join(b.TempDir(), filepath.Base(pkg))
	command := exec.Command("go", "build", "-trimpath", "-o", output, pkg)
	command.Dir = testguest.Root()
	command.Env = append(command.Environ(), env...)
	if said, err := command.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, said)
	}
	return output
}
