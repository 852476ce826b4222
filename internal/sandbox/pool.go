package sandbox

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wasmhost/wasmhost/abi"
)

// A pool hands out clean instances of one compiled module.
type pool struct {
	code   *code
	config *Config
	// initializing admits one initialization at a time until there is a snapshot.
	initializing chan struct{}
	snapshot     atomic.Pointer[snapshot]
	// unsavable is set if initialization leaves more than a snapshot can hold.
	unsavable atomic.Bool

	mu sync.Mutex
	// idle has the longest idle first. The last is the warmest.
	idle []*instance
}

func newPool(compiled *code, config *Config) *pool {
	return &pool{code: compiled, config: config, initializing: make(chan struct{}, 1)}
}

// get sets r.instance, and reports whether it can go back to the pool.
func (p *pool) get(r *run, start Start) (reusable bool, err error) {
	defer func() {
		if err != nil && r.instance != nil {
			r.instance.close()
		}
	}()
	switch {
	case start == AsCommand:
		r.instance, err = p.code.instantiate(r)
		return false, err
	case start == FromSnapshot && p.snapshot.Load() == nil && !p.unsavable.Load():
		if err := p.makeSnapshot(r); err != nil {
			return false, err
		}
	}
	s := p.snapshot.Load()
	switch {
	case r.instance != nil:
		return s != nil, nil
	case start == FromInitialization || s == nil:
		_, err := p.initialize(r)
		return false, err
	}
	if err := r.allowMemory(int64(len(s.image.Bytes()))); err != nil {
		return false, err
	}
	if r.instance = p.takeIdle(r.call.Memory); r.instance != nil {
		return true, nil
	}
	if r.instance, err = p.code.instantiate(r); err != nil {
		return false, err
	}
	return true, r.instance.adopt(s)
}

func (p *pool) initialize(r *run, also ...string) (savable bool, err error) {
	if r.instance, err = p.code.instantiate(r); err != nil {
		return false, err
	}
	r.instance.run = r
	defer func() { r.instance.run = nil }()
	return r.initialize(also...)
}

// makeSnapshot leaves r with the instance that it initialized, unless another
// call got there first.
func (p *pool) makeSnapshot(r *run) error {
	select {
	case p.initializing <- struct{}{}:
		defer func() { <-p.initializing }()
	case <-r.Done():
		return context.Cause(r.Context)
	}
	if p.snapshot.Load() != nil || p.unsavable.Load() {
		return nil
	}
	savable, err := p.initialize(r, abi.ExportPrepare)
	if err != nil {
		return err
	}
	if !savable {
		p.unsavable.Store(true)
		return nil
	}
	if r.outOfMemory {
		// What one caller's limit made of it must not be what all start from.
		return memoryError(r.call.Memory)
	}
	s, err := r.instance.save(p.config.Portable)
	if err != nil {
		return err
	}
	p.snapshot.Store(s)
	return r.instance.adopt(s)
}

// takeIdle returns the warmest instance whose memory can grow to limit.
func (p *pool) takeIdle(limit int64) *instance {
	p.mu.Lock()
	defer p.mu.Unlock()
	for n, i := range slices.Backward(p.idle) {
		if int64(i.memory.Capacity()) >= limit {
			p.idle = slices.Delete(p.idle, n, n+1)
			return i
		}
	}
	return nil
}

// put rewinds an instance at once, so that no caller's data lies idle.
func (p *pool) put(i *instance) {
	if !i.rewind(p.snapshot.Load()) {
		i.close()
		return
	}
	i.idleSince = time.Now()
	var surplus *instance
	p.mu.Lock()
	if p.idle = append(p.idle, i); len(p.idle) > p.config.IdleInstances {
		surplus = p.idle[0]
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.mu.Unlock()
	if surplus != nil {
		surplus.close()
	}
}

// trim closes the instances idle since before, and returns how many remain.
func (p *pool) trim(before time.Time) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 && !p.idle[0].idleSince.After(before) {
		p.idle[0].close()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	return len(p.idle)
}

// close needs every instance to be idle.
func (p *pool) close() {
	for _, i := range p.idle {
		i.close()
	}
	p.idle = nil
	if s := p.snapshot.Load(); s != nil {
		s.image.Free()
	}
	p.code.close()
}
