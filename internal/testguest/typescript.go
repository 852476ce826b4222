package testguest

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// A TypeScriptClient is one of MCP's own clients, with the way to its server: a
// URL and a Token if it is OverHTTP, and otherwise a Command.
type TypeScriptClient struct {
	Library, Version string
	OverHTTP         bool
	URL, Token       string
	Command          []string
	// Env is added to that of the script, and so of what it starts.
	Env map[string]string
}

// TypeScriptClients returns each library with each protocol and transport, by
// name. Without them the test is skipped, or in CI fails.
func TypeScriptClients(t testing.TB) map[string]TypeScriptClient {
	t.Helper()
	const libraries = `require.resolve("@modelcontextprotocol/client"); require.resolve("@modelcontextprotocol/sdk/types.js")`
	needInstalled(t, "@modelcontextprotocol/{sdk,client}, in NODE_PATH,", exec.Command(Program(t, "node"), "-e", libraries).Run())
	clients := map[string]TypeScriptClient{}
	for _, c := range []TypeScriptClient{{Library: "sdk", Version: "2025-11-25"}, {Library: "client", Version: "2025-11-25"}, {Library: "client", Version: "2026-07-28"}} {
		for _, transport := range []string{"stdio", "http"} {
			c.OverHTTP = transport == "http"
			clients[fmt.Sprint(c.Library, " ", c.Version, " ", transport)] = c
		}
	}
	return clients
}

// Run runs a script that gets the client from typescript.cjs.
func (c TypeScriptClient) Run(t testing.TB, script string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	described, _ := json.Marshal(c) // it holds only text
	output, err := exec.CommandContext(ctx, "node", script, string(described)).CombinedOutput()
	if err != nil || !strings.Contains(string(output), "all is well") {
		t.Errorf("%v: %s", err, output)
	}
}
