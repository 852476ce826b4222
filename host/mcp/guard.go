package mcp

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/internal/excerpt"
)

const minToken = 16

// A guard decides who may call over HTTP.
type guard struct {
	// users is keyed by the hash of a token, so the time of a lookup tells nothing of one.
	users   map[[sha256.Size]byte]string
	hosts   []string
	origins *http.CrossOriginProtection
}

func newGuard(config *Config) (*guard, error) {
	g := &guard{users: map[[sha256.Size]byte]string{}, hosts: []string{"localhost"}, origins: http.NewCrossOriginProtection()}
	if len(config.Tokens) == 0 {
		return nil, errors.New("an HTTP server needs a bearer token")
	}
	for user, token := range config.Tokens {
		sum := sha256.Sum256([]byte(token))
		switch {
		case user == "":
			return nil, errors.New("a token's user needs a name")
		case len(token) < minToken || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
			return nil, fmt.Errorf("the token of %s must be %d or more ASCII characters, with no space", excerpt.Quote(user), minToken)
		case g.users[sum] != "":
			return nil, fmt.Errorf("%s and %s have the same token: give each its own", excerpt.Quote(g.users[sum]), excerpt.Quote(user))
		}
		g.users[sum] = user
	}
	for _, name := range config.Hosts {
		if name == "" || strings.ContainsAny(name, "/*") {
			return nil, fmt.Errorf(`serve.hosts: %s is not a name such as "tools.example.com"`, excerpt.Quote(name))
		}
		g.hosts = append(g.hosts, hostName(name))
	}
	for _, origin := range config.Origins {
		if err := g.origins.AddTrustedOrigin(origin); err != nil {
			return nil, fmt.Errorf("serve.origins: %w", err)
		}
	}
	return g, nil
}

func hostName(hostAndPort string) string {
	return strings.ToLower((&url.URL{Host: hostAndPort}).Hostname())
}

// requestKey is where a token's info holds the context of its HTTP request,
// which the SDK passes on in no other way.
const requestKey = "request"

func (g *guard) wrap(next http.Handler) http.Handler {
	signedIn := auth.RequireBearerToken(func(ctx context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		user, known := g.users[sha256.Sum256([]byte(token))]
		if !known {
			return nil, fmt.Errorf("%w: it is not one of this server's", auth.ErrInvalidToken)
		}
		return &auth.TokenInfo{UserID: user, Extra: map[string]any{requestKey: ctx}}, nil
	}, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Del("WWW-Authenticate")
		next.ServeHTTP(w, r)
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := g.checkPlace(r); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
		signedIn.ServeHTTP(w, r)
	})
}

// checkPlace keeps web pages out. One that has rebound its name to this address
// still sends that name; an IP address cannot be rebound.
func (g *guard) checkPlace(r *http.Request) error {
	name := hostName(r.Host)
	if _, err := netip.ParseAddr(name); err != nil && !slices.Contains(g.hosts, name) {
		return fmt.Errorf("the Host %s is not a name of this server: add it to serve.hosts if it should be", excerpt.Quote(name))
	}
	// The check passes every GET, and here a GET opens a stream.
	asPost := *r
	asPost.Method = http.MethodPost
	if g.origins.Check(&asPost) != nil {
		return fmt.Errorf("the Origin %s may not call this server: add it to serve.origins if it should", excerpt.Quote(r.Header.Get("Origin")))
	}
	return nil
}

// whileConnected ends ctx when the caller drops the HTTP request, if there is
// one. Streams cannot be resumed, so nobody could get the result.
func whileConnected(ctx context.Context, request *sdk.CallToolRequest) (_ context.Context, release func()) {
	if extra := request.Extra; extra != nil && extra.TokenInfo != nil {
		if connected, ok := extra.TokenInfo.Extra[requestKey].(context.Context); ok {
			return endingWith(ctx, connected, errClientGone)
		}
	}
	return ctx, func() {}
}
