package registry

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/abi"
)

// A workload plans the same tools again and again. Half are deferred.
type workload struct {
	registry *Registry
	plan     *Plan
}

func newWorkload(b *testing.B, size int) *workload {
	var list List
	for i := range size {
		tool := described(fmt.Sprint("extension", i/10), abi.Tool{
			Name:        fmt.Sprint("tool", i),
			Description: fmt.Sprintf("Reads the file number %d of the workspace, a page at a time.", i),
			InputSchema: fmt.Sprintf(`{"type":"object","properties":{"path%d":{"type":"string"}}}`, i),
			Exposure:    []abi.Exposure{abi.ExposureDirect, abi.ExposureDeferred}[i%2],
		})
		list = append(list, &tool)
	}
	w := &workload{registry: NewBuilder().Tools(list).Build()}
	w.step(b)
	return w
}

func (w *workload) step(b *testing.B) {
	w.plan = w.registry.Plan(b.Context(), PlanConfig{Facts: canSearch, Previous: w.plan})
	w.plan.Specs()
}

// The target is n log n: ratios of at most 15 and 13.3.
func BenchmarkPlanGrowth(b *testing.B) {
	sizes := []int{100, 1000, 10_000}
	var workloads []*workload
	for _, size := range sizes {
		workloads = append(workloads, newWorkload(b, size))
	}
	// Each size plans as many tools in a round, and so pays alike for garbage.
	// Its best round counts, since other work on the machine only adds time.
	best := []float64{math.Inf(1), math.Inf(1), math.Inf(1)}
	for b.Loop() {
		for i, w := range workloads {
			plans, start := 50_000/sizes[i], time.Now()
			for range plans {
				w.step(b)
			}
			best[i] = min(best[i], float64(time.Since(start))/float64(plans))
		}
	}
	b.ReportMetric(best[1], "ns/1k-plan")
	b.ReportMetric(best[1]/best[0], "1k/100")
	b.ReportMetric(best[2]/best[1], "10k/1k")
}

func BenchmarkPlanAndSearchUnchangedTools(b *testing.B) {
	w := newWorkload(b, 1000)
	w.plan.Search("file", 8)
	rebuilds := 0
	for b.Loop() {
		before := w.plan.memory.index
		w.step(b)
		if w.plan.Search("tool7", 8); w.plan.memory.index != before {
			rebuilds++
		}
	}
	b.ReportMetric(float64(rebuilds), "rebuilds")
}
