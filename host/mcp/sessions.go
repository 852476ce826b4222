package mcp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

var (
	errNoSession   = errors.New("there is no such session: it may have expired, so initialize a new one")
	errNoHandshake = errors.New("the request needs an Mcp-Session-Id from initialize, or an Mcp-Protocol-Version of " + sessionless)
)

// A sessionKey has the user in it, so another's id finds nothing. The id is
// empty in the sessionless protocol.
type sessionKey struct{ user, id string }

type httpSession struct {
	*session
	key sessionKey
	// handler is stateless or stateful, as the session's protocol needs.
	handler http.Handler
	// requests counts the open ones, and expiry runs while there are none.
	requests int
	expiry   *time.Timer
}

// sessions are those of an HTTP handler.
type sessions struct {
	config   *Config
	stopping context.Context

	mu sync.Mutex
	// open is nil once all are ended.
	open map[sessionKey]*httpSession
}

func newSessions(stopping context.Context, config *Config) *sessions {
	return &sessions{config: config, stopping: stopping, open: map[sessionKey]*httpSession{}}
}

// use returns the session of a request, which it keeps alive until release.
func (t *sessions) use(user string, header http.Header, initializes bool) (*httpSession, error) {
	key, opens := sessionKey{user, header.Get("Mcp-Session-Id")}, true
	switch {
	case key.id != "":
		opens = false
	case initializes:
		key.id = rand.Text()
	case header.Get("Mcp-Protocol-Version") < sessionless:
		return nil, errNoHandshake
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.open[key]
	switch {
	case t.open == nil:
		return nil, errStopping
	case s != nil:
	case !opens:
		return nil, errNoSession
	case len(t.open) >= t.config.MaxSessions:
		return nil, fmt.Errorf("the server has its limit of %d sessions (serve.max_sessions): try again later", t.config.MaxSessions)
	default:
		s = t.start(key)
	}
	s.requests++
	s.expiry.Stop()
	return s, nil
}

func (t *sessions) start(key sessionKey) *httpSession {
	s := &httpSession{session: newSession(t.stopping, t.config, key.user, key.id), key: key}
	if key.id == "" {
		s.thread = "user_" + key.user // the same on every replica
	}
	// The guard has checked Host, and the handler the size.
	s.handler = sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.server }, &sdk.StreamableHTTPOptions{
		Stateless: key.id == "", PropagateRequestCancellation: true, DisableLocalhostProtection: true, MaxRequestBodyBytes: -1,
	})
	s.expiry = time.AfterFunc(t.config.SessionTimeout, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if s.requests == 0 {
			t.end(s)
		}
	})
	t.open[key] = s
	return s
}

func (t *sessions) release(s *httpSession) {
	// A session with an id has no connection after a DELETE or a failed handshake.
	alive := s.key.id == ""
	for peer := range s.server.Sessions() {
		alive = alive || peer.InitializeParams() != nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.requests--; !alive || s.ctx.Err() != nil {
		t.end(s)
	} else if s.requests == 0 {
		s.expiry.Reset(t.config.SessionTimeout)
	}
}

func (t *sessions) end(s *httpSession) {
	if t.open[s.key] == s {
		delete(t.open, s.key)
	}
	s.expiry.Stop()
	s.close()
	for peer := range s.server.Sessions() {
		go peer.Close() // it waits for calls, which have just been aborted
	}
}

func (t *sessions) endAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.open {
		t.end(s)
	}
	t.open = nil
}
