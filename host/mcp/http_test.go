package mcp_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/mcp"
)

// A posting is a request of Alice's, as it goes on the wire.
type posting struct{ *http.Request }

func posted(t *testing.T, url, body string, headers ...string) posting {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	noError(t, err)
	headers = append([]string{"Authorization", "Bearer " + aliceToken, "Content-Type", "application/json", "Accept", "application/json, text/event-stream"}, headers...)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	return posting{request}
}

func (p posting) as(method string) posting { p.Method = method; return p }

func (p posting) send() (status int, header http.Header, body string) {
	response, err := http.DefaultClient.Do(p.Request)
	if err != nil {
		return 0, nil, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, response.Header, string(text)
}

func (p posting) gets(t *testing.T, want int, part string) http.Header {
	t.Helper()
	status, header, body := p.send()
	if status != want || !strings.Contains(body, part) {
		t.Errorf("the answer is %d %.300s, not %d with %s", status, body, want, part)
	}
	if want == http.StatusServiceUnavailable && header.Get("Retry-After") == "" {
		t.Error("it does not say when to retry")
	}
	return header
}

// eventually repeats a request until it has the status.
func eventually(t *testing.T, status int, request func() posting) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if got, _, body := request().send(); got == status {
			return
		} else if time.Since(start) > time.Minute {
			t.Fatalf("the answer is still %d %s", got, body)
		}
	}
}

const sessionHeader = "Mcp-Session-Id"

func initialized(t *testing.T, url string) (id string) {
	t.Helper()
	return posted(t, url, initializeLine).gets(t, 200, "serverInfo").Get(sessionHeader)
}

// newCall is a call in the protocol that has no sessions.
func newCall(t *testing.T, url, tool string) posting {
	return posted(t, url, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+tool+`","_meta":{`+
		`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`,
		"Mcp-Protocol-Version", newProtocol, "Mcp-Method", "tools/call", "Mcp-Name", tool)
}

func TestOnlyTheBearerOfATokenGetsIn(t *testing.T) {
	url, _ := newWorld(t).serveHTTP(t)
	for _, credentials := range []string{"", "Bearer", "Bearer " + aliceToken + "x", "Bearer " + aliceToken[1:], "Basic " + aliceToken, aliceToken} {
		for _, method := range []string{"POST", "GET", "DELETE"} {
			if header := posted(t, url, initializeLine, "Authorization", credentials).as(method).gets(t, 401, "token"); header.Get("WWW-Authenticate") != "Bearer" {
				t.Errorf("the headers are %v", header)
			}
		}
	}
	initialized(t, url)
}

func TestAWebPageCannotCall(t *testing.T) {
	w := newWorld(t)
	w.config.Hosts, w.config.Origins = []string{"Tools.example.com"}, []string{"https://app.example.com"}
	url, _ := w.serveHTTP(t)
	posted(t, url, initializeLine, "Host", "rebound.example.com", "Origin", "http://rebound.example.com").gets(t, 403, "serve.hosts")
	posted(t, url, initializeLine, "Host", "localhost.example.com").gets(t, 403, "serve.hosts")
	for _, origin := range []string{"https://other.example.com", "null", "http://localhost:1"} {
		posted(t, url, initializeLine, "Origin", origin).gets(t, 403, "serve.origins")
		posted(t, url, "", "Origin", origin).as("GET").gets(t, 403, "serve.origins")
	}
	for _, header := range [][]string{{"Origin", url}, {"Origin", "https://app.example.com"}, {"Host", "tools.example.com:8443"}, {"Host", "localhost"}, {"Host", "[::1]:80"}} {
		posted(t, url, initializeLine, header...).gets(t, 200, "serverInfo")
	}
}

