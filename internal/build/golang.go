package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/wasmhost/wasmhost/internal/codecache"
)

// GoEnv makes the go command build a guest, and run nothing of the source:
// there is no cgo, and no toolchain is fetched on the word of a go.mod.
var GoEnv = []string{"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0", "GOTOOLCHAIN=local", "GOFLAGS=-buildvcs=false"}

// Go builds the main package in dir. With a cacheDir, a package that has not
// changed is not linked again.
func Go(ctx context.Context, dir, cacheDir string) ([]byte, error) {
	return goBuild(ctx, dir, cacheDir)
}

// GoStripped leaves out the functions' names, which only a trap would show.
func GoStripped(ctx context.Context, dir string) ([]byte, error) {
	return goBuild(ctx, dir, "", "GOFLAGS=-buildvcs=false -ldflags=-s")
}

func goBuild(ctx context.Context, dir, cacheDir string, env ...string) ([]byte, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := hasGoSource(dir); err != nil {
		return nil, err
	}
	output, done, err := outputFile(ctx, dir, cacheDir)
	if err != nil {
		return nil, err
	}
	defer done()
	if _, err := runGo(ctx, dir, env, "build", "-buildmode=c-shared", "-trimpath", "-o", output, "."); err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}

func hasGoSource(dir string) error {
	names, err := sourceFiles(dir, ".go")
	if err == nil && len(names) == 0 {
		return errors.New("the folder has no Go source: name a .wasm file, such as `wasmhost build` makes of Rust or C, or the folder of a main package")
	}
	return err
}

// runGo returns the output of a go command, which has env over [GoEnv].
func runGo(ctx context.Context, dir string, env []string, args ...string) ([]byte, error) {
	const missing = "building a folder of Go source needs the go command on PATH: install Go from https://go.dev/dl/, or name a built .wasm file"
	output, err := compiler{"go", missing, slices.Concat(GoEnv, env)}.run(ctx, dir, args...)
	if err != nil && downloadFailed.MatchString(err.Error()) {
		err = fmt.Errorf("%w\nGo's module cache lacks a library that the guest needs: run `go mod download` in %s once, with a network", err, dir)
	}
	return output, err
}

var downloadFailed = regexp.MustCompile(`module lookup disabled|: Get "http`)

// outputFile returns a path that is the caller's alone until done.
func outputFile(ctx context.Context, dir, cacheDir string) (path string, done func(), err error) {
	if cacheDir != "" && os.MkdirAll(cacheDir, 0o700) == nil {
		if cacheDir, err = filepath.Abs(cacheDir); err != nil {
			return "", nil, err
		}
		path = codecache.Scratch(cacheDir, []byte(dir), "build")
		lock := flock.New(path + ".lock")
		if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err == nil {
			return path, func() { lock.Close() }, nil
		}
	}
	temporary, err := os.MkdirTemp("", "wasmhost-build-")
	return filepath.Join(temporary, "guest.wasm"), func() { os.RemoveAll(temporary) }, err
}
