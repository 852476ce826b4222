package main

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/wasmhost/wasmhost"
)

const (
	readyTimeout = 800 * time.Millisecond
	// readyFor keeps callers, who need no token here, from loading the store.
	readyFor = 250 * time.Millisecond
)

// addProbes serves /healthz and /readyz, for a server that stops when ctx ends.
func addProbes(ctx context.Context, mux *http.ServeMux, h *wasmhost.Host) {
	ready := &readiness{host: h}
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		switch {
		case ctx.Err() != nil:
			http.Error(w, "stopping", http.StatusServiceUnavailable)
		case !ready.check(ctx):
			http.Error(w, "the store does not answer; the server's log says why", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ok")
		}
	})
}

type readiness struct {
	host *wasmhost.Host

	mu      sync.Mutex
	checked time.Time
	err     error
}

func (r *readiness) check(ctx context.Context) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.checked) > readyFor {
		ctx, cancel := context.WithTimeout(ctx, readyTimeout)
		defer cancel()
		err := r.host.Ready(ctx)
		if err != nil && r.err == nil {
			say("wasmhost: warning", "not ready: "+err.Error())
		}
		r.checked, r.err = time.Now(), err
	}
	return r.err == nil
}
