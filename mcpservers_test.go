package wasmhost_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/internal/testupstream"
	"github.com/wasmhost/wasmhost/registry"
)

func init() { testupstream.Main() }

func readHomeWith(t *testing.T, home, toml string, environment map[string]string) wasmhost.Config {
	t.Helper()
	testguest.WriteFiles(t, home, map[string]string{"config.toml": toml})
	config, err := wasmhost.ReadHome(home)
	if err != nil {
		t.Fatal(err)
	}
	config.Getenv = func(name string) string { return environment[name] }
	return config
}

func TestAStdioServerGetsOnlyTheEnvironmentThatIsNamed(t *testing.T) {
	program, _ := os.Executable()
	home, _ := filepath.EvalSymlinks(t.TempDir())
	config := readHomeWith(t, home, fmt.Sprintf(`[mcp_servers.s]
command = %q
args = [%q, "plain"]
env = { PORT = 80 }
env_vars = ["NAMED"]
secrets = ["STORED", "EXPORTED"]
startup_timeout = "1m"`, program, testupstream.Flag),
		map[string]string{"PATH": "/bin", "NAMED": "yes", "UNNAMED": "no", "EXPORTED": "hunter2"})
	if err := wasmhost.SetServerSecret(home, config.MCPServers[0], "STORED", "hunter3"); err != nil {
		t.Fatal(err)
	}
	result, _ := openTenant(t, config, host.Config{}).step().Call(t.Context(), host.Request{Tool: registry.Name{Name: "s__env"}})
	got := slices.Sorted(strings.SplitSeq(result.Text(), "\n"))
	if want := []string{"EXPORTED=REDACTED", "NAMED=yes", "PATH=/bin", "PORT=80", "STORED=REDACTED", "in " + home}; !slices.Equal(got, want) {
		t.Errorf("it got %q", got)
	}
}

func TestATokenComesFromAVariableOrFromTheSecretsOfItsURL(t *testing.T) {
	url, home := testupstream.Listen(t, testupstream.Handler(testupstream.New(), false, "hunter2")), t.TempDir()
	if err := wasmhost.SetServerSecret(home, wasmhost.MCPServer{Name: "moved", URL: url + "/a"}, "TOKEN", "hunter2"); err != nil {
		t.Fatal(err)
	}
	n := openTenant(t, readHomeWith(t, home, fmt.Sprintf(`[mcp_servers]
stored.url = "%s/a"
moved.url = "%[1]s/b"
named = { url = %[1]q, token_env = "KEY" }
unset = { url = %[1]q, token_env = "hunter2" }
off = { url = %[1]q, token_env = "KEY", enabled = false }`, url), map[string]string{"KEY": "hunter2"}), host.Config{})
	n.expect("stored__header", "", "Bearer REDACTED")
	n.expect("named__header", "", "Bearer REDACTED")
	n.expect("off__echo", "", "unknown tool")
	why := n.step().Plan().Explain("moved.echo")[0].String()
	if !strings.Contains(why, "moved is down: it wants a token") || !strings.Contains(why, "token_env names is not set") || strings.Contains(why, "hunter2") {
		t.Error(why)
	}
}

func TestMCPToolsComeAfterTheCoreAndBeforeExtensions(t *testing.T) {
	own := func(name string) registry.Contributor {
		return registry.Func(name, "", func(context.Context, *registry.Call, struct{}) (string, error) { return "ours", nil }).In("s", "")
	}
	n := openTenant(t, wasmhost.Config{
		MCPServers: []wasmhost.MCPServer{{Name: "s", URL: testupstream.Listen(t, testupstream.Handler(testupstream.New(), false, ""))}},
		Register:   func(b *registry.Builder) { b.Tools(own("sad"), own("extra")).CoreTools(own("rich")) },
	}, host.Config{})
	n.expect("s__rich", "", "ours")
	n.expect("s__sad", "", "bad news")
	n.expect("s__extra", "", "ours")
	n.RemoveMCPServer("s")
	n.expect("s__sad", "", "ours")
}

func TestNoGuestMayChangeTheProgramOfAServer(t *testing.T) {
	workspace := t.TempDir()
	testguest.WriteFiles(t, workspace, map[string]string{"server.js": ""})
	n := openTenant(t, wasmhost.Config{Workspace: workspace,
		MCPServers: []wasmhost.MCPServer{{Name: "s", Command: "node", Args: []string{"server.js", workspace}, Dir: workspace}}}, host.Config{})
	environment, _ := n.Environment("")
	if kept := environment.Context.ReadOnlyPaths; !slices.Contains(kept, filepath.Join(workspace, "server.js")) || slices.Contains(kept, workspace) {
		t.Errorf("the read-only paths are %q", kept)
	}
}

func TestAWrongServerTableIsRefusedWithItsCause(t *testing.T) {
	for table, want := range map[string]string{
		`s = {}`:                                       "either a command or a url",
		`s = {command = "a", url = "https://a"}`:       "either a command or a url",
		`"a.b" = {command = "a"}`:                      "letters, digits",
		`functions = {command = "a"}`:                  `not "functions"`,
		`s = {url = "mcp.example.com"}`:                "its url is not one",
		`s = {url = "https://me:hunter2@a"}`:           "give it a token instead",
		`s = {url = "https://a", env_vars = ["A"]}`:    "are for a command",
		`s = {command = "a", token_env = "A"}`:         "a token is for a url",
		`s = {command = "a", secrets = ["A=hunter2"]}`: "holds =",
		`s = {command = "a", cwd = "C:\temp"}`:         "in single quotes",
		`s = {command = "~/a"}`:                        "~ is not expanded",
		`s = {command = "a", exposure = "lazy"}`:       "not an exposure",
	} {
		home := t.TempDir()
		testguest.WriteFiles(t, home, map[string]string{"config.toml": "[mcp_servers]\n" + table})
		if _, err := wasmhost.ReadHome(home); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", table, err)
		}
	}
}
