package extism_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/internal/wasi"
)

func TestPluginsOfEachToolchainRun(t *testing.T) {
	for _, c := range []struct {
		plugin, tool, input string
		binding             wasm.Binding
		want                string
	}{
		{plugin: "hello", tool: "run_test", want: "Hello, world!"},
		{plugin: "count_vowels", tool: "count_vowels", input: "héllo world", want: `"count":2`},
		{plugin: "input_offset", tool: "input_offset_length", input: "hello world", want: "\x0b"},
		{plugin: "config", tool: "run_test", want: "<unset by host>"},
		{plugin: "config", tool: "run_test", binding: settings("thing", "given"), want: `"given"`},
		{plugin: "hello_haskell", tool: "testing", input: "John", binding: settings("greeting", "Howdy"), want: "Howdy, John"},
	} {
		t.Run(c.plugin, func(t *testing.T) {
			a := shipped(t, c.plugin, c.binding)
			for range 2 {
				holds(t, a.OK(c.tool, fmt.Sprintf(`{"input":%q}`, c.input)), c.want)
			}
		})
	}
}

func TestAToolchainsOwnExportsAreNoTools(t *testing.T) {
	for plugin, want := range map[string]string{"fs": "run_test", "hello_haskell": "testing", "exit": "_start"} {
		equal(t, namesOf(must(load(t, testguest.Engine(), shippedCode(t, plugin)).Bind(wasm.Binding{}))(t).Tools()), want)
	}
}

func TestAPluginBuiltAsACommandStartsAnewForEachCall(t *testing.T) {
	a := shipped(t, "exit", settings("code", "0"))
	a.OK("_start", "{}")
	a.OK("_start", "{}")
	shipped(t, "exit", settings("code", "42")).Fails("_start", "{}", "status 42")
}

func TestAPluginsOwnErrorIsTheCallsError(t *testing.T) {
	equal(t, shipped(t, "fail", wasm.Binding{}).Fails("run_test", "{}"), "Some error message")
}

func TestVariablesLastForTheSession(t *testing.T) {
	a := shipped(t, "count_vowels", wasm.Binding{})
	a.OK("count_vowels", `{"input":"aaa"}`)
	holds(t, a.OK("count_vowels", `{"input":"ee"}`), `"total":5`)
	holds(t, shipped(t, "count_vowels", wasm.Binding{}).OK("count_vowels", `{"input":"ee"}`), `"total":2`)
}

func TestExtismsLogIsTheCallsLog(t *testing.T) {
	a := shipped(t, "log", wasm.Binding{})
	a.OK("run_test", "{}")
	var log string
	for _, event := range a.Events() {
		log += fmt.Sprintln(event.Log.Level, event.Log.Message)
	}
	holds(t, log, "debug this is a debug log", "info this is an info log", "warn this is a warning log", "error this is an error log")
}

func TestASleepingPluginStopsAtItsDeadline(t *testing.T) {
	binding := settings("duration", "3600")
	binding.Limits.Timeout = 100 * time.Millisecond
	shipped(t, "sleep", binding).Fails("run_test", "{}", "time limit")
}

func TestAPluginThatNeedsAnotherHostsFunctionsIsRefusedByName(t *testing.T) {
	for plugin, function := range map[string]string{"host": "mult", "host_memory": "to_upper", "main": "capitalize"} {
		_, err := testguest.Engine().Load(t.Context(), shippedCode(t, plugin))
		fails(t, err, function, "this host does not have")
	}
}

func TestFilesAreAtTheirHostPathsAndNeedGrants(t *testing.T) {
	module, workspace := load(t, testguest.Engine(), shippedCode(t, "read_write")), t.TempDir()
	path := filepath.Join(workspace, "note.txt")
	with := func(grants ...string) *testguest.Agent {
		setup := testguest.Setup{Binding: settings("path", wasi.GuestPath(path)), Files: map[string]string{"note.txt": "old"}}
		setup.Binding.Allow, setup.Session.Workspace = grants, workspace
		return testguest.Start(t, module, setup)
	}
	with().Fails("try_read", "{}", "--allow read")
	equal(t, with("read").OK("try_read", "{}"), "old")
	with("read").Fails("try_write", `{"input":"new"}`, "--allow write")
	equal(t, string(must(os.ReadFile(path))(t)), "old")
	with("write").OK("try_write", `{"input":"new"}`)
	equal(t, string(must(os.ReadFile(path))(t)), "oldnew") // it appends
}

func TestAPluginReadsTheHeadersOfAResponse(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header()["X-Two"] = []string{"a", "b"} }))
	defer server.Close()
	a := shipped(t, "http_headers", wasm.Binding{Allow: []string{"net:" + server.URL}})
	holds(t, a.OK("http_get", fmt.Sprintf(`{"input":"{\"url\":\"%s\"}"}`, server.URL)), `"x-two":"a,b"`)
}
