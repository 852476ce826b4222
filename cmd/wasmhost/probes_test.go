package main

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/internal/testguest"
)

func wantPage(t *testing.T, transport http.RoundTripper, url string, status int, parts ...string) {
	t.Helper()
	response, err := (&http.Client{Transport: transport}).Get(url)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	for _, part := range parts {
		if response.StatusCode != status || !strings.Contains(string(body), part) {
			t.Errorf("%s gives %s, and should give %d with %s:\n%s", url, response.Status, status, part, body)
		}
	}
}

func TestServeHasMetricsProbesAndAnAuditLog(t *testing.T) {
	t.Parallel()
	user := bearing{"the-token-of-the-test", http.DefaultTransport}
	s := newServed(t, t.TempDir(), "--http", ":0", "--audit", "audit.jsonl")
	s.Env = append(s.Env, "WASMHOST_TOKEN="+user.token)
	must(t, s.Start())
	base := strings.TrimSuffix(s.says("serving MCP at "), "/mcp")
	c := s.overHTTP(base+"/mcp", user)
	c.gives("echo", `{"message":"hi"}`, "hi")
	c.gives("echo", `{"history":7}`, "wrong arguments")

	wantPage(t, nil, base+"/healthz", http.StatusOK, "ok")
	wantPage(t, nil, base+"/readyz", http.StatusOK, "ok")
	wantPage(t, nil, base+"/mcp", http.StatusUnauthorized, "token")
	wantPage(t, nil, base+"/metrics", http.StatusUnauthorized, "token")
	wantPage(t, user, base+"/metrics", http.StatusOK,
		`wasmhost_calls_total{outcome="completed",tool="echo"} 1`, `wasmhost_calls_total{outcome="failed",tool="echo"} 1`,
		`wasmhost_call_duration_seconds_count{tool="echo"} 2`, "wasmhost_calls_in_flight 0", `wasmhost_http_requests_total{code="401"} 1`, "go_goroutines")
	log, err := os.ReadFile(filepath.Join(s.Dir, "audit.jsonl"))
	if must(t, err); strings.Count(string(log), `"caller":"default"`) != 2 {
		t.Errorf("the audit log is\n%s", log)
	}
}

func TestServeIsNotReadyWithoutItsStore(t *testing.T) {
	t.Parallel()
	url, stop := testguest.Valkey(t, testguest.FreeAddress(t))
	s := newServed(t, t.TempDir(), "--http", ":0")
	s.Env = append(s.Env, "WASMHOST_STORE="+url)
	must(t, s.Start())
	base := strings.TrimSuffix(s.says("serving MCP at "), "/mcp")
	stop()
	wantPage(t, nil, base+"/readyz", http.StatusServiceUnavailable, "the store does not answer")
	wantPage(t, nil, base+"/healthz", http.StatusOK, "ok")
	s.says("not ready")
}
