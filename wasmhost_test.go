package wasmhost_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

const probePath = "host/wasm/testdata/probe"

// A tenant is a host with a session in the middle of a turn.
type tenant struct {
	*wasmhost.Host
	t    *testing.T
	turn *host.Turn
}

func openTenant(t *testing.T, config wasmhost.Config, session host.Config) tenant {
	t.Helper()
	config.Shared = testguest.Engine()
	h, err := wasmhost.Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	s, err := h.NewSession(session)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close(); h.Close() })
	return tenant{h, t, s.StartTurn(h.TurnConfig())}
}

func (n tenant) step() *host.Step {
	step, err := n.turn.NextStep(n.t.Context())
	if err != nil {
		n.t.Fatal(err)
	}
	return step
}

func (n tenant) expect(tool, input, want string) {
	n.t.Helper()
	result, err := n.step().Call(n.t.Context(), host.Request{Tool: registry.Name{Name: tool}, Payload: abi.Payload{Text: input}})
	if err != nil || !strings.Contains(result.Text(), want) {
		n.t.Errorf("%s %s gives %q, %v; want %q", tool, input, result.Text(), err, want)
	}
}

func TestOneEngineServesTenantsThatShareNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "hello ", strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer key-of-"))
	}))
	defer server.Close()
	open := func(name, files string) tenant {
		workspace := t.TempDir()
		testguest.WriteFiles(t, workspace, map[string]string{"file": "file of " + name})
		return openTenant(t, wasmhost.Config{
			Workspace: workspace,
			Extensions: []wasmhost.Extension{{
				Name: "probe", Module: testguest.Load(t, probePath),
				Allow:   []string{files, "net:" + server.URL, "secret:KEY@" + server.URL},
				Secrets: map[string]func(context.Context) (string, error){"KEY": func(context.Context) (string, error) { return "key-of-" + name, nil }},
			}},
			Register: func(b *registry.Builder) {
				b.Tools(registry.Func("native_"+name, "", func(context.Context, *registry.Call, struct{}) (string, error) { return name, nil }))
			},
		}, host.Config{})
	}
	ann, bob := open("ann", "write"), open("bob", "read")
	for name, n := range map[string]tenant{"ann": ann, "bob": bob} {
		n.expect("probe__fs", `{"op":"read","path":"file"}`, "file of "+name)
		n.expect("probe__act", fmt.Sprintf(`{"op":"fetch","path":%q}`, server.URL), "hello "+name)
		n.expect("native_"+name, `{}`, name)
	}
	bob.expect("native_ann", `{}`, "unknown tool")
	bob.expect("probe__fs", `{"op":"write","path":"file"}`, "--allow write")
	ann.expect("probe__store", `{"op":"set","in":"thread","path":"k","text":"hers"}`, "")
	bob.expect("probe__store", `{"op":"get","in":"thread","path":"k"}`, " false")
	bob.Close()
	ann.expect("probe__store", `{"op":"get","in":"thread","path":"k"}`, "hers true")
}

func TestLoadReplaceAndUnloadShowAtTheNextStep(t *testing.T) {
	n := openTenant(t, wasmhost.Config{}, host.Config{})
	path := filepath.Join(t.TempDir(), "tool.wasm")
	load := func(code []byte) (wasmhost.Loaded, error) {
		if err := os.WriteFile(path, code, 0o644); err != nil {
			t.Fatal(err)
		}
		return n.Load(t.Context(), wasmhost.Extension{Path: path})
	}
	if _, err := load(testguest.Code(t, "testdata/wat/cat.wasm")); err != nil {
		t.Fatal(err)
	}
	if _, err := load([]byte("broken")); err == nil {
		t.Error("a broken module loaded")
	}
	n.expect("tool__run", `{"stdin":"still here"}`, "still here")

	testguest.Load(t, probePath)
	loaded, err := load(testguest.Code(t, probePath))
	if err != nil {
		t.Fatal(err)
	}
	n.expect("tool__run", `{}`, "unknown tool")
	n.expect("probe__shout", "new", "NEW")
	n.Unload(loaded.ID())
	n.expect("probe__shout", "new", "unknown tool")
}

func TestABuiltInExtensionKeepsItsNameAgainstOneLoadedByHand(t *testing.T) {
	n := openTenant(t, wasmhost.Config{Extensions: []wasmhost.Extension{{Name: "echo", Module: testguest.Load(t, "guests/echo")}}}, host.Config{})
	explanations := n.step().Plan().Explain("echo")
	if len(explanations) != 2 || explanations[0].Owner != "builtin:echo" || explanations[1].Cause != registry.CauseNameTaken {
		t.Errorf("got %+v", explanations)
	}
}

func TestOnlyTheCommandLinesDefaultsOpenTheGates(t *testing.T) {
	defaults, err := wasmhost.ReadHome("")
	if err != nil {
		t.Fatal(err)
	}
	for want, config := range map[registry.Cause]wasmhost.Config{registry.CauseGated: {}, registry.CauseNone: defaults} {
		if got := openTenant(t, config, host.Config{}).step().Plan().Explain("image_gen.imagegen")[0]; got.Cause != want {
			t.Errorf("got %+v, want the cause %q", got, want)
		}
	}
}

func TestAStoredSecretGoesToTheModuleAtItsPathAndNotToItsName(t *testing.T) {
	home, dir := t.TempDir(), t.TempDir()
	trusted, impostor := filepath.Join(dir, "probe.wasm"), filepath.Join(dir, "other", "probe.wasm")
	if err := wasmhost.SetSecret(home, wasmhost.Extension{Path: trusted}, "KEY", "value"); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{trusted: "bound: true", impostor: "bound: false"} {
		extension := wasmhost.Extension{Path: path, Module: testguest.Load(t, probePath), Allow: []string{"secret:KEY@example.com"}}
		openTenant(t, wasmhost.Config{Home: home, Extensions: []wasmhost.Extension{extension}}, host.Config{}).expect("probe__act", `{"op":"bound"}`, want)
	}
}

func TestANewerSecretsFileIsRefusedAndKept(t *testing.T) {
	const newer = `{"version": 2, "vault": "x"}`
	home := t.TempDir()
	testguest.WriteFiles(t, home, map[string]string{"secrets.json": newer})
	err := wasmhost.SetSecret(home, wasmhost.Extension{Name: "echo"}, "KEY", "value")
	if kept, _ := os.ReadFile(filepath.Join(home, "secrets.json")); err == nil || !strings.Contains(err.Error(), "upgrade") || string(kept) != newer {
		t.Errorf("got %v, and the file has %s", err, kept)
	}
}
