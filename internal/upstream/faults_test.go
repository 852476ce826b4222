package upstream_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/internal/testupstream"
	"github.com/wasmhost/wasmhost/internal/upstream"
	"github.com/wasmhost/wasmhost/registry"
)

func upstreamToken(token string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return token, nil }
}

func TestUpstreamsThatFailCostOnlyTheirOwnToolsAndSayWhy(t *testing.T) {
	gone := httptest.NewServer(http.NotFoundHandler())
	gone.Close()
	mute, crash := childUpstream("mute", "mute"), childUpstream("crash", "crash")
	mute.StartupTimeout = 100 * time.Millisecond
	crash.SecretEnv = func(context.Context) (map[string]string, error) { return map[string]string{"KEY": "hunter2"}, nil }
	u := useUpstreams(t, mute, crash, childUpstream("chatty", "chatty"),
		upstream.Server{Name: "absent", Command: "wasmhost-no-such-program"},
		upstream.Server{Name: "gone", URL: gone.URL + "/mcp?key=hunter2"},
		upstream.Server{Name: "web", URL: testupstream.Listen(t, http.NotFoundHandler())},
		childUpstream("s", "plain"))
	u.expect("s__echo", `{"a":"b"}`, `{"a":"b"}`)
	why := u.explains("mute.echo", "mute is down: it did not list its tools within 100ms (startup_timeout)",
		"(exit status 3); its last words: the key REDACTED is wrong", "chatty is down: it wrote something other than MCP",
		"absent is down: it cannot be started", "gone is down", "refused", "web is down", "Not Found")
	if strings.Contains(why, "hunter2") {
		t.Errorf("a secret shows: %s", why)
	}
}

func TestUpstreamThatHangsDelaysOnlyTheFirstStepAndIsTriedAgain(t *testing.T) {
	var answering atomic.Bool
	var attempts atomic.Int64
	working := testupstream.Handler(testupstream.New(), false, "")
	url := testupstream.Listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answering.Load() {
			working.ServeHTTP(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	// The second attempt stays under way for as long as the test likes.
	second, proceed := make(chan struct{}), make(chan struct{})
	u := useUpstreams(t, upstream.Server{Name: "s", URL: url, StartupTimeout: time.Second, Token: func(context.Context) (string, error) {
		if attempts.Add(1) == 2 {
			close(second)
			<-proceed
		}
		return "", nil
	}})
	u.explains("s.echo", "within 1s")
	<-second
	u.explains("s.echo", "within 1s")
	answering.Store(true)
	close(proceed)
	testupstream.Eventually(t, "the server is back", func() bool { return u.has("s.echo") && u.Accessible(t.Context(), "s") })
}

func TestUpstreamRetriesBackOff(t *testing.T) {
	t.Parallel()
	attempts := make(chan time.Time, 100)
	u := useUpstreams(t, upstream.Server{Name: "s", URL: testupstream.Listen(t, http.NotFoundHandler()), Token: func(context.Context) (string, error) {
		attempts <- time.Now()
		return "", nil
	}})
	for range 50 {
		u.step()
	}
	if first, second, third := <-attempts, <-attempts, <-attempts; second.Sub(first) < time.Second || third.Sub(second) < 2*time.Second {
		t.Errorf("the pauses were %v and %v", second.Sub(first), third.Sub(second))
	}
}

func TestUpstreamThatDiesFailsItsCallAndIsStartedAgain(t *testing.T) {
	u := useUpstreams(t, childUpstream("s", "plain"))
	step := u.step()
	u.expect("s__spawn", "", "") // its child holds the pipe open
	if result := u.expect("s__die", "", "exit status 7"); result.Status != registry.StatusFailed {
		t.Errorf("the call ends as %+v", result.Outcome)
	}
	testupstream.Eventually(t, "a step from before can call it again", func() bool {
		result, _ := step.Call(t.Context(), upstreamRequest("s__echo", ""))
		return result.Success
	})
}

func TestUpstreamThatGoesAwayLosesItsToolsAndIsExplained(t *testing.T) {
	server := httptest.NewServer(testupstream.Handler(testupstream.New(), false, ""))
	u := useUpstreams(t, upstream.Server{Name: "s", URL: server.URL})
	step := u.step()
	server.Listener.Close()
	server.CloseClientConnections()
	server.Close()
	if result, _ := step.Call(t.Context(), upstreamRequest("s__echo", "")); result.Success {
		t.Error("the call succeeded")
	}
	testupstream.Eventually(t, "its tools are gone", func() bool { return !u.has("s.echo") })
	u.explains("s.echo", "s.echo (mcp:s)", "s is down", "tried again")
	if err := u.Refresh(t.Context(), "s"); err == nil || u.Accessible(t.Context(), "s") {
		t.Error("it counts as accessible")
	}
}

func TestUpstreamCallsHaveATimeLimit(t *testing.T) {
	server := httpUpstream(t, testupstream.New(), true)
	server.Timeout = 50 * time.Millisecond
	u := useUpstreams(t, server)
	u.expect("s__hang", "", "did not answer within 50ms (timeout)")
	if !u.has("s.echo") {
		t.Error("one slow call cost the server its tools")
	}
}

func TestUpstreamResultsHaveASizeLimit(t *testing.T) {
	overEachUpstream(t, func(t *testing.T, server upstream.Server) {
		useUpstreams(t, server).expect("s__huge", "", "more than 32 MiB")
	})
}

func TestUpstreamTokenIsSentAndNeverShows(t *testing.T) {
	url := testupstream.Listen(t, testupstream.Handler(testupstream.New(), true, "hunter2"))
	u := useUpstreams(t, upstream.Server{Name: "s", URL: url, Token: upstreamToken("hunter2")},
		upstream.Server{Name: "none", URL: url}, upstream.Server{Name: "wrong", URL: url, Token: upstreamToken("other")})
	u.expect("s__header", "", "Bearer REDACTED")
	u.explains("none.echo", "`wasmhost secret set none TOKEN`", "wrong is down: it refused its token")
}

func TestUpstreamTokenFollowsNoRedirect(t *testing.T) {
	target := testupstream.Listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	url := testupstream.Listen(t, http.RedirectHandler(target+"/?t=hunter2", http.StatusTemporaryRedirect))
	useUpstreams(t, upstream.Server{Name: "s", URL: url, Token: upstreamToken("hunter2")}).explains("s.echo", "redirects to", "t=REDACTED")
}

func TestUpstreamTokenNeedsTLSOffThisMachine(t *testing.T) {
	// The proxy is the only place that a request could go.
	proxy := httptest.NewRequest(http.MethodGet, testupstream.Listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a request was sent")
	})), nil).URL
	server := upstream.Server{Name: "s", URL: "http://mcp.invalid/", Proxy: proxy, Token: upstreamToken("hunter2")}
	useUpstreams(t, server).explains("s.echo", "unencrypted")
}

