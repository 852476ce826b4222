// Package testupstream is a real MCP server for tests to use as a source of tools.
package testupstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Text returns a result of one text.
func Text(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// Schema is that of every tool. Its keys are not in order, and its number fits no float.
const Schema = `{"type":"object","properties":{"z":{"type":"integer","default":9007199254740993},"a":{"type":"string"}}}`

// Add adds a tool.
func Add(server *mcp.Server, name string, handler mcp.ToolHandler) {
	server.AddTool(&mcp.Tool{Name: name, Description: "Does " + name + ".", InputSchema: json.RawMessage(Schema),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, handler)
}

type (
	request = *mcp.CallToolRequest
	result  = *mcp.CallToolResult
)

// New returns a server with a tool for each thing that a server can do.
func New() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "fixture", Version: "1"}, &mcp.ServerOptions{Instructions: "A fixture.", PageSize: 4})
	var cancelled atomic.Int64
	echo := func(_ context.Context, r request) (result, error) { return Text(string(r.Params.Arguments)), nil }
	for name, handler := range map[string]mcp.ToolHandler{
		"echo":        echo,
		"dotted.name": echo,
		"meta": func(_ context.Context, r request) (result, error) {
			return &mcp.CallToolResult{StructuredContent: r.Params.Meta}, nil
		},
		"rich": func(context.Context, request) (result, error) {
			return &mcp.CallToolResult{StructuredContent: json.RawMessage(`{"z":9007199254740993,"a":1}`), Content: []mcp.Content{
				&mcp.TextContent{Text: "words"},
				&mcp.ImageContent{MIMEType: "image/png", Data: []byte("pixels")},
				&mcp.ImageContent{MIMEType: "image/svg+xml", Data: []byte("<svg/>")},
				&mcp.AudioContent{MIMEType: "audio/wav", Data: []byte("wave")},
				&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "file:///a", Text: "embedded"}},
				&mcp.ResourceLink{URI: "file:///b", Name: "b"},
			}}, nil
		},
		"sad": func(context.Context, request) (result, error) {
			return &mcp.CallToolResult{IsError: true, Content: Text("bad news").Content}, nil
		},
		"broken": func(context.Context, request) (result, error) { return nil, errors.New("no such row") },
		"huge":   func(context.Context, request) (result, error) { return Text(strings.Repeat("x", 33<<20)), nil },
		"news": func(ctx context.Context, r request) (result, error) {
			return Text("told"), errors.Join(
				r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: 1, Total: 2, Message: "half"}),
				r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "warning", Data: "careful"})) //nolint:staticcheck // servers still log
		},
		"hang": func(ctx context.Context, r request) (result, error) {
			_ = r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken()})
			select {
			case <-ctx.Done():
				cancelled.Add(1)
			case <-time.After(time.Minute):
			}
			return Text("too late"), nil
		},
		"cancelled": func(context.Context, request) (result, error) { return Text(fmt.Sprint(cancelled.Load())), nil },
		"grow": func(context.Context, request) (result, error) {
			Add(server, "grown", echo)
			server.RemoveTools("grow")
			return Text("done"), nil
		},
		"header": func(_ context.Context, r request) (result, error) {
			return Text(r.Extra.Header.Get("Authorization")), nil
		},
	} {
		Add(server, name, handler)
	}
	return server
}

// Handler serves over Streamable HTTP, in the newest protocol or with the
// sessions of older ones. If token is not empty, requests need it.
func Handler(server *mcp.Server, sessions bool, token string) http.Handler {
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: !sessions, PropagateRequestCancellation: true})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token != "" && r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	})
}

// Listen serves on loopback until the test ends, and returns the URL.
func Listen(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server.URL
}

// Flag, as its first argument, makes a test binary a server. The second is a mode of [Main].
const Flag = "-be-an-mcp-server"

// Main serves on the standard streams and exits, if the arguments ask for
// that. Tests call it from an init function.
func Main() {
	if len(os.Args) < 3 || os.Args[1] != Flag {
		return
	}
	switch os.Args[2] {
	case "mute":
		time.Sleep(time.Hour)
	case "crash":
		fmt.Fprintf(os.Stderr, "\x1b[31mthe key %s is wrong\n", os.Getenv("KEY"))
		os.Exit(3)
	case "chatty":
		fmt.Println("Starting up...")
	}
	server := New()
	Add(server, "env", func(context.Context, request) (result, error) {
		dir, err := os.Getwd()
		return Text(strings.Join(append(os.Environ(), "in "+dir), "\n")), err
	})
	Add(server, "die", func(context.Context, request) (result, error) { os.Exit(7); return nil, nil })
	Add(server, "spawn", func(context.Context, request) (result, error) {
		child := exec.Command(os.Args[0], Flag, "mute")
		child.Stdout = os.Stdout
		if err := child.Start(); err != nil {
			return nil, err
		}
		return Text(fmt.Sprint(os.Getpid(), child.Process.Pid)), nil
	})
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
	if os.Args[2] == "stubborn" {
		time.Sleep(time.Hour)
	}
	os.Exit(0)
}

// Eventually waits for a condition, for much longer than it should take.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
