package install_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

// A testHome is an installer, and a folder where modules are published.
type testHome struct {
	*install.Installer
	t            testing.TB
	dir, sources string
}

func newHome(t testing.TB) testHome {
	return testHome{t: t, dir: t.TempDir(), sources: t.TempDir()}.reopen(install.Config{})
}

// reopen is like a new process. It has no cache, so it reads the stored modules.
func (h testHome) reopen(config install.Config) testHome {
	h.t.Helper()
	config.Home, config.Engine = h.dir, must(wasm.NewEngine(wasm.Config{}))(h.t)
	h.Installer = must(install.New(config))(h.t)
	h.t.Cleanup(func() { h.Close(); config.Engine.Close() })
	return h
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		succeeds(t, err)
		return value
	}
}

func succeeds(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failsWith(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("it succeeded, and should fail with %q", parts)
	}
	mentions(t, err.Error(), parts...)
}

func mentions(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func needing(name, version string, grants ...string) abi.Manifest {
	manifest := abi.Manifest{Name: name, Version: version}
	for _, text := range grants {
		manifest.Needs = append(manifest.Needs, abi.Need{Grant: text})
	}
	return manifest
}

// publish writes a module into the file of its name, and returns the request for it.
func (h testHome) publish(manifest abi.Manifest) install.Request {
	return h.publishAt(manifest.Name+".wasm", testguest.Stamped(h.t, manifest))
}

func (h testHome) publishAt(file string, code []byte) install.Request {
	path := filepath.Join(h.sources, file)
	succeeds(h.t, os.WriteFile(path, code, 0o644))
	return install.Request{Source: path}
}

func (h testHome) prepare(request install.Request) *install.Offer {
	h.t.Helper()
	return must(h.Prepare(h.t.Context(), request))(h.t)
}

func (h testHome) refuses(request install.Request, parts ...string) {
	h.t.Helper()
	_, err := h.Prepare(h.t.Context(), request)
	failsWith(h.t, err, parts...)
}

func (h testHome) accept(offer *install.Offer) *install.Plugin {
	h.t.Helper()
	succeeds(h.t, h.Install(h.t.Context(), offer))
	return must(h.Find(offer.Plugin.Name))(h.t)
}

func (h testHome) add(request install.Request) *install.Plugin {
	h.t.Helper()
	return h.accept(h.prepare(request))
}

func (h testHome) change(name string, change install.Change) *install.Offer {
	h.t.Helper()
	return must(h.PrepareChange(name, change))(h.t)
}

// compile reads a plugin's stored module and compiles it.
func (h testHome) compile(name string) error {
	p, err := h.Find(name)
	if err != nil {
		return err
	}
	module, err := h.Load(p)
	if err != nil {
		return err
	}
	defer module.Close()
	return module.Compile(h.t.Context())
}

// has checks what a new process finds, and that the module works.
func (h testHome) has(name, version string, grants ...string) {
	h.t.Helper()
	h = h.reopen(install.Config{})
	succeeds(h.t, h.compile(name))
	if p := must(h.Find(name))(h.t); p.Version != version || !slices.Equal(p.Grants, grants) {
		h.t.Errorf("%s is %q with %q, not %q with %q", name, p.Version, p.Grants, version, grants)
	}
}

func (h testHome) stored(pattern string) []string {
	return must(filepath.Glob(filepath.Join(h.dir, "plugins", pattern)))(h.t)
}
