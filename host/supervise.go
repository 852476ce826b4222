package host

import (
	"context"
	"errors"

	"github.com/wasmhost/wasmhost/internal/contain"
)

// supervise runs the embedder's code, and returns when it does, when it panics
// or when ctx ends. The last takes a goroutine, which code that stops by
// itself is spared.
func supervise[T any](ctx context.Context, stopsOnCancel bool, work func() (T, error)) (value T, err error) {
	if stopsOnCancel {
		err = contain.Run(func() (err error) { value, err = work(); return err })
		return value, err
	}
	type ending struct {
		value T
		err   error
	}
	done := make(chan ending, 1)
	go func() {
		end := ending{err: errGoexit}
		defer func() { done <- end }()
		end.value, end.err = supervise(ctx, true, work)
	}()
	select {
	case end := <-done:
		return end.value, end.err
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}

var errGoexit = errors.New("its goroutine exited without a result")
