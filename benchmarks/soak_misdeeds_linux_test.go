package benchmarks

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
)

// A misdeed is a way to misbehave. It fails if the server does not answer as it should.
type misdeed struct {
	name string
	do   func(context.Context, *caller) error
}

var misdeeds = []misdeed{
	{"malformed JSON", posts(`{"jsonrpc":"2.0","id":1,"method":`)},
	{"not JSON-RPC", posts(`{"id":{},"method":7}`)},
	{"a batch", posts(`[{"jsonrpc":"2.0","id":1,"method":"ping"}]`)},
	{"a wrong token", sends("Authorization", "Bearer not-a-token-of-this-server", http.StatusUnauthorized, "token")},
	{"a foreign origin", sends("Origin", "https://elsewhere.example", http.StatusForbidden, "serve.origins")},
	{"an unknown session", sends("Mcp-Session-Id", "unknown", http.StatusNotFound, "no such session")},
	{"an oversized body", func(ctx context.Context, c *caller) error {
		request := c.order(ctx, "shout", strings.Repeat("x", 160*kilobyte))
		if c.id%2 == 0 {
			request.ContentLength = -1
		}
		return c.expect(request, http.StatusRequestEntityTooLarge, "serve.max_message")
	}},
	{"half a body", func(ctx context.Context, c *caller) error {
		var message bytes.Buffer
		if err := c.order(ctx, "shout", "cut short").Write(&message); err != nil {
			return err
		}
		connection, err := net.Dial("tcp", c.server.address)
		if err != nil {
			return err
		}
		defer connection.Close()
		_, err = connection.Write(message.Bytes()[:message.Len()-20])
		return err
	}},
	{"an unknown tool", func(ctx context.Context, c *caller) error {
		status := map[string]int{withSessions: http.StatusOK, sessionless: http.StatusBadRequest}[c.version]
		return c.expect(c.toolCall(ctx, fmt.Sprint("tool", c.id), "{}"), status, "unknown tool")
	}},
	{"wrong arguments", func(ctx context.Context, c *caller) error {
		return c.expect(c.toolCall(ctx, "unruly__do", `{"op":7}`), http.StatusOK, "wrong arguments")
	}},
	{"vanishing from a guest that sleeps", vanishes("hang")},
	{"vanishing from a guest that loops", vanishes("loop")},
	{"a session left idle", func(ctx context.Context, c *caller) error {
		return c.newcomer().connect(ctx)
	}},
	{"a session left with a dropped stream", func(ctx context.Context, c *caller) error {
		c = c.newcomer()
		if err := c.connect(ctx); err != nil {
			return err
		}
		return dropped(c.listen(ctx))
	}},
	{"a session deleted in a call", func(ctx context.Context, c *caller) error {
		c = c.newcomer()
		if err := c.connect(ctx); err != nil {
			return err
		}
		stream, err := c.begin(c.order(ctx, "hang", ""), "notifications/progress")
		if err != nil {
			return err
		}
		defer stream.Close()
		request := c.request(ctx, "")
		request.Method = http.MethodDelete
		if err := c.expect(request, http.StatusNoContent, ""); err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, stream)
		return err
	}},
	{"a dropped subscription", func(ctx context.Context, c *caller) error {
		return dropped((&caller{server: c.server, user: c.user, version: sessionless}).listen(ctx))
	}},
	{"a guest that traps", func(ctx context.Context, c *caller) error {
		if c.id%16 == 0 { // it costs as much as hundreds of good calls
			return orders("recurse", "call stack limit")(ctx, c)
		}
		return orders("trap", "a lost goroutine")(ctx, c)
	}},
	{"a guest that fills its memory", orders("hoard", "limits.memory")},
	{"a guest that leaves files open", orders("open", "open files")},
	{"a guest that reads outside its grant", orders("escape", "denied")},
	{"a guest that runs out of time", func(ctx context.Context, c *caller) error {
		return c.expect(c.toolCall(ctx, "stuck__do", "{}"), http.StatusOK, "time limit")
	}},
}

func (c *caller) newcomer() *caller {
	return &caller{server: c.server, user: c.user, version: withSessions}
}

func posts(body string) func(context.Context, *caller) error {
	return func(ctx context.Context, c *caller) error {
		return c.expect(c.request(ctx, body), http.StatusBadRequest, `"error"`)
	}
}

func sends(header, value string, status int, part string) func(context.Context, *caller) error {
	return func(ctx context.Context, c *caller) error {
		return c.expect(c.order(ctx, "shout", "", header, value), status, part)
	}
}

func orders(op, part string) func(context.Context, *caller) error {
	return func(ctx context.Context, c *caller) error { return c.expect(c.order(ctx, op, ""), http.StatusOK, part) }
}

func vanishes(op string) func(context.Context, *caller) error {
	return func(ctx context.Context, c *caller) error {
		return dropped(c.begin(c.order(ctx, op, ""), "notifications/progress"))
	}
}

func dropped(stream io.ReadCloser, err error) error {
	if err != nil {
		return err
	}
	return stream.Close()
}
