package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// An impatient transport gives up on an exchange in which no byte has moved for
// a while. A slow one may go on.
type impatient struct {
	next     http.RoundTripper
	patience time.Duration
}

func (t impatient) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(t.patience, func() { cancel(fmt.Errorf("the server was silent for %s: try again later", t.patience)) })
	moved, end := func() { timer.Reset(t.patience) }, func() { timer.Stop(); cancel(nil) }
	if request = request.WithContext(ctx); request.Body != nil && request.Body != http.NoBody {
		request.Body = watched{request.Body, ctx, moved, func() {}}
	}
	reply, err := t.next.RoundTrip(request)
	if err != nil {
		defer end()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	reply.Body = watched{reply.Body, ctx, moved, end}
	return reply, nil
}

type watched struct {
	body       io.ReadCloser
	ctx        context.Context
	moved, end func()
}

func (w watched) Read(into []byte) (int, error) {
	n, err := w.body.Read(into)
	if w.moved(); err != nil && !errors.Is(err, io.EOF) {
		err = cmp.Or(context.Cause(w.ctx), err)
	}
	return n, err
}

func (w watched) Close() error {
	defer w.end()
	return w.body.Close()
}
