package mcp_test

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/host/mcp"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

// With this variable set to a folder that holds fixtures.wasm, the test binary
// is a server on stdio, for a client that must start one.
const serveFrom = "WASMHOST_TEST_SERVE_FROM"

func init() {
	dir := os.Getenv(serveFrom)
	if dir == "" {
		return
	}
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	code, err := os.ReadFile(filepath.Join(dir, "fixtures.wasm"))
	check(err)
	module, err := testguest.Engine().Load(context.Background(), code)
	check(err)
	w, err := openWorld(dir, module)
	check(err)
	check(mcp.Serve(context.Background(), w.config, os.Stdin, os.Stdout))
	os.Exit(0)
}

func TestTheTypeScriptClientsCanUseEverything(t *testing.T) {
	t.Parallel()
	for name, client := range testguest.TypeScriptClients(t) {
		t.Run(name, func(t *testing.T) {
			if client.OverHTTP {
				client.URL, _ = newWorld(t).serveHTTP(t)
				client.Token = aliceToken
			} else {
				dir := t.TempDir()
				noError(t, os.WriteFile(filepath.Join(dir, "fixtures.wasm"), testguest.Code(t, fixturesGuest), 0o644))
				client.Command, client.Env = []string{os.Args[0]}, map[string]string{serveFrom: dir}
			}
			client.Run(t, "testdata/client.cjs")
		})
	}
}

// The scenarios of the conformance suite that must pass, and by prefix those
// that do not apply. docs/mcp.md says why.
var (
	conforming = []string{
		"server-initialize", "ping", "logging-set-level", "tools-list", "tools-call-simple-text", "tools-call-image", "tools-call-error",
		"tools-call-with-logging", "tools-call-with-progress", "json-schema-2020-12", "server-sse-multiple-streams", "dns-rebinding-protection",
	}
	notApplying = []string{
		"resources-", "prompts-", "completion-complete", "tools-call-audio", "tools-call-embedded-resource", "tools-call-mixed-content",
		"tools-call-sampling", "tools-call-elicitation", "elicitation-", "server-sse-polling",
	}
)

func TestTheConformanceSuitePasses(t *testing.T) {
	conformance := testguest.Program(t, "conformance")
	_, handler := newWorld(t).serveHTTP(t)
	// The suite has no way to send a token.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer "+aliceToken)
		handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	dir := t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	// It fails for the scenarios that do not apply.
	output, _ := exec.CommandContext(ctx, conformance, "server", "--url", server.URL, "--suite", "all", "--output-dir", dir).CombinedOutput()

	reports, err := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
	noError(t, err)
	passed := 0
	for _, report := range reports {
		folder := strings.TrimPrefix(filepath.Base(filepath.Dir(report)), "server-")
		begins := func(scenario string) bool { return strings.HasPrefix(folder, scenario) }
		if slices.ContainsFunc(notApplying, begins) {
			continue
		}
		text, err := os.ReadFile(report)
		noError(t, err)
		var checks []struct{ Status string }
		noError(t, json.Unmarshal(text, &checks))
		statuses := jsonOf(checks)
		if !slices.ContainsFunc(conforming, begins) || !strings.Contains(statuses, "SUCCESS") || strings.Contains(statuses, "FAILURE") || strings.Contains(statuses, "WARNING") {
			t.Errorf("%s: %s", folder, text)
		}
		passed++
	}
	if passed != len(conforming) {
		t.Errorf("%d of %d scenarios ran: %s", passed, len(conforming), output)
	}
}
