package mcp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/wasmhost/wasmhost/internal/files"
)

const (
	// smallMessage is the most that is read from a caller while the server is
	// full. A cancellation or an answer must get in then: it frees a place.
	smallMessage = 64 << 10
	// slowPeer is how long a caller may take to send a message, or to take one.
	slowPeer = time.Minute
)

// A Handler serves Streamable HTTP, at whichever path it is mounted. It checks
// Host, Origin and the bearer token, and answers 503 with Retry-After past its limits.
//
// Each token is a user. In the older protocols a user may have many sessions. In
// the sessionless one it has one, which any replica opens for itself.
type Handler struct {
	config         *Config
	guard          *guard
	guarded        http.Handler
	calls, streams *gate
	sessions       *sessions
	stop           context.CancelFunc
}

// NewHandler returns a handler, which must be closed.
func NewHandler(config Config) (*Handler, error) {
	config.Workspace = nil
	completed, err := config.completed()
	if err != nil {
		return nil, err
	}
	guard, err := newGuard(completed)
	if err != nil {
		return nil, err
	}
	stopping, stop := context.WithCancel(context.Background())
	h := &Handler{
		config: completed, guard: guard, stop: stop, sessions: newSessions(stopping, completed),
		calls: newCallGate(completed), streams: newGate(completed.MaxSessions, "open streams", "serve.max_sessions"),
	}
	h.guarded = guard.wrap(http.HandlerFunc(h.serve))
	return h, nil
}

// Close refuses new requests, waits for those in flight for up to
// [Config.DrainTimeout], and ends all sessions and streams. It fails if it had
// to abort a call. Call it before [http.Server.Shutdown], which waits for the streams.
func (h *Handler) Close() error {
	h.stop()
	draining, cancel := context.WithTimeout(context.Background(), h.config.DrainTimeout)
	defer cancel()
	defer h.sessions.endAll()
	return h.calls.drain(draining)
}

// Guard puts another handler behind the same checks of Host, Origin and token.
func (h *Handler) Guard(next http.Handler) http.Handler { return h.guard.wrap(next) }

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) { h.guarded.ServeHTTP(w, r) }

func (h *Handler) serve(w http.ResponseWriter, r *http.Request) {
	var request *jsonrpc.Request
	streams := r.Method == http.MethodGet
	if r.Method == http.MethodPost {
		busy := h.calls.enter()
		leave := func() {}
		if busy == nil {
			leave = h.calls.leave
		}
		defer func() { leave() }()
		message, ok := h.readMessage(w, r, busy)
		if !ok {
			return
		}
		request, _ = message.(*jsonrpc.Request)
		if request != nil && request.IsCall() && busy != nil {
			refuseAsBusy(w, request.ID, busy)
			return
		}
		if streams = request != nil && request.Method == methodListen; streams {
			leave()
			leave = func() {}
		}
	}
	if streams {
		if err := h.streams.enter(); err != nil {
			refuseAsBusy(w, jsonrpc.ID{}, err)
			return
		}
		defer h.streams.leave()
	}

	s, err := h.sessions.use(auth.TokenInfoFromContext(r.Context()).UserID, r.Header, request != nil && request.Method == "initialize")
	switch {
	case errors.Is(err, errNoSession):
		refuse(w, http.StatusNotFound, jsonrpc.CodeInvalidRequest, err)
	case errors.Is(err, errNoHandshake):
		refuse(w, http.StatusBadRequest, jsonrpc.CodeInvalidRequest, err)
	case err != nil:
		refuseAsBusy(w, jsonrpc.ID{}, err)
	default:
		defer h.sessions.release(s)
		if r.Method == http.MethodDelete && s.key.id != "" {
			s.close() // or the SDK would wait for its calls
		}
		ctx, release := endingWith(r.Context(), s.ctx, nil)
		defer release()
		s.handler.ServeHTTP(impatientWriter{w}, r.WithContext(ctx))
	}
}

// readMessage reads the body, and leaves a copy for the SDK. If it fails, it has answered.
func (h *Handler) readMessage(w http.ResponseWriter, r *http.Request, busy error) (_ jsonrpc.Message, ok bool) {
	limit := h.config.MaxMessage
	if busy != nil {
		limit = min(limit, smallMessage)
	}
	body, err := []byte(nil), files.ErrTooLarge
	if r.ContentLength <= limit {
		controller := http.NewResponseController(w)
		_ = controller.SetReadDeadline(time.Now().Add(slowPeer)) // not every writer has deadlines
		if body, err = files.ReadAll(r.Body, limit); err == nil {
			_ = controller.SetReadDeadline(time.Time{})
		}
	}
	switch tooLarge := errors.Is(err, files.ErrTooLarge); {
	case tooLarge && busy != nil && r.ContentLength <= h.config.MaxMessage:
		refuseAsBusy(w, jsonrpc.ID{}, busy)
	case tooLarge:
		refuse(w, http.StatusRequestEntityTooLarge, jsonrpc.CodeInvalidRequest, h.config.tooLarge())
	case err != nil:
		refuse(w, http.StatusBadRequest, jsonrpc.CodeParseError, errors.New("the body did not arrive whole"))
	default:
		body = bytes.TrimPrefix(body, []byte("\uFEFF"))
		message, code, err := decodeMessage(body)
		if err != nil {
			writeRefusal(w, http.StatusBadRequest, refusal(idOf(body), code, err))
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		return message, err == nil
	}
	return nil, false
}

func refuse(w http.ResponseWriter, status int, code int64, cause error) {
	writeRefusal(w, status, refusal(jsonrpc.ID{}, code, cause))
}

func refuseAsBusy(w http.ResponseWriter, id jsonrpc.ID, cause error) {
	w.Header().Set("Retry-After", "1")
	writeRefusal(w, http.StatusServiceUnavailable, refusal(id, codeBusy, cause))
}

func writeRefusal(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

// An impatientWriter gives up on a caller that has stopped reading, which would
// otherwise hold a guest for ever. A stream may be silent for any time.
type impatientWriter struct{ http.ResponseWriter }

func (w impatientWriter) Write(data []byte) (n int, err error) {
	w.limited(func(*http.ResponseController) { n, err = w.ResponseWriter.Write(data) })
	return n, err
}

func (w impatientWriter) FlushError() (err error) {
	w.limited(func(controller *http.ResponseController) { err = controller.Flush() })
	return err
}

func (w impatientWriter) limited(write func(*http.ResponseController)) {
	controller := http.NewResponseController(w.ResponseWriter)
	_ = controller.SetWriteDeadline(time.Now().Add(slowPeer))
	write(controller)
	_ = controller.SetWriteDeadline(time.Time{})
}
