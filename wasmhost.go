// Package wasmhost runs other people's agent tools without trusting them.
//
// A tool is a WebAssembly module. Each call gets a clean sandbox that holds only
// what the user granted. [Open] wires the parts together as the command line has
// them; a program that wants other wiring uses the parts themselves:
//
//   - [github.com/wasmhost/wasmhost/host/wasm] loads modules and grants them access,
//   - [github.com/wasmhost/wasmhost/registry] decides which tools a model sees,
//   - [github.com/wasmhost/wasmhost/host] dispatches the model's calls.
//
// Nothing here reads an environment variable or a home folder unless it is told to.
package wasmhost

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/codemode"
	"github.com/wasmhost/wasmhost/host/mcp"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/audit"
	"github.com/wasmhost/wasmhost/internal/redisstore"
	"github.com/wasmhost/wasmhost/internal/toolsuggest"
	"github.com/wasmhost/wasmhost/internal/upstream"
	"github.com/wasmhost/wasmhost/registry"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

// A Config describes a [Host]. The zero value has the built-in extensions, no
// workspace, and facts that close the gates of image generation and web search.
// [ReadHome] returns the command line's.
type Config struct {
	// Home is the folder of plugins, secrets and storage, or empty. No guest can reach it.
	Home string
	// Store is the URL of a Valkey or Redis database, such as "redis://host:6379/0",
	// for guests' storage and thread stores. If it is empty or "embedded", the
	// first is in the home and the second in memory.
	Store string
	Audit Audit
	// Getenv looks up the variables that [Extension.SecretEnv] names, and
	// OPENAI_API_KEY for imagegen. If it is nil, none is set.
	Getenv func(name string) string

	// Workspace is the folder of a session that names none.
	Workspace string
	Sandbox   sandboxfs.Preset
	// Paths are added to the preset's context, and Deny has globs that it denies.
	Paths []sandboxfs.Entry
	Deny  []string

	// Engine configures the host's engine. If Shared is set, that is used
	// instead and stays open, so that hosts of many tenants can have one.
	Engine wasm.Config
	Shared *wasm.Engine
	// Extensions are loaded by Open. One that fails to load costs only its own
	// tools, and plans report it.
	Extensions []Extension
	// MCPServers are further sources of tools. They run outside the sandbox.
	MCPServers []MCPServer
	// ToolSuggest is for the tools by which a model asks for what is missing.
	ToolSuggest ToolSuggest
	// Register adds the program's own tools, gates, observers and event sink.
	Register func(*registry.Builder)
	// Building, if set, is called when a folder of source starts to build. The
	// function that it returns is called at the end.
	Building func(dir string) (done func())
	// Signers, DockerConfig and Downloading are for the installer; see
	// [github.com/wasmhost/wasmhost/install.Config].
	Signers      []string
	DockerConfig string
	Downloading  func(what string, total int64) io.WriteCloser
	// Trace, if set, hears of each thing that a guest asks of the host.
	Trace func(extension string, trace wasm.Trace)

	// CodeMode, if set, adds exec and wait, by which a model's scripts call tools.
	CodeMode *codemode.Config

	Facts registry.Facts
	Hooks []host.Hook
	// Turn is what [Host.TurnConfig] returns.
	Turn host.TurnConfig

	// Serve is for an MCP server, whose Open can be [Host.NewMCPSession]. TokenEnv
	// names the variable that holds each user's token; see [Config.Tokens].
	Serve    mcp.Config
	TokenEnv map[string]string
}

// Audit configures a log with a line of JSON for each call; see docs/deploy.md.
type Audit struct {
	// File is appended to, and no guest can reach it. "-" is standard error, and
	// with none there is no log. While it cannot be written, calls are aborted.
	File string
	// Arguments adds each call's input, and its error, which may quote that.
	Arguments bool
}

