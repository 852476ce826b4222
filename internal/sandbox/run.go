package sandbox

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/wasmhost/wasmhost/internal/budget"
	"github.com/wasmhost/wasmhost/internal/wasi"
)

const (
	wasmPage = 64 << 10
	// maxStack bounds the machine stack of a guest. wazero doubles a stack as it
	// fills, so a little over half of this can be used.
	maxStack = 16 << 20
	// smallMemory and smallStack are what a call may use before it must take
	// its whole limit from the budget.
	smallMemory = 30 << 20
	smallStack  = 2 << 20
	// slice is how long a guest runs before it lets other goroutines go first.
	slice = time.Millisecond
)

// A Host serves the ABI's functions during one call. The bytes that it is given
// are the guest's memory, and good only until it returns.
type Host interface {
	// Serve answers a request. A failed reply is an abi.Error.
	Serve(ctx context.Context, function string, request []byte) (reply []byte, failed bool)
	// Output takes the export's answer. An error stops the guest.
	Output(message []byte) error
}

// A Call is one run of an export.
type Call struct {
	Export string
	// Input, if not nil, is the message whose length the export gets.
	Input []byte
	Host  Host
	World wasi.World
	// Plugin is for an Extism plugin, which gets Input itself.
	Plugin *PluginCall
	// Begin, if set, gets the context that ends at the time limit, before the
	// guest runs. What must stop with the call, such as its files, is made here.
	Begin func(context.Context) error
	// Args and Env are for a command. Env has pairs of name and value.
	Args []string
	Env  [][2]string

	Memory  int64
	Timeout time.Duration
	// Owner takes turns with other owners when calls wait for memory.
	Owner *budget.Owner
	// Cost, if set, is filled in.
	Cost *Cost
}

// A Cost is what a call took. Memory never shrinks during one, so its last size is its peak.
type Cost struct {
	Time   time.Duration
	Memory int64
}

func (c *Cost) measure(start time.Time, memory func() int64) {
	c.Time, c.Memory = time.Since(start), memory()
}

// A run is a Call under way. It is the context that wazero hands to host
// functions, which is how they find it.
type run struct {
	context.Context
	engine   *Engine
	call     *Call
	instance *instance
	function *function
	// host is nil while the guest initializes.
	host    Host
	pending []byte

	nested, large bool
	outOfMemory   bool
	stopped       error
	yieldAt       time.Time
}

type insideCall struct{}

// start waits for memory, and then starts the clock.
func (e *Engine) start(ctx context.Context, call *Call) (r *run, end func(), err error) {
	r = &run{Context: ctx, engine: e, call: call, nested: ctx.Value(insideCall{}) == e}
	if err := r.acquire(e.small, smallMemory+smallStack); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeoutCause(context.WithValue(ctx, insideCall{}, e), call.Timeout, &TimeoutError{call.Timeout})
	r.Context = ctx
	e.running.Add(1)
	end = func() {
		cancel()
		e.running.Add(-1)
		e.small.Release(smallMemory + smallStack)
		if r.large {
			e.large.Release(call.Memory + maxStack)
		}
	}
	if call.Begin != nil {
		if err := call.Begin(ctx); err != nil {
			end()
			return nil, nil, err
		}
	}
	return r, end, nil
}

func (r *run) acquire(pool *budget.Pool, amount int64) error {
	if r.nested {
		// The outer call holds memory until this one ends.
		pool.Overdraw(amount)
		return nil
	}
	return pool.Acquire(r.Context, r.call.Owner, amount)
}

// growLarge waits until the budget covers the call's whole limit.
func (r *run) growLarge() error {
	if r.large {
		return nil
	}
	err := r.acquire(r.engine.large, r.call.Memory+maxStack)
	r.large = err == nil
	return err
}

// allowMemory says whether the guest's memory may have that size.
func (r *run) allowMemory(size int64) error {
	switch {
	case size > r.call.Memory:
		return memoryError(r.call.Memory)
	case size > smallMemory:
		return r.growLarge()
	}
	return nil
}

var errStopped = errors.New("stopped")

// stop ends the guest from inside a host function.
func (r *run) stop(cause error) {
	r.stopped = cause
	panic(errStopped)
}

// tick runs whenever the guest has used up its fuel.
func (r *run) tick() {
	if size := r.function.stackSize(); size > maxStack {
		r.stop(errStack)
	} else if size > smallStack {
		if err := r.growLarge(); err != nil {
			r.stop(err)
		}
	}
	// Go switches goroutines only every 10 ms, too seldom to keep deadlines when
	// guests outnumber cores. While they do not, yielding would only cost.
	if r.engine.running.Load() <= r.engine.cores {
		return
	}
	if now := time.Now(); r.yieldAt.IsZero() {
		r.yieldAt = now.Add(slice)
	} else if now.After(r.yieldAt) {
		runtime.Gosched()
		r.yieldAt = time.Now().Add(slice)
	}
}

// invoke runs an export, if the instance has it.
func (r *run) invoke(export string, parameters ...uint64) error {
	if r.function = r.instance.export(export); r.function == nil {
		return nil
	}
	if r.Err() != nil {
		return context.Cause(r.Context)
	}
	if err := r.function.CallWithStack(r, parameters); err != nil {
		return r.explain(err)
	}
	return nil
}

// serve runs the call's export, with all that the call was given.
func (r *run) serve(before ...string) error {
	var parameters []uint64
	if r.call.Input != nil {
		parameters = []uint64{uint64(len(r.call.Input))}
	}
	if cost := r.call.Cost; cost != nil {
		defer cost.measure(time.Now(), func() int64 { return int64(len(r.instance.memory.Bytes())) })
	}
	r.host, r.pending = r.call.Host, r.call.Input
	r.instance.wasi.Begin(r.Context, r.call.World)
	defer r.instance.wasi.End(r.instance.module)
	for _, export := range before {
		if err := r.invoke(export); err != nil {
			return err
		}
	}
	if r.instance.export(r.call.Export) == nil {
		return brokenABI("it does not export %s", r.call.Export)
	}
	err := r.invoke(r.call.Export, parameters...)
	if err == nil && r.outOfMemory {
		r.call.World.Refused(memoryError(r.call.Memory))
	}
	return err
}
