package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	connectTimeout  = 30 * time.Second
	lookupTimeout   = 2 * time.Second
	maxReplyHeaders = 256 << 10
)

// A network holds the connections.
type network struct {
	// pools has one for each reach. A connection is checked only when it is
	// dialled, so it must never serve a request that may reach less.
	pools       map[reach]*http.Transport
	resolver    *net.Resolver
	proxied     bool
	replacement http.RoundTripper
	// open counts the connections of all pools.
	open atomic.Int32
}

func newNetwork(config Config) (*network, error) {
	n := &network{pools: map[reach]*http.Transport{}, resolver: net.DefaultResolver, replacement: config.Transport}
	for _, r := range []reach{public, private, loopback, public | private | loopback} {
		n.pools[r] = &http.Transport{
			DialContext:            n.dialer(r.control),
			TLSClientConfig:        &tls.Config{RootCAs: config.RootCAs},
			TLSHandshakeTimeout:    connectTimeout,
			ForceAttemptHTTP2:      true,
			DisableCompression:     true,
			MaxResponseHeaderBytes: maxReplyHeaders,
			MaxIdleConns:           64,
			MaxIdleConnsPerHost:    8,
			IdleConnTimeout:        90 * time.Second,
		}
	}
	if config.Proxy != nil {
		proxy := *config.Proxy
		if !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, proxy.Scheme) || proxy.Hostname() == "" {
			return nil, errors.New("network.proxy: write it as http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT")
		}
		// This pool now dials only the proxy, whose address is the user's own choice.
		n.proxied, n.pools[public].Proxy, n.pools[public].DialContext = true, http.ProxyURL(&proxy), n.dialer(nil)
	}
	return n, nil
}

// control sees the very address that a socket is about to connect to, so a name
// cannot resolve to one address for the check and to another for the connection.
func (r reach) control(_, address string, _ syscall.RawConn) error {
	parsed, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return r.guard(parsed.Addr())
}

func (n *network) roundTrip(request *http.Request, r reach) (*http.Response, error) {
	if n.replacement != nil {
		reply, err := n.replacement.RoundTrip(request)
		if err == nil && reply.Body == nil {
			reply.Body = http.NoBody
		}
		return reply, err
	}
	if n.proxied && r == public {
		if err := n.checkBeforeProxy(request.Context(), request.URL.Hostname()); err != nil {
			return nil, err
		}
	}
	return sendThrough(n.pools[r], request)
}

// checkBeforeProxy refuses a name that is known here not to be public. The proxy
// resolves it again, and on many networks is the only one that can.
func (n *network) checkBeforeProxy(ctx context.Context, host string) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addresses, _ := n.resolver.LookupNetIP(ctx, "ip", host)
	for _, address := range addresses {
		if err := public.guard(address); err != nil {
			return err
		}
	}
	return nil
}

func (n *network) close() {
	for _, pool := range n.pools {
		pool.CloseIdleConnections()
	}
}