// A Host is one tenant's extensions and policy. It is safe for concurrent use.
type Host struct {
	config   Config
	engine   *wasm.Engine
	registry *registry.Registry
	codeMode *codemode.Tools
	redis    *redisstore.Server
	// forbidden has the paths that no guest may touch.
	forbidden []string
	upstreams upstream.Set
	suggester *toolsuggest.Suggester
	// These are in the order in which they register.
	builtIn wasm.Set
	plugins *plugins
	byHand  wasm.Set

	mu      sync.Mutex
	loaded  []Loaded
	servers map[string]MCPServer
}

// Open returns a host with its extensions loaded.
func Open(ctx context.Context, config Config) (_ *Host, err error) {
	h := &Host{config: config, engine: config.Shared, servers: map[string]MCPServer{}}
	executable, _ := os.Executable()
	for _, path := range []string{config.Home, config.Engine.CacheDir, executable, config.Audit.File} {
		if path == "" || path == audit.Stderr {
			continue
		}
		if path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		h.forbidden = append(h.forbidden, path)
	}
	if _, err := h.Environment(""); err != nil {
		return nil, err
	}
	for _, server := range config.MCPServers {
		if err := h.AddMCPServer(server); err != nil {
			return nil, err
		}
	}
	suggest, err := config.ToolSuggest.checked()
	if err != nil {
		return nil, err
	}
	builder := registry.NewBuilder().MCPTools(&h.upstreams)
	if config.Audit.File != "" {
		log, err := audit.Open(config.Audit.File, config.Audit.Arguments)
		if err != nil {
			return nil, err
		}
		builder.Observers(log)
	}
	if h.engine == nil {
		if h.engine, err = wasm.NewEngine(config.Engine); err != nil {
			return nil, err
		}
	}
	if err := h.openPlugins(); err != nil {
		if config.Shared == nil {
			h.engine.Close()
		}
		return nil, err
	}
	h.openSuggester(suggest)
	if err := h.openStore(); err != nil {
		h.Close()
		return nil, err
	}
	if config.CodeMode != nil {
		if h.codeMode, err = codemode.New(h.engine, *config.CodeMode); err != nil {
			h.Close()
			return nil, err
		}
		builder.CoreTools(h.codeMode)
	}
	if config.Register != nil {
		config.Register(builder)
	}
	h.registry = builder.Tools(&h.builtIn, h.plugins, &h.byHand).Build()
	if err := h.loadConfigured(ctx); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// Close frees the extensions once their calls have ended. Close the sessions first.
func (h *Host) Close() error {
	h.upstreams.Close()
	h.suggester.Sources.Close()
	for _, loaded := range h.notInstalled() {
		h.Unload(loaded.ID())
	}
	h.plugins.close()
	if h.codeMode != nil {
		h.codeMode.Close()
	}
	if h.redis != nil {
		h.redis.Close()
	}
	if h.config.Shared == nil {
		return h.engine.Close()
	}
	return nil
}

// NewSession opens a session. Where config has no workspace, sandbox context or
// facts, it gets the host's, and where it has no stores, those that the host keeps for
// its User. Users share none. The host's hooks run before its own.
func (h *Host) NewSession(config host.Config) (*host.Session, error) {
	return h.newSession(config, false)
}

func (h *Host) newSession(config host.Config, overHTTP bool) (*host.Session, error) {
	environment, err := h.Environment(config.Workspace)
	if err != nil {
		return nil, err
	}
	config.Workspace = environment.Dir
	if config.Context != nil {
		environment.Context = h.protect(*config.Context)
	}
	config.Context = &environment.Context
	config.Environments = slices.Clone(config.Environments)
	for i := range config.Environments {
		config.Environments[i].Context = h.protect(config.Environments[i].Context)
	}
	if reflect.ValueOf(config.Facts).IsZero() {
		config.Facts = h.config.Facts
	}
	h.addStores(&config)
	config.Hooks = slices.Concat(h.config.Hooks, config.Hooks)
	if !config.Reviewer {
		config.Core = append(slices.Clip(config.Core), h.installTools(config.Client, overHTTP))
	}
	return host.NewSession(h.registry, config), nil
}

// TurnConfig returns the configured model and truncation policy, for starting turns.
func (h *Host) TurnConfig() host.TurnConfig { return h.config.Turn }