func TestUpstreamSecretOfSeveralLinesIsNotAmongItsLastWords(t *testing.T) {
	crash := childUpstream("s", "crash")
	crash.SecretEnv = func(context.Context) (map[string]string, error) {
		return map[string]string{"KEY": "-----BEGIN KEY-----\nhunter2\n-----END KEY-----\n"}, nil
	}
	useUpstreams(t, crash).explains("s.echo", "its last words: the key REDACTED is wrong")
}

func TestUpstreamThatIsBusyWithACallIsNotDroppedForALateList(t *testing.T) {
	t.Parallel()
	const startup = time.Second
	var oneAtATime sync.Mutex
	running := make(chan struct{})
	fixture := testupstream.New()
	testupstream.Add(fixture, "slow", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		close(running)
		time.Sleep(startup * 3 / 2)
		return testupstream.Text("finished"), nil
	})
	fixture.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			if strings.HasPrefix(method, "tools/") {
				oneAtATime.Lock()
				defer oneAtATime.Unlock()
			}
			return next(ctx, method, request)
		}
	})
	server := httpUpstream(t, fixture, true)
	server.StartupTimeout = startup
	u := useUpstreams(t, server)
	testupstream.Eventually(t, "it is up", func() bool { return u.has("s.slow") })
	listed := make(chan error, 1)
	go func() { <-running; listed <- u.Refresh(t.Context(), "s") }()
	u.expect("s__slow", "", "finished")
	if err := <-listed; err != nil {
		t.Error(err)
	}
}

func TestUpstreamServesOthersWhileOneCallerIsSlowToTakeItsEvents(t *testing.T) {
	overEachUpstream(t, func(t *testing.T, server upstream.Server) {
		server.Parallel, server.Timeout = true, 10*time.Second
		u := useUpstreams(t, server)
		var other sync.Once
		request := upstreamRequest("s__news", "")
		request.Events = func(registry.Event) { other.Do(func() { u.expect("s__echo", `{"a":"b"}`, `{"a":"b"}`) }) }
		if result := u.call(request); !result.Success {
			t.Errorf("the slow call ends as %+v", result.Outcome)
		}
	})
}
