package wasmhost_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func (n tenant) check(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n tenant) accept(offer *install.Offer, err error) {
	n.t.Helper()
	n.check(err)
	n.check(n.Installer().Install(n.t.Context(), offer))
}

func (n tenant) installFile(path string) {
	n.t.Helper()
	n.accept(n.Installer().Prepare(n.t.Context(), install.Request{Source: path}))
}

func moduleFile(t *testing.T, code []byte) string {
	dir := t.TempDir()
	testguest.WriteFiles(t, dir, map[string]string{"module.wasm": string(code)})
	return filepath.Join(dir, "module.wasm")
}

func (n tenant) toolNames() (names []string) {
	for _, tool := range n.step().Plan().Tools() {
		names = append(names, tool.Name.String())
	}
	return names
}

// userAndAgent returns two hosts on one home, as a command and a server are.
func userAndAgent(t *testing.T, config wasmhost.Config) (user, agent tenant) {
	return openTenant(t, wasmhost.Config{Home: config.Home}, host.Config{}), openTenant(t, config, host.Config{})
}

func TestARunningSessionSeesChangesToPluginsAtItsNextStep(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "hello ", strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer key-of-"))
	}))
	defer server.Close()
	home, workspace := t.TempDir(), t.TempDir()
	testguest.WriteFiles(t, workspace, map[string]string{"file": "the text"})
	user, agent := userAndAgent(t, wasmhost.Config{Home: home, Workspace: workspace})
	change := func(change install.Change) { user.accept(user.Installer().PrepareChange("probe", change)) }
	const read = `{"op":"read","path":"file"}`
	fetch := fmt.Sprintf(`{"op":"fetch","path":%q}`, server.URL)

	agent.expect("probe__fs", read, "probe__fs")
	testguest.Load(t, probePath)
	user.installFile(moduleFile(t, testguest.Code(t, probePath)))
	agent.expect("probe__fs", read, "the text")
	change(install.Change{Revoke: []string{"read"}})
	agent.expect("probe__fs", read, "`wasmhost grant probe read")

	change(install.Change{Set: map[string]string{"colour": "blue", "server": server.URL}, Grant: []string{"secret:KEY@" + server.URL}})
	agent.expect("probe__act", `{"op":"setting","text":"colour"}`, "blue")
	for _, name := range []string{"ann", "bob"} {
		user.check(wasmhost.SetSecret(home, wasmhost.Extension{Name: "probe", Installed: true}, "KEY", "key-of-"+name))
		agent.expect("probe__act", fetch, "hello "+name)
	}

	_, err := agent.Load(t.Context(), wasmhost.Extension{Name: "probe", Installed: true, Allow: []string{"read"}})
	agent.check(err)
	change(install.Change{Unset: []string{"colour"}})
	agent.expect("probe__fs", read, "the text")
	agent.expect("probe__act", `{"op":"setting","text":"colour"}`, "red")

	user.check(user.Installer().Uninstall(t.Context(), "probe"))
	if names := agent.toolNames(); slices.Contains(names, "probe.act") {
		t.Errorf("it still has %q", names)
	}
}

func TestStorageAndSecretsStayWithTheirSourceUntilTheyArePurged(t *testing.T) {
	home := t.TempDir()
	user, agent := userAndAgent(t, wasmhost.Config{Home: home})
	testguest.Load(t, probePath)
	original, stranger := moduleFile(t, testguest.Code(t, probePath)), moduleFile(t, testguest.Code(t, probePath))
	reinstall := func(source string) {
		_ = user.Installer().Uninstall(t.Context(), "probe")
		user.accept(user.Installer().Prepare(t.Context(), install.Request{Source: source, Allow: []string{"storage", "secret:KEY@example.com"}}))
	}
	expectData := func(has bool) {
		t.Helper()
		agent.expect("probe__store", `{"op":"get","in":"storage","path":"k"}`, fmt.Sprint(has))
		agent.expect("probe__act", `{"op":"bound"}`, fmt.Sprint("bound: ", has))
	}
	reinstall(original)
	agent.expect("probe__store", `{"op":"set","in":"storage","path":"k","text":"v"}`, "")
	user.check(wasmhost.SetSecret(home, wasmhost.Extension{Name: "probe", Installed: true}, "KEY", "hunter22"))
	expectData(true)
	reinstall(stranger)
	expectData(false)
	reinstall(original)
	expectData(true)

	user.check(user.Installer().Uninstall(t.Context(), "probe"))
	user.check(user.Installer().Purge(t.Context(), "probe"))
	reinstall(original)
	expectData(false)
	if secrets, _ := os.ReadFile(filepath.Join(home, "secrets.json")); strings.Contains(string(secrets), "hunter22") {
		t.Error("the secret is still stored")
	}
}

func TestPluginsAreListedInOrderUnreadAndABrokenOneHidesNoOther(t *testing.T) {
	home := t.TempDir()
	named := func(name string, needs ...abi.Need) string {
		return moduleFile(t, testguest.Stamped(t, abi.Manifest{Name: name, Needs: needs}))
	}
	user, agent := userAndAgent(t, wasmhost.Config{Home: home, Extensions: []wasmhost.Extension{{Path: named("by_hand")}}})
	for _, path := range []string{named("z"), named("broken", abi.Need{Grant: "history"}), named("c")} {
		user.installFile(path)
	}
	modules, _ := filepath.Glob(filepath.Join(home, "plugins", "*.wasm"))
	for _, path := range modules {
		user.check(os.Remove(path))
	}
	index, err := os.ReadFile(filepath.Join(home, "plugins", "index.json"))
	user.check(err)
	testguest.WriteFiles(t, home, map[string]string{"plugins/index.json": strings.Replace(string(index), `["history"]`, `["nonsense"]`, 1)})

	if names := agent.toolNames(); len(modules) != 3 || !slices.Equal(names, []string{"echo", "c.do", "z.do", "by_hand.do"}) {
		t.Errorf("without %d modules, it has %q", len(modules), names)
	}
	if problems := fmt.Sprint(agent.step().Plan().Problems()); !strings.Contains(problems, "the plugin broken failed to load") {
		t.Errorf("the plan reports %s", problems)
	}
	user.check(agent.AddMCPServer(wasmhost.MCPServer{Name: "added", Command: "unused", Disabled: true}))
	for _, manifest := range []abi.Manifest{
		{Name: "echo", Namespace: "other"}, {Name: "p", Namespace: "image_gen"}, {Name: "p", Namespace: "by_hand"}, {Name: "p", Namespace: "added"},
		{Name: "p", Namespace: abi.DefaultNamespace, Tools: []abi.Tool{{Name: "echo"}}},
	} {
		_, err := agent.Installer().Prepare(t.Context(), install.Request{Source: moduleFile(t, testguest.Stamped(t, manifest))})
		if err == nil || !strings.Contains(err.Error(), "belongs to the extension") {
			t.Errorf("%+v: %v", manifest, err)
		}
	}
}
