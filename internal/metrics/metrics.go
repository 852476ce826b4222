// Package metrics counts a server's calls and requests, for Prometheus.
package metrics

import (
	"context"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/wasmhost/wasmhost/internal/audit"
	"github.com/wasmhost/wasmhost/registry"
)

// maxTools bounds the series, since a plugin may list new names for ever.
const maxTools = 2000

// Metrics is an observer of calls.
type Metrics struct {
	registry        *prometheus.Registry
	calls, requests *prometheus.CounterVec
	seconds         *prometheus.HistogramVec
	inFlight        prometheus.Gauge

	mu    sync.Mutex
	tools map[string]bool
}

// New returns metrics at zero, with those of the Go runtime and the process.
func New() *Metrics {
	all := prometheus.NewRegistry()
	// Of the heap's figures, only this one leaves garbage out, and so shows a leak.
	live := collectors.WithGoCollectorRuntimeMetrics(collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile(`^/gc/heap/live:bytes$`)})
	all.MustRegister(collectors.NewGoCollector(live), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(all)
	return &Metrics{
		registry: all, tools: map[string]bool{},
		calls: add.NewCounterVec(prometheus.CounterOpts{Name: "wasmhost_calls_total", Help: "Tool calls that have ended."}, []string{"tool", "outcome"}),
		seconds: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "wasmhost_call_duration_seconds", Help: "How long a tool call took, with its hooks and its waiting.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 4, 10),
		}, []string{"tool"}),
		inFlight: add.NewGauge(prometheus.GaugeOpts{Name: "wasmhost_calls_in_flight", Help: "Tool calls that run or wait."}),
		requests: add.NewCounterVec(prometheus.CounterOpts{Name: "wasmhost_http_requests_total", Help: "Requests to /mcp that have ended."}, []string{"code"}),
	}
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

// Counting counts the requests of next by their status.
func (m *Metrics) Counting(next http.Handler) http.Handler {
	return promhttp.InstrumentHandlerCounter(m.requests, next)
}

type startKey struct{}

// CallContext notes when a call came.
func (m *Metrics) CallContext(ctx context.Context, _ registry.CallInfo) context.Context {
	m.inFlight.Inc()
	return context.WithValue(ctx, startKey{}, time.Now())
}

// CallStarted implements [registry.Observer].
func (*Metrics) CallStarted(context.Context, registry.CallInfo) {}

// CallFinished counts a call.
func (m *Metrics) CallFinished(ctx context.Context, call registry.CallInfo, outcome registry.Outcome) {
	m.inFlight.Dec()
	tool := m.label(call)
	m.calls.WithLabelValues(tool, audit.Word(outcome)).Inc()
	m.seconds.WithLabelValues(tool).Observe(time.Since(ctx.Value(startKey{}).(time.Time)).Seconds())
}

func (m *Metrics) label(call registry.CallInfo) string {
	if call.Owner == "" {
		return "(unknown)"
	}
	name := call.Tool.String()
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.tools[name] && len(m.tools) == maxTools {
		return "(other)"
	}
	m.tools[name] = true
	return name
}
