// Package files reads and writes the host's own files.
package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/wasmhost/wasmhost/internal/units"
)

// ErrTooLarge is wrapped by the error for input that passes its limit.
var ErrTooLarge = errors.New("it is too large")

// Read returns a file of at most limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > limit {
		return nil, TooLarge(limit)
	}
	return readAll(file, info.Size(), limit)
}

// ReadAll returns all of a stream of at most limit bytes.
func ReadAll(from io.Reader, limit int64) ([]byte, error) { return readAll(from, 0, limit) }

func readAll(from io.Reader, expected, limit int64) ([]byte, error) {
	data := bytes.NewBuffer(make([]byte, 0, expected+bytes.MinRead))
	n, err := data.ReadFrom(io.LimitReader(from, limit+1))
	if n > limit {
		return nil, TooLarge(limit)
	}
	return data.Bytes(), err
}

// TooLarge returns the error for input that passes limit.
func TooLarge(limit int64) error {
	return fmt.Errorf("%w: the limit is %s", ErrTooLarge, units.Bytes(limit))
}

// Replace writes a file that only its owner can read. Whatever happens, the
// path holds the old contents or the new.
func Replace(path string, data []byte) error { return ReplaceWithMode(path, data, 0o600) }

// ReplaceWithMode is like [Replace], for a file that others may read.
func ReplaceWithMode(path string, data []byte, mode os.FileMode) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_ = file.Chmod(mode) // some file systems have no modes
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	// The system's own time for a file is too coarse for a [Watch] to tell two writes apart.
	_ = os.Chtimes(file.Name(), time.Time{}, time.Now())
	return os.Rename(file.Name(), path)
}
