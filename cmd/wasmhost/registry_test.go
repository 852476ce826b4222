package main

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func TestAPluginGoesFromItsAuthorThroughARegistryToTwoMachines(t *testing.T) {
	t.Parallel()
	address := testguest.Registry(t, "sesame")
	repository := "oci://" + address + "/acme/lint"
	loggedIn := func() string {
		home, login := t.TempDir(), base64.StdEncoding.EncodeToString([]byte("me:sesame"))
		testguest.WriteFiles(t, home, map[string]string{"config.json": fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, address, login)})
		return home
	}
	author, user, colleague := loggedIn(), loggedIn(), loggedIn()
	says := func(home, want string, args ...string) {
		t.Helper()
		if output := inHome(t, home, args...); !strings.Contains(output, want) {
			t.Errorf("%q lacks %q: %s", args, want, output)
		}
	}
	publish := func(version string) {
		module := filepath.Join(t.TempDir(), "lint.wasm")
		must(t, os.WriteFile(module, testguest.Stamped(t, abi.Manifest{Name: "lint", Version: version}), 0o644))
		says(author, "published lint "+version, "publish", module, repository)
	}
	inHome(t, author, "keygen")
	public, err := os.ReadFile(filepath.Join(author, "signing.pub"))
	must(t, err)
	_, key, _ := strings.Cut(strings.TrimSpace(string(public)), "\n")

	publish("1.0.0")
	says(user, "installed lint 1.0.0", "install", repository, "--yes", "--signer", key)
	publish("1.1.0")
	says(user, "updated to lint 1.1.0", "update")
	testguest.WriteFiles(t, colleague, map[string]string{"wasmhost.lock": inHome(t, user, "list", "--lock")})
	says(colleague, key, "sync", filepath.Join(colleague, "wasmhost.lock"), "--yes")
	says(colleague, "1.1.0", "list")
	inHome(t, colleague, "call", "lint.do", "@@@@.")
	says(user, "rolled back to lint 1.0.0", "rollback", "lint")
}
