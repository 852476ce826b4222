package wasmhost

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/wasmhost/wasmhost/host/wasm"
)

const watchEvery = 250 * time.Millisecond

// Watch loads an extension again whenever the file or folder at its Path has
// changed, until ctx ends. It tells report of each attempt. A module that does
// not build, load or compile leaves the old one in use.
func (h *Host) Watch(ctx context.Context, extension Extension, report func(error)) {
	var own *wasm.Module
	defer func() {
		if own != nil {
			own.Close()
		}
	}()
	// Nothing is loaded at first, as the path may have changed since its module was read.
	var loaded, seen [sha256.Size]byte
	for ticks := time.Tick(watchEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		// What is still being written is left for the next look.
		before := seen
		if seen = fingerprint(extension.Path); seen != before || seen == loaded {
			continue
		}
		loaded = seen
		module, err := h.reload(ctx, extension)
		if module != nil {
			if own != nil {
				own.Close()
			}
			own, extension.Module = module, module
		}
		if ctx.Err() == nil && (module != nil || err != nil) {
			report(err)
		}
	}
}

// reload returns the new module, or nil if it is the one in use.
func (h *Host) reload(ctx context.Context, extension Extension) (*wasm.Module, error) {
	module, err := h.ReadModule(ctx, extension.Path)
	if err != nil {
		return nil, err
	}
	if old := extension.Module; old != nil && old.Description().Digest == module.Description().Digest {
		return nil, module.Close()
	}
	if extension.Module, err = module, module.Compile(ctx); err == nil {
		_, err = h.Load(ctx, extension)
	}
	if err != nil {
		module.Close()
		return nil, err
	}
	return module, nil
}

// fingerprint sums up the names, sizes and times of a file, or of a folder's
// files. Hidden ones, and what builds leave behind, do not count.
func fingerprint(root string) [sha256.Size]byte {
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		root = resolved
	}
	sum := sha256.New()
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // what is missing changes the sum by that
		}
		if name := entry.Name(); path != root && (strings.HasPrefix(name, ".") || name == "target" || name == "node_modules") {
			if entry.IsDir() {
				return fs.SkipDir
			}
		} else if info, err := entry.Info(); err == nil && !entry.IsDir() {
			fmt.Fprintln(sum, path, info.Size(), info.ModTime().UnixNano())
		}
		return nil
	})
	return [sha256.Size]byte(sum.Sum(nil))
}
