package files

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Lock waits until no other process or goroutine holds the lock file at path,
// which it makes if need be, with its folder.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	_, err = lock.TryLockContext(ctx, 2*time.Millisecond)
	return func() { _ = lock.Close() }, err
}