func TestAFaultyConfigIsRefused(t *testing.T) {
	w := newWorld(t)
	for part, spoil := range map[string]func(*mcp.Config){
		"needs a bearer token": func(c *mcp.Config) { c.Tokens = nil },
		"16 or more":           func(c *mcp.Config) { c.Tokens = map[string]string{"a": "short"} },
		"with no space":        func(c *mcp.Config) { c.Tokens = map[string]string{"a": "Bearer " + aliceToken} },
		"the same token":       func(c *mcp.Config) { c.Tokens = map[string]string{"a": aliceToken, "b": aliceToken} },
		"needs a name":         func(c *mcp.Config) { c.Tokens = map[string]string{"": aliceToken} },
		"serve.hosts":          func(c *mcp.Config) { c.Hosts = []string{"https://example.com"} },
		"serve.origins":        func(c *mcp.Config) { c.Origins = []string{"example.com"} },
		"not a glob":           func(c *mcp.Config) { c.Only = []string{"a["} },
		"below zero":           func(c *mcp.Config) { c.MaxCalls = -1 },
		"Open is not set":      func(c *mcp.Config) { c.Open = nil },
	} {
		config := w.config
		spoil(&config)
		_, err := mcp.NewHandler(config)
		errorHas(t, err, part)
	}
}

func TestABadBodyIsRefusedAndTheSessionGoesOn(t *testing.T) {
	w := newWorld(t)
	w.config.MaxMessage = 100_000
	url, _ := w.serveHTTP(t)
	id := initialized(t, url)
	for body, part := range map[string]string{"": "-32700", `{"jsonrpc":`: "-32700", `{"id":3}`: `"id":3`, "[" + callLine(1, "echo") + "]": "batches"} {
		posted(t, url, body, sessionHeader, id).gets(t, 400, part)
	}
	large := callLine(1, strings.Repeat("x", 100_000))
	posted(t, url, large, sessionHeader, id).gets(t, 413, "serve.max_message")
	chunked := posted(t, url, large, sessionHeader, id)
	chunked.ContentLength = -1
	chunked.gets(t, 413, "serve.max_message")
	posted(t, url, callLine(1, "echo")).gets(t, 400, "Mcp-Session-Id")
	posted(t, url, callLine(1, "echo"), sessionHeader, id, "Content-Type", "text/plain").gets(t, 415, "")
	posted(t, url, callLine(1, "test_simple_text"), sessionHeader, id).gets(t, 200, "done")
}

func TestCallersWithDifferentTokensShareNothing(t *testing.T) {
	url, _ := newWorld(t).serveHTTP(t)
	connect := func(token, version string) caller { return dial(t, goClient(nil), overHTTP(url, token), version) }
	alice := connect(aliceToken, oldProtocol)
	alice.says("count", `{}`, "session 1, storage 1")
	alice.says("count", `{}`, "session 2, storage 2")
	connect(aliceToken, oldProtocol).says("count", `{}`, "session 1, storage 3")
	connect(aliceToken, newProtocol).says("count", `{}`, "session 1, storage 4")
	connect(aliceToken, newProtocol).says("count", `{}`, "session 2, storage 5")
	connect(bobToken, oldProtocol).says("count", `{}`, "session 1, storage 1")
	connect(bobToken, newProtocol).says("count", `{}`, "session 1, storage 2")
	for _, method := range []string{"POST", "GET", "DELETE"} {
		posted(t, url, callLine(1, "count"), sessionHeader, alice.ID(), "Authorization", "Bearer "+bobToken).as(method).gets(t, 404, "no such session")
	}
	alice.says("count", `{}`, "session 3, storage 6")
}

func TestAnyReplicaAnswersWhereTheProtocolHasNoSession(t *testing.T) {
	w := newWorld(t)
	_, first := w.serveHTTP(t)
	_, second := w.serveHTTP(t)
	var requests atomic.Int64
	balancer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		[]http.Handler{first, second}[requests.Add(1)%2].ServeHTTP(w, r)
	}))
	defer balancer.Close()
	c := dial(t, goClient(nil), overHTTP(balancer.URL, aliceToken), newProtocol)
	c.says("tool_search", `{"query":"stripes"}`, "zebra")
	c.says("call_tool", `{"name":"zebra"}`, "done")
	c.says("count", `{}`, "storage 1")
	c.says("count", `{}`, "storage 2")
	if one, other := jsonOf(c.tools()), jsonOf(c.tools()); one != other {
		t.Errorf("one lists %s\nand the other %s", one, other)
	}
}

