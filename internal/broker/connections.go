package broker

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
	"syscall"
)

// maxKept is how many connections may be open before the idle ones are closed.
// net/http's own bound does not close those of HTTP/2.
const maxKept = 128

// A connection belongs to the request that asked for it, until some request
// uses it. net/http would go on connecting after that request has ended, and a
// guest can end thousands a second.
type connection struct {
	net.Conn
	// settled is either its first use or its end, whichever comes first.
	settled sync.Once
	uncount func()
}

func (c *connection) Close() error {
	c.uncount()
	return c.Conn.Close()
}

// wantedKey finds a context that ends when a request needs no connection any more.
type wantedKey struct{}

func keep(conn net.Conn) {
	switch conn := conn.(type) {
	case *tls.Conn:
		keep(conn.NetConn())
	case *connection:
		conn.settled.Do(func() {})
	}
}

// sendThrough sends a request, and leaves no unused connection behind.
func sendThrough(pool *http.Transport, request *http.Request) (*http.Response, error) {
	wanted, done := context.WithCancel(request.Context())
	defer done()
	noteUse := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { keep(info.Conn) }}
	ctx := httptrace.WithClientTrace(context.WithValue(request.Context(), wantedKey{}, wanted), noteUse)
	return pool.RoundTrip(request.WithContext(ctx))
}

func (n *network) dialer(control func(string, string, syscall.RawConn) error) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if n.open.Load() >= maxKept {
			n.close()
		}
		wanted := ctx.Value(wantedKey{}).(context.Context)
		dialer := net.Dialer{Timeout: connectTimeout, Resolver: n.resolver, Control: control}
		conn, err := dialer.DialContext(wanted, network, address)
		if err != nil {
			return nil, err
		}
		n.open.Add(1)
		c := &connection{Conn: conn, uncount: sync.OnceFunc(func() { n.open.Add(-1) })}
		context.AfterFunc(wanted, func() { c.settled.Do(func() { _ = c.Close() }) })
		return c, nil
	}
}
