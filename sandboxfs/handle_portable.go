//go:build !linux

package sandboxfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

const haveShortcut = false

func openWithoutLinks(string) (h handle, err error) { return h, errors.ErrUnsupported }

// listFile lists dir, which is the directory h.
func listFile(dir *os.File, h handle, interrupted func() error) (entries []rawEntry, err error) {
	for {
		names, err := dir.Readdirnames(512)
		if errors.Is(err, io.EOF) {
			return entries, nil
		}
		if err != nil {
			return nil, bare(err)
		}
		if err := interrupted(); err != nil {
			return nil, err
		}
		for _, name := range names {
			info, err := h.lstat(name)
			switch {
			case err == nil:
				entries = append(entries, rawEntry{name, info.mode.Type(), info.ino})
			case !errors.Is(err, fs.ErrNotExist):
				entries = append(entries, rawEntry{name: name, kind: fs.ModeIrregular})
			}
		}
	}
}

// bare strips the host path from an error of package os.
func bare(err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		return inner
	}
	return err
}
