package toolsuggest_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/registry"
)

// BenchmarkStep sets a step beside one of the same home with the feature off.
func BenchmarkStep(b *testing.B) {
	for _, entries := range []int{0, 1_000, 10_000} {
		b.Run(fmt.Sprint(entries, " entries"), func(b *testing.B) {
			w := newWorld(b)
			if listed := make([]string, entries); entries > 0 {
				for i := range listed {
					listed[i] = fmt.Sprintf(`{"name":"p%d","source":"p.wasm"}`, i)
				}
				w.list(listed...).recommend()
			}
			on := w.open()
			off := w.open(func(c *wasmhost.Config, _ *host.Config) { c.Facts.Features[registry.FeatureToolSuggest] = false })
			on.step()
			before := w.requests.Load()
			var took [2]time.Duration
			for b.Loop() {
				for i, a := range []*agent{on, off} {
					start := time.Now()
					a.step()
					took[i] += time.Since(start)
				}
			}
			b.ReportMetric(float64(took[0].Nanoseconds())/float64(b.N), "ns/op")
			b.ReportMetric(float64(took[0])/float64(took[1]), "x-off")
			if made := w.requests.Load() - before; made > 0 {
				b.Errorf("steps made %d requests while the lists were fresh", made)
			}
		})
	}
}

// BenchmarkStepBesideHangingServers has a marketplace and an endpoint that never answer.
func BenchmarkStepBesideHangingServers(b *testing.B) {
	w := newWorld(b).stock("lint").recommend("lint")
	hang := func(_ http.ResponseWriter, r *http.Request) bool { <-r.Context().Done(); return true }
	w.intercept.Store(&hang)
	var longest time.Duration
	for b.Loop() {
		a := w.open(func(c *wasmhost.Config, _ *host.Config) { c.ToolSuggest.Wait = 0 })
		for range 5 {
			start := time.Now()
			a.step()
			longest = max(longest, time.Since(start))
		}
	}
	if b.ReportMetric(longest.Seconds()*1000, "longest-ms"); longest > 200*time.Millisecond {
		b.Errorf("a step took %v", longest)
	}
}
