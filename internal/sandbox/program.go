package sandbox

import (
	"context"
	"sync"
	"time"

	"github.com/wasmhost/wasmhost/internal/rewrite"
)

// A Source is a module that has not been compiled yet.
type Source struct {
	// Name is for messages.
	Name string
	// Digest is that of the bytes that Code returns, as "sha256:" and hex.
	Digest string
	// Extism says that it is an Extism plugin.
	Extism bool
	// Code is called only if the cache lacks the module.
	Code func() ([]byte, error)
}

// A Program is a module that can be called. It is compiled when first needed,
// and again if it is called after its last holder let go.
type Program struct {
	engine *Engine

	mu      sync.Mutex
	source  Source
	loading *loading
	// holders is changed under the engine's lock too. users counts calls.
	holders, users int
	reaper         *time.Timer
}

// loading is a compilation, under way or done.
type loading struct {
	done chan struct{}
	pool *pool
	err  error
}

// Compile makes sure that the module is compiled.
func (p *Program) Compile(ctx context.Context) error {
	_, err := p.enter(ctx)
	p.leave()
	return err
}

// A Start says how a call gets its instance.
type Start int

const (
	// FromSnapshot starts from the state that initialization once left.
	FromSnapshot Start = iota
	// FromInitialization initializes a new instance.
	FromInitialization
	// AsCommand runs all of a new instance, its start function too, as the call.
	AsCommand
)

// Run makes one call in a clean instance, or in that of a plugin's [Resident].
func (p *Program) Run(ctx context.Context, start Start, call *Call) error {
	pool, err := p.enter(ctx)
	defer p.leave()
	if err != nil {
		return err
	}
	r, end, err := p.engine.start(ctx, call)
	if err != nil {
		return err
	}
	defer end()

	if call.Plugin != nil {
		return r.runPlugin(pool)
	}
	reusable, err := pool.get(r, start)
	if err != nil {
		return err
	}
	i := r.instance
	clean := false
	defer func() {
		if i.run = nil; clean && reusable {
			pool.put(i)
		} else {
			i.close()
		}
	}()
	i.run = r
	if start == AsCommand {
		return r.serve(rewrite.ExportStart)
	}
	// A guest that trapped, exited or was stopped is in no known state.
	err = r.serve()
	clean = err == nil
	return err
}

// enter waits for the compiled module. leave must follow, even after an error.
func (p *Program) enter(ctx context.Context) (*pool, error) {
	p.mu.Lock()
	p.users++
	if p.engine.ctx.Err() != nil {
		p.mu.Unlock()
		return nil, ErrClosed
	}
	if p.loading == nil {
		// The compilation outlives a caller that gives up, and serves the next.
		p.loading = &loading{done: make(chan struct{})}
		p.users++
		go p.load(p.loading, p.source)
	}
	l := p.loading
	p.mu.Unlock()
	select {
	case <-l.done:
		return l.pool, l.err
	default:
	}
	select {
	case <-l.done:
		return l.pool, l.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (p *Program) load(l *loading, source Source) {
	compiled, err := p.engine.compile(source)
	if l.err = err; err == nil {
		l.pool = newPool(compiled, &p.engine.config)
	}
	// In one step, or a module closed right after its first call would still seem in use.
	p.mu.Lock()
	defer p.mu.Unlock()
	close(l.done)
	p.dropUser()
}

func (p *Program) leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropUser()
}

func (p *Program) dropUser() {
	p.users--
	switch {
	case p.loading == nil:
	case p.users == 0 && p.unwanted():
		p.unload()
	case p.reaper == nil:
		p.reaper = time.AfterFunc(p.engine.config.IdleTimeout, p.reap)
	}
}

// reap frees idle instances, and forgets a failure so that it is tried again.
func (p *Program) reap() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reaper = nil; p.loading == nil {
		return
	}
	select {
	case <-p.loading.done:
	default:
		return
	}
	if p.loading.err != nil {
		p.unload()
	} else if p.loading.pool.trim(time.Now().Add(-p.engine.config.IdleTimeout)) > 0 {
		p.reaper = time.AfterFunc(p.engine.config.IdleTimeout, p.reap)
	}
}

func (p *Program) unwanted() bool { return p.holders == 0 || p.engine.ctx.Err() != nil }

// addHolders changes the number of holders, and returns it.
func (p *Program) addHolders(n int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.holders += n; p.users == 0 && p.loading != nil && p.unwanted() {
		p.unload()
	}
	return p.holders
}

func (p *Program) unload() {
	if p.reaper != nil {
		p.reaper.Stop()
	}
	if p.loading.pool != nil {
		p.engine.residents.drop(p.loading.pool)
		p.loading.pool.close()
	}
	p.loading, p.reaper = nil, nil
}
