package upstream

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/internal/broker"
)

func (c *connection) overHTTP() (_ sdk.Transport, err error) {
	server := c.link.Server
	endpoint, err := url.Parse(server.URL)
	if err != nil {
		return nil, err
	}
	t := &roundTripper{owner: c, pool: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: server.RootCAs}, ForceAttemptHTTP2: true,
		MaxResponseHeaderBytes: 256 << 10, MaxIdleConnsPerHost: 8, IdleConnTimeout: 90 * time.Second,
	}}
	if !onThisMachine(endpoint) {
		t.pool.Proxy = http.ProxyURL(server.Proxy)
	}
	if server.Token != nil {
		if t.token, err = server.Token(c.ctx); err != nil {
			return nil, err
		}
	}
	if t.token != "" && endpoint.Scheme != "https" && !onThisMachine(endpoint) {
		return nil, errors.New("its token would cross the network unencrypted: give it an https url")
	}
	// Some services put the key into the address, which errors quote.
	query := endpoint.RawQuery
	if query != "" {
		query = "?" + query
	}
	c.scrub, c.release = broker.Scrub(t.token, query), t.pool.CloseIdleConnections
	return &sdk.StreamableClientTransport{
		Endpoint: server.URL, HTTPClient: &http.Client{Transport: t}, MaxEventSize: 2 * maxUpstreamMessage, MaxRetries: 2,
	}, nil
}

// A roundTripper adds the token, and bounds and taps each response.
type roundTripper struct {
	owner *connection
	pool  *http.Transport
	token string
	// asides counts the open requests that are neither a call nor a list.
	asides atomic.Int64
}

// maxAsides bounds the connections that a server can make us open: each answer
// to one of its own requests takes one.
const maxAsides = 100

func (t *roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	// The SDK makes some requests in a context of its own. They too end with
	// the connection, though its goodbye gets a moment.
	ctx, cancel := context.WithCancel(request.Context())
	goodbye := request.Method == http.MethodDelete
	stop := context.AfterFunc(t.owner.ctx, func() {
		if goodbye {
			time.AfterFunc(grace, cancel)
		} else {
			cancel()
		}
	})
	var aside int64
	if exchangeOf(ctx) == nil {
		aside = 1
	}
	done := sync.OnceFunc(func() { stop(); cancel(); t.asides.Add(-aside) })
	if t.asides.Add(aside) > maxAsides {
		t.owner.fail(errors.New("it sends requests and does not take the answers"))
		cancel()
	}
	request = request.Clone(ctx)
	if t.token != "" {
		request.Header.Set("Authorization", "Bearer "+t.token)
	}
	response, err := t.pool.RoundTrip(request)
	if err != nil {
		done()
		return nil, err
	}
	response.Body = &body{
		ReadCloser: response.Body, done: done, fail: t.owner.fail, exchange: exchangeOf(ctx),
		events: response.StatusCode == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream"),
	}
	if err := t.refusal(response); err != nil {
		response.Body.Close()
		// A server may have no stream for GET, and say so in any way.
		if request.Method == http.MethodGet && exchangeOf(ctx) == nil {
			return &http.Response{StatusCode: http.StatusMethodNotAllowed, Body: http.NoBody}, nil
		}
		t.owner.fail(err)
		return nil, err
	}
	return response, nil
}

func (t *roundTripper) refusal(response *http.Response) error {
	switch status := response.StatusCode; {
	case status/100 == 3:
		return fmt.Errorf("it redirects to %.200q, which is not followed: if you trust that address, make it the url", t.owner.scrub(response.Header.Get("Location")))
	case status == http.StatusUnauthorized && t.token == "":
		return fmt.Errorf("it wants a token: store one with `wasmhost secret set %s TOKEN`", t.owner.link.Name)
	case status == http.StatusUnauthorized:
		return errors.New("it refused its token (401): give it a valid one")
	}
	return nil
}

// A body shows the messages of a response to its exchange before the
// SDK reads them.
type body struct {
	io.ReadCloser
	done     func()
	fail     context.CancelCauseFunc
	exchange *exchange
	// events says that it is a stream of server-sent events, not one message.
	events     bool
	line, data []byte
}

func (b *body) Close() error {
	defer b.done()
	return b.ReadCloser.Close()
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.events {
		for piece := range bytes.Lines(p[:n]) {
			if b.line = append(b.line, piece...); piece[len(piece)-1] == '\n' {
				b.endLine()
			}
		}
	} else {
		b.data = append(b.data, p[:n]...)
	}
	if len(b.line)+len(b.data) > maxUpstreamMessage {
		b.fail(errUpstreamTooLarge)
		return 0, errUpstreamTooLarge
	}
	if errors.Is(err, io.EOF) {
		b.endLine()
		b.endMessage()
	}
	return n, err
}

func (b *body) endLine() {
	if data, ok := bytes.CutPrefix(b.line, []byte("data:")); ok {
		b.data = append(b.data, data...)
	} else if len(bytes.TrimSpace(b.line)) == 0 {
		b.endMessage()
	}
	b.line = b.line[:0]
}

func (b *body) endMessage() {
	if b.exchange != nil && len(b.data) > 0 {
		// The SDK reports what is malformed.
		if message, err := jsonrpc.DecodeMessage(b.data); err == nil {
			b.exchange.hear(message)
		}
	}
	b.data = nil
}
