// Package wasmhosttest builds a tool author's guest and calls it in the real
// engine, from `go test`.
//
//	func TestCount(t *testing.T) {
//		words := wasmhosttest.Start(t, wasmhosttest.Config{Files: map[string]string{"a.txt": "one two"}})
//		if got := words.Call("count", `{"path": "a.txt"}`); got.Text != "2" {
//			t.Errorf("got %+v", got)
//		}
//	}
//
// A guest is built once for all the tests of a package. Its machine code is kept
// in the folder wasmhost-tests of [os.UserCacheDir]. It never reaches a network.
package wasmhosttest

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/trial"
	"github.com/wasmhost/wasmhost/registry"
)

// A Config says what a guest is given. The zero value has the guest of the
// test's own folder, the grants that its manifest needs, and an empty workspace.
type Config struct {
	// Dir is the folder of the guest's source, in Go, Rust or C.
	Dir string
	// Allow, unless it is nil, replaces the grants that the manifest needs.
	Allow             []string
	Settings, Secrets map[string]string
	// Files are written into the workspace, by relative path.
	Files map[string]string
	// History is the conversation so far, as Responses API items.
	History []json.RawMessage
	// HTTP answers the requests that the grants allow, whatever their host.
	// It sees the values of secrets, as a server does.
	HTTP http.Handler
}

// An Extension is a guest in a session of its own, which ends with the test.
// Its stores last from call to call. It is safe for concurrent use.
type Extension struct {
	// Workspace is a temporary folder.
	Workspace string

	t     testing.TB
	trial *trial.Trial
}

// A Result is the end of a call.
type Result struct {
	Success bool
	// Text is what the model reads, which after a failure is the message.
	Text string
	// Output has the tool's JSON value and its images too.
	Output registry.Output
	// Events has the call's items, progress and log, in order.
	Events []registry.Event
}

// Start builds the guest, and ends the test if it does not build or load.
func Start(t testing.TB, config Config) *Extension {
	t.Helper()
	dir, err := filepath.Abs(cmp.Or(config.Dir, "."))
	if err != nil {
		t.Fatal(err)
	}
	once, _ := modules.LoadOrStore(dir, sync.OnceValues(func() (*wasm.Module, error) { return load(dir) }))
	module, err := once.(func() (*wasm.Module, error))()
	if err != nil {
		t.Fatalf("cannot load %s: %v", dir, err)
	}
	world := trial.World{
		Workspace: t.TempDir(), Files: config.Files, History: config.History,
		Allow: config.Allow, Settings: config.Settings, Secrets: config.Secrets,
		Hint: func(grant string) string { return grant + " among the manifest's needs, or in Config.Allow" },
	}
	if config.HTTP != nil {
		world.HTTP = func(request *http.Request) (*http.Response, error) {
			received := httptest.NewRequestWithContext(request.Context(), request.Method, request.URL.RequestURI(), request.Body)
			received.Host, received.Header, received.ContentLength = request.URL.Host, request.Header, request.ContentLength
			reply := httptest.NewRecorder()
			config.HTTP.ServeHTTP(reply, received)
			return reply.Result(), nil
		}
	}
	opened, err := trial.Open(module, world)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(opened.Session.Close)
	return &Extension{Workspace: world.Workspace, t: t, trial: opened}
}

// Call calls a tool with JSON arguments, or a custom tool with its text. A tool
// that does not exist fails the test. The guest's log goes to the test's.
func (x *Extension) Call(tool, input string) Result {
	x.t.Helper()
	result, events, err := x.trial.Call(x.t.Context(), tool, input)
	if err != nil {
		x.t.Error(err)
	}
	for _, event := range events {
		if event.Type == registry.EventLog {
			x.t.Logf("[%s] %s", tool, event.Log.Message)
		}
	}
	return Result{Success: result.Success, Text: result.Text(), Output: result.Output, Events: events}
}

var (
	modules sync.Map
	engine  = sync.OnceValues(func() (*wasm.Engine, error) { return trial.NewEngine(wasm.Config{CacheDir: trial.CacheDir()}) })
)

func load(dir string) (*wasm.Module, error) {
	// `go test` repeats a cached result unless a folder that the test itself has read has changed.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != dir && entry.IsDir() && (entry.Name() == "target" || strings.HasPrefix(entry.Name(), ".")) {
			return fs.SkipDir
		}
		return nil
	})
	code, err := build.Any(context.Background(), dir, trial.CacheDir())
	if err != nil {
		return nil, err
	}
	e, err := engine()
	if err != nil {
		return nil, err
	}
	return e.Load(context.Background(), code)
}
