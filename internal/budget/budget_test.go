package budget_test

import (
	"context"
	"errors"
	"runtime"
	"testing"

	"github.com/wasmhost/wasmhost/internal/budget"
)

// enqueue returns once the caller is in line. Its name is sent when it is served.
func enqueue(ctx context.Context, pool *budget.Pool, owner *budget.Owner, amount int64, name string, served chan<- string) {
	before := pool.Waiting()
	go func() {
		if err := pool.Acquire(ctx, owner, amount); err != nil {
			name += " gave up"
		}
		served <- name
	}()
	for pool.Waiting() == before {
		runtime.Gosched()
	}
}

func TestOwnersTakeTurns(t *testing.T) {
	var greedy, modest budget.Owner
	pool, served := budget.New(1), make(chan string)
	pool.Overdraw(1)
	for _, name := range []string{"a", "b", "c"} {
		enqueue(t.Context(), pool, &greedy, 1, name, served)
	}
	enqueue(t.Context(), pool, &modest, 1, "X", served)
	enqueue(t.Context(), pool, &modest, 1, "Y", served)
	order := ""
	for range 5 {
		pool.Release(1)
		order += <-served
	}
	if order != "aXbYc" {
		t.Errorf("they were served as %s", order)
	}
}

func TestSmallCallsDoNotOvertakeALargeOneUnlessItGivesUp(t *testing.T) {
	var large, small budget.Owner
	pool, served := budget.New(10), make(chan string)
	pool.Overdraw(5)
	ctx, giveUp := context.WithCancel(t.Context())
	enqueue(ctx, pool, &large, 1000, "large", served)
	enqueue(t.Context(), pool, &small, 1, "small", served)
	giveUp()
	if both := <-served + "," + <-served; both != "small,large gave up" && both != "large gave up,small" {
		t.Errorf("got %s", both)
	}
	pool.Release(5)
	pool.Release(1)
	// More than the pool has means all of it, which is free again.
	if err := pool.Acquire(ctx, &large, 1000); err != nil {
		t.Error(err)
	}
	if err := pool.Acquire(ctx, &small, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
