// Package budget shares out a fixed amount of memory among calls.
package budget

import (
	"container/list"
	"context"
	"sync"
)

// A Pool is a weighted semaphore that is fair to owners: those who wait take
// turns, so that one with a thousand calls in line delays another by one call.
// Within an owner, the first to come is the first served.
type Pool struct {
	mu    sync.Mutex
	size  int64
	free  int64
	turns list.List // of *line, next to be served first
	lines map[*Owner]*line
}

// An Owner is one party to the queue, known by its address.
type Owner struct{ _ byte }

type line struct {
	owner   *Owner
	turn    *list.Element
	waiters list.List // of *waiter
}

type waiter struct {
	amount int64
	ready  chan struct{}
}

// New returns a pool of that many bytes.
func New(size int64) *Pool {
	return &Pool{size: size, free: size, lines: map[*Owner]*line{}}
}

// Acquire waits for amount bytes, or for the whole pool if that is less.
func (p *Pool) Acquire(ctx context.Context, owner *Owner, amount int64) error {
	amount = min(amount, p.size)
	p.mu.Lock()
	if p.turns.Len() == 0 && amount <= p.free {
		p.free -= amount
		p.mu.Unlock()
		return nil
	}
	l := p.lines[owner]
	if l == nil {
		l = &line{owner: owner}
		l.turn = p.turns.PushBack(l)
		p.lines[owner] = l
	}
	w := &waiter{amount, make(chan struct{})}
	place := l.waiters.PushBack(w)
	p.mu.Unlock()

	select {
	case <-w.ready:
		return nil
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-w.ready:
		p.free += amount
	default:
		p.leave(l, place)
	}
	p.serve()
	return context.Cause(ctx)
}

// Overdraw takes amount bytes at once, even if they are not free. It is for a
// call that others, who hold memory, are waiting for.
func (p *Pool) Overdraw(amount int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free -= min(amount, p.size)
}

// Release gives back what Acquire or Overdraw took.
func (p *Pool) Release(amount int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free += min(amount, p.size)
	p.serve()
}

// Waiting returns the number of callers in line.
func (p *Pool) Waiting() (n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.lines {
		n += l.waiters.Len()
	}
	return n
}

// serve stops at the first waiter that does not fit, so that small calls
// cannot starve a large one.
func (p *Pool) serve() {
	for p.turns.Len() > 0 {
		l := p.turns.Front().Value.(*line)
		first := l.waiters.Front()
		w := first.Value.(*waiter)
		if w.amount > p.free {
			return
		}
		p.free -= w.amount
		close(w.ready)
		p.turns.MoveToBack(l.turn)
		p.leave(l, first)
	}
}

func (p *Pool) leave(l *line, place *list.Element) {
	if l.waiters.Remove(place); l.waiters.Len() == 0 {
		p.turns.Remove(l.turn)
		delete(p.lines, l.owner)
	}
}
