package sandbox

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/wasmhost/wasmhost/internal/codecache"
	"github.com/wasmhost/wasmhost/internal/extism"
	"github.com/wasmhost/wasmhost/internal/rewrite"
)

// code is a compiled module. Each has a wazero runtime to itself, so that
// closing it frees everything, and its cache entry is a folder of its own.
type code struct {
	runtime wazero.Runtime
	cache   wazero.CompilationCache
	module  wazero.CompiledModule
	// plugin is there in place of runtime and module, for an Extism plugin.
	plugin *extism.Code
	// minimum is the size in bytes at which its memory starts.
	minimum int64
}

func (c *code) close() {
	ctx := context.Background()
	if c.runtime != nil {
		_ = c.runtime.Close(ctx)
	}
	if c.plugin != nil {
		_ = c.plugin.Close(ctx)
	}
	if c.cache != nil {
		_ = c.cache.Close(ctx)
	}
}

// compile takes a module from the cache, or checks, rewrites and compiles it.
func (e *Engine) compile(source Source) (*code, error) {
	version, options := rewrite.Version, rewrite.Options{}
	if source.Extism {
		version, options.Redirect = version+extism.Version, extism.Redirect
	}
	entry := codecache.Open(e.config.CacheDir, source.Digest, version)
	if metered, dir, ok := entry.Load(); ok {
		if compiled, err := compileMetered(e.ctx, metered, dir, source.Extism); err == nil {
			return compiled, nil
		}
		entry.Remove()
	}

	select {
	case e.compiler <- struct{}{}:
		defer func() { <-e.compiler }()
	case <-e.ctx.Done():
		return nil, ErrClosed
	}
	original, err := source.Code()
	if err != nil {
		return nil, err
	}
	if e.config.Compiling != nil {
		defer e.config.Compiling(source.Name)()
	}
	metered, err := rewrite.Rewrite(original, options)
	if err != nil {
		return nil, err
	}
	var compiled *code
	compileIn := func(dir string) error {
		if e.config.Child != nil {
			if err = compileInChild(e.ctx, *e.config.Child, metered, dir, source.Extism); err != nil {
				return err
			}
		}
		// After a child, this finds the machine code in dir, or does work that is known to end.
		compiled, err = compileMetered(e.ctx, metered, dir, source.Extism)
		return err
	}
	cacheErr := entry.Store(metered, compileIn)
	if _, final := errors.AsType[childError](err); compiled == nil && !final {
		// wazero's error does not say whether the module or the disk is at fault.
		err = compileIn("")
	}
	if failure, ok := errors.AsType[childError](err); ok {
		return nil, failure.error
	} else if err != nil && e.ctx.Err() != nil {
		return nil, ErrClosed
	} else if err != nil {
		return nil, fmt.Errorf("the module is not valid WebAssembly; build it again: %w", err)
	}
	if cacheErr != nil {
		e.config.Logger.Warn("compiled code cannot be cached, so every start will be slow", "error", cacheErr)
	}
	return compiled, nil
}

func compileMetered(ctx context.Context, metered []byte, cacheDir string, isPlugin bool) (compiled *code, err error) {
	c := &code{}
	config := wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2).WithDebugInfoEnabled(false)
	if cacheDir != "" {
		if c.cache, err = wazero.NewCompilationCacheWithDir(cacheDir); err != nil {
			return nil, err
		}
		config = config.WithCompilationCache(c.cache)
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the compiler gave up: %v", cause)
		}
		if err != nil {
			c.close()
			compiled = nil
		}
	}()
	ctx = experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0))
	if isPlugin {
		c.plugin, err = compilePlugin(ctx, metered, config)
		return c, err
	}
	c.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	if c.module, err = c.runtime.CompileModule(ctx, metered); err != nil {
		return nil, err
	}
	if memory := c.module.ExportedMemories()[rewrite.ExportMemory]; memory != nil {
		c.minimum = int64(memory.Min()) * wasmPage
	}
	return c, link(ctx, c.runtime, c.module)
}
