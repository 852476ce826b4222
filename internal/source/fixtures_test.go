package source

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/internal/signing"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

// This package never looks inside a module.
const module = "\x00asm\x01\x00\x00\x00 and so on"

type tree = map[string]string

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func second[T any](_ T, err error) error { return err }

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func wantModule(t *testing.T, c *Client, source, code string) *Artifact {
	t.Helper()
	a, err := c.Fetch(t.Context(), source, "")
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	if string(a.Code) != code || a.Digest != digestOf([]byte(code)) {
		t.Errorf("%s is %.40q, with the digest %s", source, a.Code, a.Digest)
	}
	return a
}

func wantRefusal(t *testing.T, c *Client, source, part string) {
	t.Helper()
	wantError(t, second(c.Fetch(t.Context(), source, "")), part)
}

func newClient(t testing.TB, config Config) *Client {
	if config.Home == "" {
		config.Home, config.CacheDir = t.TempDir(), t.TempDir()
	}
	c := New(config)
	t.Cleanup(c.Close)
	return c
}

func newKey(t *testing.T) *signing.PrivateKey {
	return new(must(signing.Generate(filepath.Join(t.TempDir(), "k.key"), "")))
}

func sign(key *signing.PrivateKey, code, name, version string) string {
	return string(must(signing.Sign(*key, []byte(code), name, version)))
}

func folder(t testing.TB, files tree) string {
	dir := t.TempDir()
	testguest.WriteFiles(t, dir, files)
	return dir
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func serveFolder(t *testing.T, dir string) string {
	return serve(t, http.FileServer(http.Dir(dir)).ServeHTTP)
}

func listOf(name string, entries ...string) string {
	return fmt.Sprintf(`{"name": %q, "plugins": [%s]}`, name, strings.Join(entries, ",\n"))
}

func entryOf(name, source string) string {
	return fmt.Sprintf(`{"name": %q, "source": %q}`, name, source)
}

func idsOf(entries []Entry) string {
	var ids []string
	for _, entry := range entries {
		ids = append(ids, entry.ID())
	}
	return strings.Join(ids, " ")
}

// run runs a program in a folder, and returns its output.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var said bytes.Buffer
	command := exec.Command(testguest.Program(t, program), args...)
	command.Dir, command.Stderr = dir, &said
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s %q: %v: %s", program, args, err, &said)
	}
	return strings.TrimSpace(string(output))
}
