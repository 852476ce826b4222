// Package codecache keeps what was learned of a module on disk, by digest: its
// metered form, its machine code and its manifest.
//
// The machine code is run as it is found, so no guest may reach the folder.
package codecache

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"time"
)

const (
	meteredFile  = "metered.wasm"
	checksumFile = "checksum"
	// prefix marks what is ours, so that pruning touches nothing else.
	prefix = "sha256-"
)

// engineVersion is part of each key, since machine code is good for one engine only.
var engineVersion = sync.OnceValue(func() string {
	version := runtime.GOOS + "-" + runtime.GOARCH
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "github.com/tetratelabs/wazero" {
				version += "-" + module.Version
			}
		}
	}
	return version
})

// An Entry is the place of one module in a cache. With no cache, it holds
// nothing and keeps nothing.
type Entry struct {
	root, dir, manifest string
}

// Open returns the entry in root of the module with that "sha256:" digest, as
// rewritten by that version. An empty root means no cache.
func Open(root, digest, version string) Entry {
	if root == "" {
		return Entry{}
	}
	stem := filepath.Join(root, prefix+strings.TrimPrefix(digest, "sha256:"))
	return Entry{root: root, dir: stem + "-" + version + "-" + engineVersion(), manifest: stem + ".manifest"}
}

// Load returns the metered module and the folder of its machine code. A damaged
// entry is removed.
func (e Entry) Load() (metered []byte, dir string, ok bool) {
	if e.root == "" {
		return nil, "", false
	}
	want, wantErr := os.ReadFile(filepath.Join(e.dir, checksumFile))
	metered, meteredErr := os.ReadFile(filepath.Join(e.dir, meteredFile))
	got, err := checksum(e.dir, metered)
	if errors.Join(wantErr, meteredErr, err) != nil || !bytes.Equal(want, got) {
		// Not if the folder has only just been put there by another process.
		if _, err := os.Stat(filepath.Join(e.dir, checksumFile)); wantErr == nil || err != nil {
			e.Remove()
		}
		return nil, "", false
	}
	now := time.Now()
	_ = os.Chtimes(e.dir, now, now) // for pruning
	return metered, e.dir, true
}

// Store fills the entry, which appears whole or not at all. compile writes the
// machine code into the folder that it is given, which is "" with no cache.
func (e Entry) Store(metered []byte, compile func(dir string) error) error {
	if e.root == "" {
		return compile("")
	}
	if err := os.MkdirAll(e.root, 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(e.root, prefix+"partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := compile(dir); err != nil {
		return err
	}
	sum, err := checksum(dir, metered)
	err = errors.Join(err,
		os.WriteFile(filepath.Join(dir, meteredFile), metered, 0o600),
		os.WriteFile(filepath.Join(dir, checksumFile), sum, 0o600))
	if err != nil {
		return err
	}
	prune(e.root, maxBytes, time.Now())
	if err := os.Rename(dir, e.dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Remove deletes the compiled code.
func (e Entry) Remove() {
	if e.root != "" {
		_ = os.RemoveAll(e.dir)
	}
}

// Manifest returns what StoreManifest was given, or nil.
func (e Entry) Manifest() []byte {
	data, _ := os.ReadFile(e.manifest)
	if len(data) < crc32.Size {
		return nil
	}
	if sum, manifest := data[:crc32.Size], data[crc32.Size:]; binary.BigEndian.Uint32(sum) == crc32.ChecksumIEEE(manifest) {
		return manifest
	}
	return nil
}

// StoreManifest keeps a module's description of itself, if it can.
func (e Entry) StoreManifest(manifest []byte) {
	if e.root != "" {
		_ = os.WriteFile(e.manifest, append(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(manifest)), manifest...), 0o600)
	}
}

// checksum covers the whole entry. wazero checks only the instructions, and
// would jump to a damaged offset or allocate a damaged count.
func checksum(dir string, metered []byte) ([]byte, error) {
	sum := crc32.NewIEEE()
	sum.Write(metered)
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Dir(path) == dir {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(sum, file)
		return err
	})
	return sum.Sum(nil), err
}
