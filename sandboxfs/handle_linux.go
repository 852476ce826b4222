package sandboxfs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	searchOnly   = unix.O_PATH
	haveShortcut = true
)

// openWithoutLinks enters a directory, and fails if its path holds any link.
func openWithoutLinks(path string) (handle, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{
		Flags:   unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	return handle(fd), err
}

// list reads the kernel's records itself, because package os drops their inodes.
func (h handle) list(interrupted func() error) (entries []rawEntry, err error) {
	if _, err := h.seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	const (
		lengthAt = unsafe.Offsetof(unix.Dirent{}.Reclen)
		typeAt   = unsafe.Offsetof(unix.Dirent{}.Type)
		nameAt   = unsafe.Offsetof(unix.Dirent{}.Name)
	)
	var buffer [16 << 10]byte
	for {
		n, err := count(func() (int, error) { return unix.Getdents(int(h), buffer[:]) })
		if n == 0 {
			return entries, err
		}
		if err := interrupted(); err != nil {
			return nil, err
		}
		for rest := buffer[:n]; len(rest) > 0; {
			record := rest[:binary.NativeEndian.Uint16(rest[lengthAt:])]
			rest = rest[len(record):]
			name, _, _ := bytes.Cut(record[nameAt:], []byte{0})
			// A record's type is the top four bits of a mode.
			e := rawEntry{string(name), modeOf(uint32(record[typeAt]) << 12), binary.NativeEndian.Uint64(record)}
			if e.name == "." || e.name == ".." {
				continue
			}
			if record[typeAt] == unix.DT_UNKNOWN {
				info, err := h.lstat(e.name)
				if errors.Is(err, fs.ErrNotExist) {
					continue
				}
				if err != nil {
					return nil, err
				}
				e.kind = info.mode.Type()
			}
			entries = append(entries, e)
		}
	}
}

func unchangedTimes(func() (*fileInfo, error)) ([2]unix.Timespec, error) {
	return [2]unix.Timespec{{Nsec: unix.UTIME_OMIT}, {Nsec: unix.UTIME_OMIT}}, nil
}

func (h handle) chtimes(atime, mtime time.Time) error {
	times, err := timespecs(atime, mtime, h.stat)
	if err != nil {
		return err
	}
	// futimens is utimensat with no path, which package unix cannot express.
	if _, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, uintptr(h), 0, uintptr(unsafe.Pointer(&times)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
