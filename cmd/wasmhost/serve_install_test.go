package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

const aToken = "a-token-of-the-tests"

// inHome runs a command that must succeed.
func inHome(t *testing.T, home string, args ...string) string {
	t.Helper()
	command := exec.Command("wasmhost", args...)
	command.Env = append(command.Environ(), "WASMHOST_HOME="+home, "WASMHOST_CACHE="+testguest.CacheDir(), "DOCKER_CONFIG="+home)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v: %s", args, err, output)
	}
	return string(output)
}

// homeWithShop returns a home that has the marketplace "shop".
func homeWithShop(t *testing.T, config string) string {
	home, shop := t.TempDir(), t.TempDir()
	var entries []string
	for _, name := range []string{"doomed", "lint", "unwanted"} {
		code := testguest.Stamped(t, abi.Manifest{Name: name, Needs: []abi.Need{{Grant: "read", Reason: "to lint"}}})
		must(t, os.WriteFile(filepath.Join(shop, name+".wasm"), code, 0o644))
		entries = append(entries, fmt.Sprintf(`{"name": %q, "source": "%[1]s.wasm"}`, name))
	}
	testguest.WriteFiles(t, shop, map[string]string{"marketplace.json": `{"name": "shop", "plugins": [` + strings.Join(entries, ",") + `]}`})
	testguest.WriteFiles(t, home, map[string]string{"config.toml": config})
	inHome(t, home, "marketplace", "add", shop)
	return home
}

// listenAt starts a server that takes aToken, and returns its URL.
func listenAt(t *testing.T, home string, env ...string) (served, string) {
	s := newServed(t, home, "--http", ":0")
	s.Env = append(append(s.Env, "WASMHOST_TOKEN="+aToken), env...)
	must(t, s.Start())
	return s, s.says("serving MCP at ")
}

func TestTheTypeScriptClientsDeclineCancelAndAcceptAnInstall(t *testing.T) {
	t.Parallel()
	for name, client := range testguest.TypeScriptClients(t) {
		t.Run(name, func(t *testing.T) {
			home := homeWithShop(t, fmt.Sprint("tool_suggest.over_http = ", client.OverHTTP))
			client.Env = map[string]string{"WASMHOST_HOME": home, "WASMHOST_CACHE": testguest.CacheDir()}
			if client.Command = []string{"wasmhost", "serve"}; client.OverHTTP {
				_, client.URL = listenAt(t, home)
				client.Token = aToken
			}
			client.Run(t, "testdata/install.cjs")
		})
	}
}

func requestOf(id string) string {
	return `{"tool_type":"plugin","action_type":"install","tool_id":"` + id + `","suggest_reason":"Why."}`
}

func TestServeHasNoInstallToolsOverHTTPByDefault(t *testing.T) {
	t.Parallel()
	s, url := listenAt(t, homeWithShop(t, ""))
	c := s.overHTTP(url, bearing{aToken, http.DefaultTransport})
	if names := c.listed(); strings.Contains(names, "install") {
		t.Errorf("the tools are%s", names)
	}
	c.gives("tool_search", `{"query":"request_plugin_install"}`, `"tools":[]`)
	c.gives("call_tool", `{"name":"request_plugin_install","arguments":`+requestOf("lint@shop")+`}`, "unknown tool")
}

func TestADeclineThatPersistsReachesTheConfigThroughServe(t *testing.T) {
	t.Parallel()
	home := homeWithShop(t, "# Mine.\n")
	client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ClientOptions{
		ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			return &sdk.ElicitResult{Action: "decline", Meta: sdk.Meta{"persist": "always"}}, nil
		},
	})
	c := connectMCP(t, client, &sdk.CommandTransport{Command: newServed(t, home).Cmd})
	c.gives("request_plugin_install", requestOf("lint@shop"), `"user_confirmed":false`)
	c.gives("request_plugin_install", requestOf("lint@shop"), "not a candidate")
	if config, _ := os.ReadFile(filepath.Join(home, "config.toml")); !strings.HasPrefix(string(config), "# Mine.\n") || !strings.Contains(string(config), "lint@shop") {
		t.Errorf("config.toml is %s", config)
	}
}

func TestARunningServeFollowsTheCommandsOfAnotherProcess(t *testing.T) {
	t.Parallel()
	testguest.Load(t, "guests/notes")
	home, module := homeWithShop(t, ""), filepath.Join(t.TempDir(), "notes.wasm")
	must(t, os.WriteFile(module, testguest.Code(t, "guests/notes"), 0o644))
	c := newServed(t, home).onStdio()
	c.gives("request_plugin_install", requestOf("lint@shop"), `"user_confirmed":false`) // this client shows no forms

	const read = `{"name":"notes__read_file","arguments":{"path":"a"}}`
	c.gives("call_tool", read, "unknown tool")
	inHome(t, home, "install", module, "--yes")
	inHome(t, home, "call", "notes.write_file", "path=a", "text=kept")
	c.gives("call_tool", read, "kept")
	inHome(t, home, "revoke", "notes", "storage")
	c.gives("call_tool", read, "wasmhost grant notes storage")
	inHome(t, home, "uninstall", "notes")
	c.gives("call_tool", read, "unknown tool")
}
