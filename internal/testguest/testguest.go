// Package testguest builds real guests for tests, and calls them through the
// real pipeline. Builds and machine code are cached on disk, so that the tests
// of all packages build and compile each guest once.
package testguest

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/trial"
)

// Root returns the folder of the repository.
var Root = sync.OnceValue(func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "testguest")); err == nil {
			break
		}
	}
	return dir
})

// CacheDir returns the cache that all tests share.
var CacheDir = trial.CacheDir

// Engine returns the engine that the tests of a package share.
var Engine = sync.OnceValue(func() *wasm.Engine {
	engine, err := wasm.NewEngine(wasm.Config{CacheDir: CacheDir()})
	if err != nil {
		panic(err)
	}
	return engine
})

// NewEngine returns an engine of the test's own, on the shared cache.
func NewEngine(t testing.TB, config wasm.Config) *wasm.Engine {
	t.Helper()
	config.CacheDir = CacheDir()
	engine, err := wasm.NewEngine(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { engine.Close() })
	return engine
}

// once computes a value for each path one time.
type once[T any] struct{ values sync.Map }

func (o *once[T]) get(t testing.TB, path string, compute func() (T, error)) T {
	t.Helper()
	get, _ := o.values.LoadOrStore(path, sync.OnceValues(compute))
	value, err := get.(func() (T, error))()
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return value
}

var (
	codes   once[[]byte]
	modules once[*wasm.Module]
)

// Code returns a guest's bytes. The path is relative to the repository, and is
// a .wasm file or a folder of source, such as "guests/editor".
func Code(t testing.TB, path string) []byte {
	t.Helper()
	return codes.get(t, path, func() ([]byte, error) {
		if filepath.Ext(path) == ".wasm" {
			return os.ReadFile(filepath.Join(Root(), path))
		}
		return build.Any(context.Background(), filepath.Join(Root(), path), CacheDir())
	})
}

// Load returns the guest at path, as for Code, compiled in the shared engine.
func Load(t testing.TB, path string) *wasm.Module {
	t.Helper()
	code := Code(t, path)
	return modules.get(t, path, func() (*wasm.Module, error) {
		// Another package's tests may be compiling the same guest.
		lock := flock.New(filepath.Join(CacheDir(), filepath.Base(path)+".lock"))
		if lock.Lock() == nil {
			defer lock.Close()
		}
		module, err := Engine().Load(context.Background(), code)
		if err != nil {
			return nil, err
		}
		return module, module.Compile(context.Background())
	})
}
