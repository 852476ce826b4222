package sandbox

import (
	"context"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/wasmhost/wasmhost/internal/linear"
	"github.com/wasmhost/wasmhost/internal/rewrite"
	"github.com/wasmhost/wasmhost/internal/wasi"
)

// An instance is a wazero module with its memory and WASI state. One run at a
// time uses it.
type instance struct {
	module    api.Module
	memory    *linear.Memory
	wasi      wasi.State
	globals   []api.MutableGlobal
	tainted   api.Global
	functions map[string]*function
	// run is nil while the host itself sets the size of the memory.
	run       *run
	idleSince time.Time
}

// A function is an export, with the machine stack that wazero keeps for it.
type function struct {
	api.Function
	stack reflect.Value
}

func newFunction(exported api.Function) *function {
	f := &function{Function: exported}
	if value := reflect.Indirect(reflect.ValueOf(exported)); value.Kind() == reflect.Struct {
		f.stack = value.FieldByName("stack")
	}
	return f
}

// stackSize reads a field that wazero does not export. The alternative, a depth
// counter in every function of the guest, costs time and only estimates. Should
// the field go, wazero's own, higher ceiling still holds, and a test fails.
func (f *function) stackSize() int {
	if f.stack.Kind() != reflect.Slice {
		return 0
	}
	return f.stack.Len()
}

// instantiate makes an instance for r, and runs none of its code.
func (c *code) instantiate(r *run) (*instance, error) {
	if err := r.allowMemory(c.minimum); err != nil {
		return nil, err
	}
	memory, err := linear.Reserve(int(r.call.Memory))
	if err != nil {
		return nil, err
	}
	i := &instance{memory: memory, functions: map[string]*function{}}
	if !memory.Grow(int(c.minimum)) {
		memory.Free()
		return nil, memoryError(r.call.Memory)
	}
	config := i.wasi.Configure(wazero.NewModuleConfig().WithName("").WithStartFunctions().WithArgs(r.call.Args...))
	for _, pair := range r.call.Env {
		config = config.WithEnv(pair[0], pair[1])
	}
	allocator := experimental.MemoryAllocatorFunc(func(_, _ uint64) experimental.LinearMemory { return i })
	if i.module, err = c.runtime.InstantiateModule(experimental.WithMemoryAllocator(r.Context, allocator), c.module, config); err != nil {
		memory.Free()
		return nil, fmt.Errorf("the module cannot be instantiated: %w", err)
	}
	i.findGlobals()
	return i, nil
}

func (i *instance) findGlobals() {
	i.tainted = i.module.ExportedGlobal(rewrite.ExportTainted)
	for {
		global, ok := i.module.ExportedGlobal(rewrite.ExportGlobalPrefix + strconv.Itoa(len(i.globals))).(api.MutableGlobal)
		if !ok {
			return
		}
		i.globals = append(i.globals, global)
	}
}

// Reallocate is how wazero grows the memory.
func (i *instance) Reallocate(size uint64) []byte {
	r := i.run
	if r == nil {
		return i.memory.Bytes()
	}
	if int64(size) > r.call.Memory {
		r.outOfMemory = true
		return nil
	}
	if err := r.allowMemory(int64(size)); err != nil {
		r.stop(err)
	}
	if !i.memory.Grow(int(size)) {
		return nil
	}
	return i.memory.Bytes()
}

// Free does nothing: wazero calls it from inside proc_exit, when the host may
// still hold bytes of the memory. close frees it.
func (i *instance) Free() {}

// syncSize tells wazero the size that the host gave the memory. Its API only
// grows, but it takes whatever Reallocate returns, shorter or longer.
func (i *instance) syncSize() bool {
	size := len(i.memory.Bytes())
	view := i.module.ExportedMemory(rewrite.ExportMemory)
	if view == nil {
		return size == 0
	}
	if int(view.Size()) != size {
		view.Grow(1)
	}
	return int(view.Size()) == size
}

func (i *instance) export(name string) *function {
	f := i.functions[name]
	if f == nil {
		exported := i.module.ExportedFunction(name)
		if exported == nil {
			return nil
		}
		f = newFunction(exported)
		i.functions[name] = f
	}
	return f
}

// dropGrownStacks keeps an idle instance small.
func (i *instance) dropGrownStacks() {
	for name, f := range i.functions {
		if f.stackSize() > 128<<10 {
			delete(i.functions, name)
		}
	}
}

func (i *instance) close() {
	_ = i.module.Close(context.Background())
	i.memory.Free()
}
