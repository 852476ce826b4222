package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/internal/testupstream"
)

func TestCallersWithDifferentTokensShareNoExtismInstance(t *testing.T) {
	t.Parallel()
	const guest, otherToken = "internal/extism/testdata/v2", "the-token-of-another"
	testguest.Load(t, guest)
	home := t.TempDir()
	must(t, os.WriteFile(filepath.Join(home, "v2.wasm"), testguest.Code(t, guest), 0o644))
	testguest.WriteFiles(t, home, map[string]string{"config.toml": "extensions.kept.load = 'v2.wasm'\nserve.tokens.other = 'OTHER'\n"})
	s, url := listenAt(t, home, "OTHER="+otherToken)
	one, other := s.overHTTP(url, bearing{aToken, http.DefaultTransport}), s.overHTTP(url, bearing{otherToken, http.DefaultTransport})
	one.gives("kept__do", `{"op":"count"}`, "1")
	one.gives("kept__do", `{"op":"count"}`, "2")
	other.gives("kept__do", `{"op":"count"}`, "1")
	one.gives("kept__do", `{"op":"count"}`, "3")
}

func TestServeListsItsToolsWithoutWaitingOutAServerThatHangs(t *testing.T) {
	t.Parallel()
	home, config := t.TempDir(), ""
	for _, mode := range []string{"mute", "crash", "plain"} {
		config += "mcp_servers." + mode + " = { command = 'wasmhost', args = ['-be-an-mcp-server', '" + mode + "'], startup_timeout = '1h' }\n"
	}
	testguest.WriteFiles(t, home, map[string]string{"config.toml": config})
	s := newServed(t, home)
	c := s.onStdio()
	if names := c.listed(); !strings.Contains(names, " echo ") {
		t.Errorf("the tools are%s", names)
	}
	s.says("mute has not answered yet")
	testupstream.Eventually(t, "the sound server's tools are listed", func() bool { return strings.Contains(c.listed(), " plain__echo ") })
	c.gives("plain__echo", `{"a":"through both"}`, "through both")
}
