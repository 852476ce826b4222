package wasi

import (
	"bytes"
	"context"
	"io"
)

// streamChunk is the most that one read of standard input returns.
const streamChunk = 64 << 10

// abandonable runs an operation that cannot be cancelled, and stops waiting for
// it when ctx ends. It must not touch the guest's memory, which may be gone by
// the time it returns.
func abandonable(ctx context.Context, operation func() (int, error)) (int, error) {
	type result struct {
		n   int
		err error
	}
	done := make(chan result, 1)
	go func() {
		n, err := operation()
		done <- result{n, err}
	}()
	select {
	case r := <-done:
		return r.n, r.err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func abandonableReader(ctx context.Context, from io.Reader) io.Reader {
	if from == nil {
		return nil
	}
	return readerFunc(func(p []byte) (int, error) {
		buffer := make([]byte, min(len(p), streamChunk))
		n, err := abandonable(ctx, func() (int, error) { return from.Read(buffer) })
		return copy(p, buffer[:n]), err
	})
}

func abandonableWriter(ctx context.Context, to io.Writer) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		own := bytes.Clone(p)
		return abandonable(ctx, func() (int, error) { return to.Write(own) })
	})
}
