package codecache

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Each build of a Go guest adds some 40 MB, so an author's cache needs a bound.
const (
	maxBytes = 2 << 30
	maxAge   = 30 * 24 * time.Hour
)

// prune removes what was not used for maxAge, and the least recently used past limit bytes.
func prune(root string, limit int64, now time.Time) {
	listed, _ := os.ReadDir(root)
	var entries []fs.FileInfo
	for _, entry := range listed {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), prefix) {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, entry := range entries {
		path := filepath.Join(root, entry.Name())
		if total += sizeOf(path); total > limit || now.Sub(entry.ModTime()) > maxAge {
			_ = os.RemoveAll(path)
		}
	}
}

func sizeOf(path string) (size int64) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}

// Scratch returns a path in the cache, named after key, for a file that is
// pruned like an entry.
func Scratch(root string, key []byte, extension string) string {
	return filepath.Join(root, fmt.Sprintf("%s%x.%s", prefix, sha256.Sum256(key), extension))
}
