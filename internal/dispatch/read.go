package dispatch

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/wasmhost/wasmhost/internal/textfile"
)

const maxLine = 128 << 20

var (
	errTooLong   = errors.New("it is longer than 128 MiB, the limit of a line: send its items one by one, or smaller images")
	errCancelled = errors.New("the client cancelled the call")
)

// read runs ahead of the server, so that a cancel or an answer reaches a call
// that is under way.
func read(ctx context.Context, from io.Reader, accept func(*line)) error {
	input := bufio.NewReaderSize(textfile.NewReader(bufio.NewReaderSize(from, 64<<10)), 64<<10)
	current := newCancellable(ctx)
	for number := 1; ctx.Err() == nil; number++ {
		text, err := readLine(input)
		if errors.Is(err, errTooLong) {
			accept(&line{number: number, err: err})
			text, err = nil, skipLine(input, text)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("reading the input: %w", err)
		}
		// Files that were joined have a byte order mark each.
		if text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF"))); len(text) > 0 {
			l := parse(text)
			l.number, l.size, l.calls = number, len(text), current.ctx
			if _, cancels := l.request.(*cancelRequest); cancels && l.err == nil {
				current.cancel(errCancelled)
				current = newCancellable(ctx)
			} else {
				accept(l)
			}
		}
		if err != nil {
			break
		}
	}
	return nil
}

// A cancellable is the context of the lines from one cancel to the next.
type cancellable struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
}

func newCancellable(parent context.Context) (c cancellable) {
	c.ctx, c.cancel = context.WithCancelCause(parent)
	return c
}

// readLine stops at the limit, and then returns the last piece that it read.
func readLine(input *bufio.Reader) ([]byte, error) {
	var pieces [][]byte
	for size := 0; ; {
		piece, err := input.ReadSlice('\n')
		if size += len(piece); size > maxLine {
			return piece, errTooLong
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.Join(append(pieces, piece), nil), err
		}
		pieces = append(pieces, bytes.Clone(piece))
	}
}

// skipLine discards the rest of the line that piece is in.
func skipLine(input *bufio.Reader, piece []byte) (err error) {
	for !bytes.HasSuffix(piece, []byte("\n")) {
		if piece, err = input.ReadSlice('\n'); !errors.Is(err, bufio.ErrBufferFull) {
			break
		}
	}
	return err
}
