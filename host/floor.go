package host

import (
	"context"
	"math"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/wasmhost/wasmhost/registry"
)

// A floor is a session's lock: a parallel call takes a share of it, and any
// other call all of it. Waiting is in order of arrival, and can be cancelled.
type floor struct{ shares *semaphore.Weighted }

const wholeFloor = math.MaxInt32

func newFloor() *floor { return &floor{semaphore.NewWeighted(wholeFloor)} }

// A place is one call's hold on the floor.
type place struct {
	floor  *floor
	shares atomic.Int64
	// core is set while a core tool runs. No other gets to its session.
	core atomic.Pointer[call]
}

type placeKey struct{}

func (f *floor) take(ctx context.Context, traits registry.Traits) (*place, error) {
	shares := int64(wholeFloor)
	switch {
	case traits.Waits:
		return &place{floor: f}, nil
	case traits.Parallel:
		shares = 1
	}
	if err := f.shares.Acquire(ctx, shares); err != nil {
		return nil, context.Cause(ctx)
	}
	p := &place{floor: f}
	p.shares.Store(shares)
	return p, nil
}

func (p *place) leave() {
	if shares := p.shares.Swap(0); shares > 0 {
		p.floor.shares.Release(shares)
	}
}

// StepOf returns the step of the call that ctx was given to, if that is a call
// of a core tool and is still running. Otherwise it returns nil.
//
// A core tool makes nested calls with [Step.Call] on that step. They take the
// whole pipeline.
func StepOf(ctx context.Context) *Step {
	if c := coreCall(ctx); c != nil {
		return c.step
	}
	return nil
}

func coreCall(ctx context.Context) *call {
	if p, ok := ctx.Value(placeKey{}).(*place); ok {
		return p.core.Load()
	}
	return nil
}

// Yield makes the call that ctx was given to stop counting as running, so that
// the session's other calls do not wait for it. Later calls of its own dispatch
// still do.
//
// A nested call whose context derives from ctx does this by itself. Yield is
// for a tool that is about to wait long, as for the user.
func Yield(ctx context.Context) {
	if p, ok := ctx.Value(placeKey{}).(*place); ok {
		p.leave()
	}
}
