package sandbox

import (
	"context"
	"fmt"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/wasmhost/wasmhost/internal/extism"
	"github.com/wasmhost/wasmhost/internal/linear"
	"github.com/wasmhost/wasmhost/internal/rewrite"
	"github.com/wasmhost/wasmhost/internal/wasi"
)

const (
	// pluginQuantum is less than a guest's usual fuel, since the SDK's functions
	// take microseconds, cost no fuel, and do not look at the deadline.
	pluginQuantum = rewrite.Quantum / 16
	// maxStaleFiles bounds the descriptors that a plugin has left from earlier calls.
	maxStaleFiles = 4096
)

// A PluginCall is what a [Call] of an Extism plugin has in place of a Host.
type PluginCall struct {
	// Resident keeps the instance for the next call. If nil, nothing is kept.
	Resident *Resident
	Host     extism.Host
	Limits   extism.Limits
	// Result is set if the call returns no error.
	Result extism.Result
}

// A plugin is an instance of an Extism plugin. Its memory limit is for the
// guest's memory and the kernel's together.
type plugin struct {
	// instance has the WASI state, and the run under way. Its memory is unused.
	instance
	extism      *extism.Instance
	memories    []*linear.Memory
	initialized bool
}

type runKey struct{}

// compilePlugin compiles and links through the SDK, which makes its own runtime.
func compilePlugin(ctx context.Context, metered []byte, config wazero.RuntimeConfig) (*extism.Code, error) {
	functions := []extism.Function{{
		Module: rewrite.TickModule, Name: rewrite.TickName, Results: []api.ValueType{api.ValueTypeI32}, Call: pluginTick,
	}}
	for name, definition := range wasi.Definitions() {
		guarded := wasi.Guard(definition, wasiState)
		functions = append(functions, extism.Function{
			Module: wasi.ModuleName, Name: name, Params: definition.ParamTypes(), Results: definition.ResultTypes(),
			Call: func(ctx context.Context, stack []uint64) {
				r := ctx.Value(runKey{}).(*run)
				guarded(r, r.instance.module, stack)
			},
		})
	}
	return extism.Compile(ctx, metered, config, functions)
}

func pluginTick(ctx context.Context, stack []uint64) {
	r := running(ctx.Value(runKey{}).(*run))
	// The SDK keeps to itself the function that it calls, whose stack a tick
	// measures. wazero hands out the same object as the call's snapshotter.
	if called, _ := experimental.GetSnapshotter(ctx).(api.Function); r.function == nil || r.function.Function != called {
		r.function = newFunction(called)
	}
	r.tick()
	stack[0] = pluginQuantum
}

// runPlugin makes the call in the resident's instance, or in a new one.
func (r *run) runPlugin(from *pool) (err error) {
	call := r.call.Plugin
	p := r.engine.residents.take(call.Resident)
	if p == nil {
		if p, err = from.code.instantiatePlugin(r); err != nil {
			return err
		}
	}
	keep := false
	defer func() {
		if p.run = nil; keep {
			r.engine.residents.keep(call.Resident, from, p)
		} else {
			p.close()
		}
	}()
	if err := r.allowMemory(p.size()); err != nil {
		// One that never got its turn has done nothing.
		keep = call.Resident != nil && p.initialized && r.Err() != nil
		return err
	}
	if cost := r.call.Cost; cost != nil {
		defer cost.measure(time.Now(), p.size)
	}
	r.instance, p.run = &p.instance, r
	p.wasi.Begin(r.Context, r.call.World)
	defer p.wasi.Suspend()
	if err := p.initialize(r); err != nil {
		return fmt.Errorf("during initialization, %w", err)
	}
	if call.Result, err = p.invoke(r, r.call.Export, r.call.Input); err != nil {
		return err
	}
	if r.outOfMemory {
		r.call.World.Refused(memoryError(r.call.Memory))
	}
	keep = call.Resident != nil && !p.extism.Spent(r.call.Export) && p.wasi.Open() <= maxStaleFiles
	return nil
}

// initialize runs as a part of the first call, with its settings and grants, as in Extism.
func (p *plugin) initialize(r *run) error {
	if p.initialized {
		return nil
	}
	for _, export := range []string{rewrite.ExportStart, p.extism.Initializer(r.call.Export)} {
		if export == "" || p.module.ExportedFunction(export) == nil {
			continue
		}
		result, err := p.invoke(r, export, nil)
		switch {
		case err != nil:
			return err
		case result.Err != nil:
			return result.Err
		case p.module.IsClosed():
			return &ExitError{}
		}
	}
	p.initialized = true
	return nil
}

func (p *plugin) invoke(r *run, export string, input []byte) (extism.Result, error) {
	if r.Err() != nil {
		return extism.Result{}, context.Cause(r.Context)
	}
	call := r.call.Plugin
	result, err := p.extism.Call(experimental.WithSnapshotter(context.WithValue(r.Context, runKey{}, r)), &extism.Call{
		Export: export, Input: input, Host: call.Host, Limits: call.Limits,
		Stop: func(cause error) {
			if r.stopped != nil {
				cause = r.stopped // the kernel was stopped first, and this is the echo
			}
			r.stop(cause)
		},
	})
	if err != nil || r.stopped != nil {
		return result, r.explain(err)
	}
	return result, nil
}

// instantiatePlugin runs no code of the guest, and leaves the memory limit to be checked.
func (c *code) instantiatePlugin(r *run) (_ *plugin, err error) {
	p := &plugin{}
	defer func() {
		// The allocator has no other way to report a failure.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			p.close()
			err = fmt.Errorf("the module cannot be instantiated: %w", err)
		}
	}()
	ctx := experimental.WithMemoryAllocator(r.Context, experimental.MemoryAllocatorFunc(func(initial, _ uint64) experimental.LinearMemory {
		memory, err := linear.Reserve(int(max(r.call.Memory, int64(initial))))
		if err != nil {
			panic(err)
		}
		p.memories = append(p.memories, memory)
		return pluginMemory{p, memory}
	}))
	if p.extism, err = c.plugin.Instantiate(ctx, p.wasi.Configure(wazero.NewModuleConfig())); err != nil {
		return nil, err
	}
	p.module = p.extism.Module()
	p.findGlobals()
	p.globals[len(p.globals)-1].Set(pluginQuantum) // the last is the fuel
	return p, nil
}

func (p *plugin) size() (size int64) {
	for _, memory := range p.memories {
		size += int64(len(memory.Bytes()))
	}
	return size
}

func (p *plugin) close() {
	if p.extism != nil {
		p.extism.Close()
	}
	for _, memory := range p.memories {
		memory.Free()
	}
}

// A pluginMemory is one of a plugin's two, as wazero wants it.
type pluginMemory struct {
	plugin *plugin
	memory *linear.Memory
}

func (m pluginMemory) Reallocate(size uint64) []byte {
	r := m.plugin.run
	total := m.plugin.size() - int64(len(m.memory.Bytes())) + int64(size)
	fits := r == nil || total <= r.call.Memory
	if r != nil && fits {
		if err := r.allowMemory(total); err != nil {
			r.stop(err)
		}
	}
	if fits && m.memory.Grow(int(size)) {
		return m.memory.Bytes()
	}
	if r != nil {
		r.outOfMemory = true
		// Refused memory, the SDK would write the input over the kernel's own state.
		if m.memory == m.plugin.memories[0] {
			r.stop(memoryError(r.call.Memory))
		}
	}
	return nil
}

// Free does nothing, as for an instance.
func (pluginMemory) Free() {}
