// Package build turns a folder of source into a module.
package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".go" }) {
		return errors.New("the folder has no Go source: name a .wasm file, or the folder of a main package")
	}
	return nil
}

// runGo returns the output of a go command, which has env over [GoEnv].
func runGo(ctx context.Context, dir string, env []string, args ...string) ([]byte, error) {
	var said bytes.Buffer
	command := exec.CommandContext(ctx, "go", args...)
	command.Dir, command.Stderr, command.WaitDelay = dir, &said, time.Second
	command.Env = slices.Concat(command.Environ(), GoEnv, env)
	output, err := command.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("building a folder of Go source needs the go command on PATH: install Go from https://go.dev/dl/, or name a built .wasm file")
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, fmt.Errorf("go %s failed (%w):\n%s", args[0], err, bytes.TrimSpace(said.Bytes()))
	}
	return output, nil
}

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
