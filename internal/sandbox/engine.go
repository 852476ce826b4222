// Package sandbox runs guests: it compiles a module, and gives each call a
// clean instance that is held to its limits. It knows nothing of tools or grants.
package sandbox

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wasmhost/wasmhost/internal/budget"
)

// ErrClosed is the error of a call that starts after the engine was closed.
var ErrClosed = errors.New("the engine is closed")

// Config is the configuration of an Engine. It has no defaults.
type Config struct {
	// CacheDir keeps compiled code, unless it is empty.
	CacheDir      string
	MemoryBudget  int64
	IdleInstances int
	IdleTimeout   time.Duration
	// Residents is how many instances of Extism plugins are kept between calls.
	// Together they may have a quarter of MemoryBudget, on top of it.
	Residents int
	// Portable turns off the fast way back to a snapshot.
	Portable bool
	// Child, if set, has a child process compile each module that the cache lacks.
	Child *ChildLimits
	// Compiling, if set, is told when a compilation starts, and done when it ends.
	Compiling func(name string) (done func())
	Logger    *slog.Logger
}

// An Engine holds what all programs share.
type Engine struct {
	config Config
	// A call takes a little from small to start, and its whole limit from large
	// if it outgrows that. One that holds both never waits again, so waiting
	// for more memory cannot deadlock.
	small, large *budget.Pool
	// compiler admits one compilation, which uses every core by itself.
	compiler chan struct{}
	// running counts the calls that have their memory.
	running atomic.Int32
	cores   int32
	ctx     context.Context
	cancel  context.CancelFunc

	residents residents

	mu   sync.Mutex
	held map[string]*Program
}

// NewEngine returns an engine. It starts nothing.
func NewEngine(config Config) *Engine {
	e := &Engine{
		config: config,
		small:  budget.New(config.MemoryBudget / 2), large: budget.New(config.MemoryBudget / 2),
		compiler: make(chan struct{}, 1), cores: int32(runtime.GOMAXPROCS(0)),
		held:      map[string]*Program{},
		residents: residents{maxCount: config.Residents, maxSize: config.MemoryBudget / 4},
	}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	return e
}

// Hold returns the program of a module, and does no work yet. All who hold one
// digest share its machine code and instances, which are freed when the last
// has called release and the last call has ended.
func (e *Engine) Hold(source Source) (p *Program, release func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if p = e.held[source.Digest]; p == nil {
		p = &Program{engine: e}
		e.held[source.Digest] = p
	}
	p.mu.Lock()
	p.source = source // the newest is the likeliest to find the bytes
	p.holders++
	p.mu.Unlock()
	return p, sync.OnceFunc(func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if p.addHolders(-1) == 0 {
			delete(e.held, source.Digest)
		}
	})
}

// Close refuses further calls, and frees each program once its calls have ended.
func (e *Engine) Close() {
	e.cancel()
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, p := range e.held {
		p.addHolders(0)
	}
}
