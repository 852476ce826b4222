// Package codemode lets a model write JavaScript that calls tools.
//
// It adds two core tools: exec runs a script in a cell, and wait collects more
// from a cell that is still running. The engine is a guest with no grants, under
// the limits of any other, and each call that a script makes takes the whole
// pipeline. docs/code-mode.md describes what a script can use.
package codemode

//go:generate go run ../../internal/embedded/generate javascript

import (
	"cmp"
	"embed"
	"time"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/embedded"
	"github.com/wasmhost/wasmhost/registry"
)

//go:embed guests
var files embed.FS

// A Config configures [Tools]. The zero value works.
type Config struct {
	// Only takes the tools that a script can call out of the model's list and
	// out of its search. The description of exec then names them.
	Only bool
	// Wait is how long exec and wait wait for a script, unless the model says
	// otherwise; 10 seconds by default.
	Wait time.Duration
	// Limits replace the engine's for scripts, where they are not zero. Timeout
	// counts only the time that a script computes, not the time that it waits.
	Limits wasm.Limits
}

// Tools contributes exec and wait. Add it with [registry.Builder.CoreTools]. It
// is safe for concurrent use.
type Tools struct {
	only         bool
	wait         time.Duration
	module       *wasm.Module
	engine       registry.Executor
	limits       wasm.Limits
	cells        cells
	descriptions descriptions
}

// forever is the engine's own deadline. A cell is stopped by its meter, or ends
// with its session.
const forever = 100 * 365 * 24 * time.Hour

// New returns the tools. The JavaScript engine is compiled at the first exec.
func New(engine *wasm.Engine, config Config) (*Tools, error) {
	module, err := embedded.Load(engine, files, "javascript")
	if err != nil {
		return nil, err
	}
	bound := config.Limits
	bound.Timeout = forever
	extension, err := module.Bind(wasm.Binding{ID: "core:javascript", Limits: bound})
	if err != nil {
		module.Close()
		return nil, err
	}
	t := &Tools{only: config.Only, wait: cmp.Or(config.Wait, 10*time.Second), module: module, engine: extension.Tools()[0]}
	t.cells.init()
	t.limits.Timeout = cmp.Or(config.Limits.Timeout, engine.Limits().Timeout)
	t.limits.Message = cmp.Or(config.Limits.Message, engine.Limits().Message)
	return t, nil
}

// Tools implements [registry.Contributor].
func (t *Tools) Tools() []registry.Executor {
	// Each plan gets its own, which hold that plan's tools.
	reach := new(reach)
	return []registry.Executor{&execTool{t, reach}, &waitTool{t, reach}}
}

// Close frees the engine once its cells have ended, as they do with their sessions.
func (t *Tools) Close() error { return t.module.Close() }