func TestAFullServerRefusesAtOnceAndStillTakesACancellation(t *testing.T) {
	w := newWorld(t)
	w.config.MaxCalls = 1
	url, _ := w.serveHTTP(t)
	id := initialized(t, url)
	go posted(t, url, callLine(1, "block"), sessionHeader, id).send()
	soon(t, w.blocking)
	newCall(t, url, "echo").gets(t, 503, "serve.max_calls")
	posted(t, url, callLine(2, strings.Repeat("x", 100_000)), sessionHeader, id).gets(t, 503, "serve.max_calls")
	posted(t, url, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`, sessionHeader, id).gets(t, 202, "")
	errorHas(t, soon(t, w.ended), "canceled")
	eventually(t, 200, func() posting { return newCall(t, url, "test_simple_text") })
}

func TestSessionsAreLimitedAndAnEndedOneFreesItsPlace(t *testing.T) {
	w := newWorld(t)
	w.config.MaxSessions = 1
	url, _ := w.serveHTTP(t)
	posted(t, url, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":[]}`).gets(t, 200, `"error"`)
	id := initialized(t, url)
	posted(t, url, initializeLine).gets(t, 503, "serve.max_sessions")
	newCall(t, url, "echo").gets(t, 503, "serve.max_sessions")

	go posted(t, url, callLine(1, "block"), sessionHeader, id).send()
	soon(t, w.blocking)
	posted(t, url, "", sessionHeader, id).as("DELETE").gets(t, 204, "")
	if soon(t, w.ended) == nil {
		t.Error("the call was not aborted")
	}
	posted(t, url, callLine(2, "echo"), sessionHeader, id).gets(t, 404, "no such session")
	initialized(t, url)
}

func TestAnIdleSessionExpiresAndABusyOneDoesNot(t *testing.T) {
	w := newWorld(t)
	opened := make(chan *host.Session, 1)
	w.config.SessionTimeout = 20 * time.Millisecond
	w.config.Open = func(config host.Config) (*host.Session, error) {
		session, err := w.host.NewMCPSession(config)
		opened <- session
		return session, err
	}
	url, _ := w.serveHTTP(t)
	go func() {
		<-w.blocking
		time.Sleep(200 * time.Millisecond)
		close(w.unblock)
	}()
	newCall(t, url, "block").gets(t, 200, "unblocked")
	soon(t, soon(t, opened).Context().Done())
}

func TestTheCallOfACallerThatVanishesIsAborted(t *testing.T) {
	w := newWorld(t)
	url, _ := w.serveHTTP(t)
	id := initialized(t, url)
	for _, request := range []posting{newCall(t, url, "block"), posted(t, url, callLine(1, "block"), sessionHeader, id)} {
		ctx, vanish := context.WithCancel(t.Context())
		go posting{request.WithContext(ctx)}.send()
		soon(t, w.blocking)
		vanish()
		if soon(t, w.ended) == nil {
			t.Error("the call was not aborted")
		}
	}
	posted(t, url, callLine(2, "test_simple_text"), sessionHeader, id).gets(t, 200, "done")
}

func TestCloseLetsCallsFinishAndEndsStreams(t *testing.T) {
	w := newWorld(t)
	url, handler := w.serveHTTP(t)
	stream, err := http.DefaultClient.Do(posted(t, url, "", sessionHeader, initialized(t, url)).as("GET").Request)
	noError(t, err)
	defer stream.Body.Close()
	answered, closed := make(chan string), make(chan error)
	go func() { _, _, body := newCall(t, url, "block").send(); answered <- body }()
	soon(t, w.blocking)
	go func() { closed <- handler.Close() }()
	eventually(t, 503, func() posting { return posted(t, url, initializeLine) })
	close(w.unblock)
	if body := soon(t, answered); !strings.Contains(body, "unblocked") {
		t.Errorf("the answer is %s", body)
	}
	noError(t, soon(t, closed))
	_, err = io.ReadAll(stream.Body)
	noError(t, err)
}

func TestCloseAbortsACallThatOutlastsItsPatience(t *testing.T) {
	w := newWorld(t)
	w.config.DrainTimeout = time.Millisecond
	url, handler := w.serveHTTP(t)
	go newCall(t, url, "block").send()
	soon(t, w.blocking)
	errorHas(t, handler.Close(), "serve.drain_timeout")
	if soon(t, w.ended) == nil {
		t.Error("the call was not aborted")
	}
}
