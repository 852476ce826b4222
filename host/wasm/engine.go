// Package wasm turns WebAssembly modules into tools.
//
// An [Engine] loads a [Module], which is code and can be shared by all tenants.
// Binding a module to one tenant's grants, settings and secrets gives an
// [Extension], which is a tool contributor. A [Set] holds extensions that come
// and go at run time.
//
// Whatever bytes a module is made of, a call touches only what was granted,
// stops when its context ends, and leaves nothing for the next call (or, for an
// Extism plugin, for another session). It is not
// protected from timing side channels or from bugs in the compiler; see
// docs/security.md.
package wasm

import (
	"cmp"
	"crypto/x509"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"path/filepath"
	"runtime"
	"time"

	"github.com/wasmhost/wasmhost/internal/broker"
	"github.com/wasmhost/wasmhost/internal/sandbox"
)

// Config configures an [Engine]. The zero value works.
type Config struct {
	// CacheDir keeps compiled code between runs; without it, each process
	// compiles anew. What is found there is run as machine code, so it must be
	// the user's alone. Guests are kept out of it.
	CacheDir string
	// Limits are the defaults of every extension.
	Limits Limits
	// MemoryBudget bounds the guest memory of all calls in flight. Past it,
	// calls wait, and extensions take turns. The default is 4 GiB.
	MemoryBudget int64
	// IdleInstances is how many rewound instances of a module are kept ready,
	// by default twice the cores and at least 8. Each is freed after one or two
	// IdleTimeouts, by default 30 seconds, without a call.
	IdleInstances int
	IdleTimeout   time.Duration
	// ExtismInstances is how many instances of Extism plugins are kept for their
	// sessions, by default 256. Past that, or past a quarter of MemoryBudget in
	// all, the longest idle is freed and its plugin forgets its state.
	ExtismInstances int
	// PortableRewind compares all memory with the snapshot after a call, as on
	// other systems, instead of asking Linux which pages were written.
	PortableRewind bool
	Compiler       Compiler
	Network        Network
	// Compiling, if set, is called when a module starts to compile, which takes
	// seconds. The function that it returns is called at the end.
	Compiling func(name string) (done func())
	// Logger gets the engine's own warnings. Logs of guests are events of their call.
	Logger *slog.Logger
}

// Compiler says where a module is compiled that the cache lacks.
type Compiler struct {
	// InChild compiles in a child process, which is killed at the limits below.
	// Otherwise nothing can stop a compilation. The child is the running program
	// itself, which does the work while its packages initialize and never
	// reaches main. Without a CacheDir, the parent has to compile again.
	InChild bool
	Timeout time.Duration // by default 2 minutes
	Memory  int64         // in bytes; by default 4 GiB
}

func (c Compiler) child() *sandbox.ChildLimits {
	if !c.InChild {
		return nil
	}
	return &sandbox.ChildLimits{Timeout: cmp.Or(c.Timeout, 2*time.Minute), Memory: cmp.Or(c.Memory, 4<<30)}
}

// Network says how the requests of guests leave the machine.
type Network struct {
	// PrivateHosts are names that may resolve to private or loopback addresses.
	// A guest still needs a grant for them.
	PrivateHosts []string
	// RootCAs replaces the system's certificate authorities.
	RootCAs *x509.CertPool
	Proxy   *url.URL
	// Transport replaces the network, for tests. Grants and secrets still
	// apply, but no address is checked.
	Transport http.RoundTripper
}

// An Engine compiles and runs modules. A process needs one. It is safe for
// concurrent use.
type Engine struct {
	sandbox  *sandbox.Engine
	broker   *broker.Broker
	limits   Limits
	cacheDir string
}

// NewEngine returns an engine. It reads nothing and compiles nothing yet.
func NewEngine(config Config) (*Engine, error) {
	limits := config.Limits.over(defaultLimits)
	if err := limits.check(); err != nil {
		return nil, err
	}
	if min(config.MemoryBudget, config.Compiler.Memory) < 0 || min(config.IdleInstances, config.ExtismInstances) < 0 ||
		min(config.IdleTimeout, config.Compiler.Timeout) < 0 {
		return nil, errors.New("a size, number or time in the engine's configuration cannot be negative; zero means its default")
	}
	cacheDir, err := absolute(config.CacheDir)
	if err != nil {
		return nil, err
	}
	network, err := broker.New(broker.Config{
		PrivateHosts: config.Network.PrivateHosts, RootCAs: config.Network.RootCAs,
		Proxy: config.Network.Proxy, Transport: config.Network.Transport,
	})
	if err != nil {
		return nil, err
	}
	return &Engine{broker: network, limits: limits, cacheDir: cacheDir, sandbox: sandbox.NewEngine(sandbox.Config{
		CacheDir:      cacheDir,
		MemoryBudget:  cmp.Or(config.MemoryBudget, 4<<30),
		IdleInstances: cmp.Or(config.IdleInstances, max(8, 2*runtime.GOMAXPROCS(0))),
		IdleTimeout:   cmp.Or(config.IdleTimeout, 30*time.Second),
		Residents:     cmp.Or(config.ExtismInstances, 256),
		Portable:      config.PortableRewind,
		Child:         config.Compiler.child(),
		Compiling:     config.Compiling,
		Logger:        cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
	})}, nil
}

// Close refuses further calls, and frees every module once its calls have ended.
func (e *Engine) Close() error {
	e.sandbox.Close()
	e.broker.Close()
	return nil
}

func absolute(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	return filepath.Abs(path)
}

// Limits returns the engine's limits, with the defaults filled in.
func (e *Engine) Limits() Limits { return e.limits }
