// Package broker sends the HTTP requests of guests. It checks every hop against
// their grants and every address as it is dialled, and puts secrets in place of
// their placeholders, so that a guest can use a key that it never sees.
package broker

import (
	"bytes"
	"context"
	"crypto/x509"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/grant"
)

// Config is the user's part of the network policy.
type Config struct {
	// PrivateHosts may resolve to private and loopback addresses. Each is a
	// name, "*." and a name, or an address.
	PrivateHosts []string
	// RootCAs is nil for the system's.
	RootCAs *x509.CertPool
	// Proxy carries the requests to public hosts. It never comes from the environment.
	Proxy *url.URL
	// Transport replaces the network, for an author's tests. Grants and secrets still apply.
	Transport http.RoundTripper
}

// A Policy is what one extension may do.
type Policy struct {
	Net     []grant.Target
	Secrets []Secret
	// MaxBody limits a response, once decompressed.
	MaxBody int64
	// Hint words how to give a missing grant. It must not be nil.
	Hint func(grant string) string
	// Observe, if set, is told of each hop to a well-formed URL, without its
	// query, and of the plain grant that covers it. Before that it is told of each
	// secret that goes with the hop, as the method "secret".
	Observe func(method, url, grant string, err error)
}

// A Broker is safe for concurrent use, by any number of tenants.
type Broker struct {
	privateHosts []string
	network      *network
}

// New returns a broker. It reads nothing and connects to nothing yet.
func New(config Config) (*Broker, error) {
	b := new(Broker)
	for _, text := range config.PrivateHosts {
		host, err := grant.ParseHost(strings.TrimSpace(text))
		if err != nil || host == "*" {
			return nil, fmt.Errorf("network.private_hosts: %q is not a host: write git.example.com, *.example.com or an address, with no scheme, port or path", text)
		}
		b.privateHosts = append(b.privateHosts, host)
	}
	var err error
	if b.network, err = newNetwork(config); err != nil {
		return nil, err
	}
	return b, nil
}

// Close closes the connections that are kept for later requests.
func (b *Broker) Close() { b.network.close() }

// Do sends a request and reads the whole response. Its errors are [*abi.Error].
func (b *Broker) Do(ctx context.Context, p *Policy, r abi.HTTPRequest) (abi.HTTPResponse, error) {
	if r.TimeoutMS < 0 {
		return abi.HTTPResponse{}, fail(abi.CodeInvalid, "timeout_ms is negative: leave it out to wait as long as the call may")
	}
	if r.TimeoutMS > 0 {
		timeout := time.Duration(min(r.TimeoutMS, math.MaxInt32)) * time.Millisecond
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the request's own timeout of %s passed", timeout))
		defer cancel()
	}
	h, err := firstHop(r, p.Secrets)
	if err != nil {
		if h != nil && p.Observe != nil {
			p.Observe(h.method, h.place(), "", err) // no grant would allow it
		}
		return abi.HTTPResponse{}, err
	}
	e := exchange{broker: b, policy: p, follow: !r.NoRedirect}
	for redirects := 0; ; redirects++ {
		response, err := e.send(ctx, h)
		if p.Observe != nil {
			p.Observe(h.method, h.place(), h.grant(), err)
		}
		if err != nil || !e.follows(response.Status, response.Headers) {
			return response, err
		}
		if redirects == maxRedirects {
			return abi.HTTPResponse{}, fail(abi.CodeLimit, "%s: stopped after %d redirects", h, maxRedirects)
		}
		if h, err = h.redirected(response); err != nil {
			return abi.HTTPResponse{}, err
		}
	}
}

// An exchange is one request of a guest, with the redirects that follow it.
type exchange struct {
	broker *Broker
	policy *Policy
	follow bool
	sent   scrubber
}

func (e *exchange) send(ctx context.Context, h *hop) (abi.HTTPResponse, error) {
	reach, err := e.broker.decide(e.policy, h.destination)
	if err != nil {
		return abi.HTTPResponse{}, err
	}
	address := *h.url
	request, err := http.NewRequestWithContext(ctx, h.method, "", bytes.NewReader(h.body))
	if err != nil {
		return abi.HTTPResponse{}, fail(abi.CodeInvalid, "%s: %v", h, err)
	}
	request.URL, request.Host, request.Header = &address, address.Host, h.header.Clone()
	if err := e.insertSecrets(h, request); err != nil {
		return abi.HTTPResponse{}, err
	}
	reply, err := e.broker.network.roundTrip(request, reach)
	if err != nil {
		return abi.HTTPResponse{}, e.explain(ctx, h, err)
	}
	defer reply.Body.Close()
	response, err := e.read(h, reply)
	if err != nil {
		return abi.HTTPResponse{}, e.explain(ctx, h, err)
	}
	return response, nil
}
