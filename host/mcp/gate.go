package mcp

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

var errStopping = errors.New("the server is stopping")

// A gate counts work in flight, and refuses what is past its limit.
type gate struct {
	limit int
	full  error

	mu     sync.Mutex
	inside int
	closed bool
	// empty is closed once the gate is, and all work has left.
	empty chan struct{}
}

func newGate(limit int, what, setting string) *gate {
	full := fmt.Errorf("the server has its limit of %d %s (%s): try again shortly", limit, what, setting)
	return &gate{limit: limit, full: full, empty: make(chan struct{})}
}

func newCallGate(config *Config) *gate {
	return newGate(config.MaxCalls, "requests in flight", "serve.max_calls")
}

func (g *gate) enter() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.closed:
		return errStopping
	case g.inside >= g.limit:
		return g.full
	}
	g.inside++
	return nil
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.inside--; g.closed && g.inside == 0 {
		close(g.empty)
	}
}

// drain lets nothing more in, and waits for the rest to leave.
func (g *gate) drain(ctx context.Context) error {
	g.mu.Lock()
	idle := g.inside == 0
	if idle && !g.closed {
		close(g.empty)
	}
	g.closed = true
	g.mu.Unlock()
	if idle {
		return nil
	}
	select {
	case <-g.empty:
		return nil
	case <-ctx.Done():
		return errors.New("calls were still running when the server had to stop, and were aborted (serve.drain_timeout)")
	}
}
