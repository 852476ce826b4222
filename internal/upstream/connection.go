package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/printable"
)

const (
	maxUpstreamMessage = 32 << 20
	// sessionless is the first protocol in which a request names its own log level.
	sessionless = "2026-07-28"
)

// A connection is one attempt to use a server.
type connection struct {
	link *link
	// ctx ends with the connection, and its cause says why.
	ctx  context.Context
	fail context.CancelCauseFunc

	// These are set by open.
	session *sdk.ClientSession
	process *process
	release func()
	scrub   func(string) string

	mu        sync.Mutex
	exchanges map[string]*exchange
	count     int
	// abandoned is when a call last ended without its answer, so that the server may still be at it.
	abandoned time.Time
}

func newUpstreamConnection(link *link) *connection {
	c := &connection{link: link, exchanges: map[string]*exchange{},
		release: func() {}, scrub: func(text string) string { return text }}
	c.ctx, c.fail = context.WithCancelCause(link.ctx)
	return c
}

func (c *connection) open() error {
	dial := c.startProcess
	if c.link.URL != "" {
		dial = c.overHTTP
	}
	transport, err := dial()
	if err != nil {
		return err
	}
	// With no capabilities, a server can ask for no roots, no sampling and nothing of the user.
	client := sdk.NewClient(&sdk.Implementation{Name: "wasmhost", Version: "1"}, &sdk.ClientOptions{
		Capabilities:           &sdk.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { c.link.markStale() },
		// The SDK would send the call again.
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true},
	})
	client.AddReceivingMiddleware(onlyUsed)
	if c.session, err = client.Connect(c.ctx, transport, nil); err != nil {
		return err
	}
	go func() { c.fail(cmp.Or(c.session.Wait(), errors.New("it closed the connection"))) }()
	if about := c.session.InitializeResult(); about.ProtocolVersion < sessionless && about.Capabilities != nil && about.Capabilities.Logging != nil { //nolint:staticcheck // older servers log only this way
		// A server that refuses still has its tools.
		_ = c.session.SetLoggingLevel(c.ctx, &sdk.SetLoggingLevelParams{Level: "info"}) //nolint:staticcheck // as above
	}
	return nil
}

// onlyUsed keeps from the SDK what we have no use for. Some of its handlers panic
// on a message without parameters, in a goroutine that is not ours.
func onlyUsed(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		if method != "ping" && method != "notifications/tools/list_changed" {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this client only calls tools"}
		}
		return next(ctx, method, request)
	}
}

func (c *connection) close() {
	c.fail(errUpstreamClosed)
	if c.process != nil {
		c.process.stop()
	}
	if c.session != nil {
		_ = c.session.Close() // it is given up either way
	}
	c.release()
}

// explain words a failure of the connection. Any of its text may be the server's.
func (c *connection) explain(err error) error {
	text := cmp.Or(context.Cause(c.ctx), err).Error()
	if c.process != nil {
		text = c.process.explain(text, c.scrub)
	}
	return errors.New(excerpt.Clip(printable.Line(c.scrub(text)), 1000))
}

var errUpstreamTooLarge = fmt.Errorf("it sent a message of more than %d MiB", maxUpstreamMessage>>20)
