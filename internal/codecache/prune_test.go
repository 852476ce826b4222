package codecache

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestPruningRemovesOnlyOurOldAndLeastRecentlyUsedEntries(t *testing.T) {
	now := time.Now()
	for limit, want := range map[int64]string{1000: "other sha256-new sha256-used", 150: "other sha256-new"} {
		root := t.TempDir()
		for name, age := range map[string]time.Duration{"sha256-new": 0, "sha256-used": time.Hour, "sha256-old": 2 * maxAge, "other": 2 * maxAge} {
			path := filepath.Join(root, name)
			if os.Mkdir(path, 0o700) != nil || os.WriteFile(filepath.Join(path, "code"), make([]byte, 100), 0o600) != nil || os.Chtimes(path, now, now.Add(-age)) != nil {
				t.Fatal("cannot make", path)
			}
		}
		prune(root, limit, now)
		var left []string
		entries, _ := os.ReadDir(root)
		for _, entry := range entries {
			left = append(left, entry.Name())
		}
		if got := strings.Join(left, " "); got != want {
			t.Errorf("with %d bytes, %s is left", limit, got)
		}
	}
}
