package extism_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

const (
	plainPath = "testdata/wat/extism_plain.wasm"
	v1Path    = "testdata/wat/extism_v1.wasm"
	v2Path    = "internal/extism/testdata/v2"
)

func start(t *testing.T, path string, binding wasm.Binding) *testguest.Agent {
	t.Helper()
	return testguest.Start(t, testguest.Load(t, path), testguest.Setup{Binding: binding})
}

var sdkDir = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/extism/go-sdk").Output()
})

// shippedCode returns one of the plugins that come with the SDK.
func shippedCode(t testing.TB, name string) []byte {
	t.Helper()
	dir := must(sdkDir())(t)
	return must(os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "wasm", name+".wasm")))(t)
}

func shipped(t *testing.T, name string, binding wasm.Binding) *testguest.Agent {
	t.Helper()
	return testguest.Start(t, load(t, testguest.Engine(), shippedCode(t, name)), testguest.Setup{Binding: binding})
}

func load(t testing.TB, engine *wasm.Engine, code []byte) *wasm.Module {
	t.Helper()
	module := must(engine.Load(t.Context(), code))(t)
	t.Cleanup(func() { module.Close() })
	return module
}

func settings(pairs ...string) wasm.Binding {
	binding := wasm.Binding{Settings: map[string]string{}}
	for i := 0; i < len(pairs); i += 2 {
		binding.Settings[pairs[i]] = pairs[i+1]
	}
	return binding
}

// op is the input of the v2 guest's tool.
func op(name string, textAndBody ...string) string {
	textAndBody = append(textAndBody, "", "")
	text, _ := json.Marshal(map[string]string{"op": name, "text": textAndBody[0], "body": textAndBody[1]})
	return string(text)
}

// toolsOf returns the names of the tools that the agent's next step would get from x.
func toolsOf(t *testing.T, a *testguest.Agent, x *wasm.Extension) (names string, faults error) {
	t.Helper()
	tools, faults := x.StepTools(t.Context(), must(a.Turn.NextStep(t.Context()))(t).Stores())
	return namesOf(tools), faults
}

func namesOf(tools []registry.Executor) string {
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Name().Name)
	}
	return strings.Join(names, " ")
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %.1500s", part, text)
		}
	}
}

func fails(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("there is no error, and one should say %q", parts)
	}
	holds(t, err.Error(), parts...)
}
