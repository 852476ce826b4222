//go:build unix

package sandboxfs

import (
	"io/fs"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// handle is a file descriptor. An os.File would cost several more system calls
// for each open, to find that the file cannot be polled.
type handle int

func fromHost(name string) string { return name }
func toHost(path string) string   { return path }

func linkTextAt(path string) string {
	text, _ := handle(unix.AT_FDCWD).readlink(path) // it fails on all that is no link
	return text
}

func sameFile(a, b *place) bool { return a.info.dev == b.info.dev && a.info.ino == b.info.ino }

// retry repeats a system call that a signal interrupted.
func retry(call func() error) error {
	for {
		if err := call(); err != unix.EINTR { //nolint:errorlint // a bare errno
			return err
		}
	}
}

func count(call func() (int, error)) (n int, err error) {
	err = retry(func() error {
		n, err = call()
		return err
	})
	return max(n, 0), err
}

func openRoot() (handle, error) { return handle(unix.AT_FDCWD).enter("/") }

func (h handle) openat(name string, flag int, perm fs.FileMode) (handle, error) {
	fd, err := count(func() (int, error) {
		return unix.Openat(int(h), name, flag|unix.O_NOFOLLOW|unix.O_CLOEXEC, uint32(perm))
	})
	if err != nil {
		return -1, err
	}
	return handle(fd), nil
}

// enter opens a directory in order to reach what is in it.
func (h handle) enter(name string) (handle, error) {
	return h.openat(name, searchOnly|unix.O_DIRECTORY, 0)
}

// openDir opens a directory in order to list it.
func (h handle) openDir(name string) (handle, error) {
	return h.openat(name, unix.O_RDONLY|unix.O_DIRECTORY, 0)
}

// openFile does not block even if a FIFO has just taken the file's place.
func (h handle) openFile(name string, flag int, perm fs.FileMode) (handle, error) {
	return h.openat(name, flag|unix.O_NONBLOCK|unix.O_NOCTTY, perm)
}

func (h handle) close() error { return unix.Close(int(h)) }

// Both types mirror the system's struct stat. This fails to compile where their sizes differ.
var _ [unsafe.Sizeof(syscall.Stat_t{})]byte = [unsafe.Sizeof(unix.Stat_t{})]byte{}

func (h handle) lstat(name string) (*fileInfo, error) {
	return statWith(name, func(st *unix.Stat_t) error { return unix.Fstatat(int(h), name, st, unix.AT_SYMLINK_NOFOLLOW) })
}

func (h handle) stat() (*fileInfo, error) {
	return statWith("", func(st *unix.Stat_t) error { return unix.Fstat(int(h), st) })
}

func statWith(name string, call func(*unix.Stat_t) error) (*fileInfo, error) {
	both := new(struct {
		info fileInfo
		st   unix.Stat_t
	})
	st := &both.st
	if err := retry(func() error { return call(st) }); err != nil {
		return nil, err
	}
	both.info = fileInfo{
		name:    name,
		size:    st.Size,
		mode:    modeOf(uint32(st.Mode)), //nolint:unconvert // narrower on macOS
		modTime: time.Unix(st.Mtim.Unix()),
		dev:     uint64(st.Dev), //nolint:unconvert // narrower on macOS
		ino:     st.Ino,
		sys:     (*syscall.Stat_t)(unsafe.Pointer(st)),
	}
	return &both.info, nil
}

func modeOf(raw uint32) fs.FileMode {
	mode := fs.FileMode(raw).Perm()
	if raw&unix.S_ISUID != 0 {
		mode |= fs.ModeSetuid
	}
	if raw&unix.S_ISGID != 0 {
		mode |= fs.ModeSetgid
	}
	if raw&unix.S_ISVTX != 0 {
		mode |= fs.ModeSticky
	}
	switch raw & unix.S_IFMT {
	case unix.S_IFREG:
		return mode
	case unix.S_IFDIR:
		return mode | fs.ModeDir
	case unix.S_IFLNK:
		return mode | fs.ModeSymlink
	case unix.S_IFIFO:
		return mode | fs.ModeNamedPipe
	case unix.S_IFSOCK:
		return mode | fs.ModeSocket
	case unix.S_IFBLK:
		return mode | fs.ModeDevice
	case unix.S_IFCHR:
		return mode | fs.ModeDevice | fs.ModeCharDevice
	}
	return mode | fs.ModeIrregular
}

func (h handle) readlink(name string) (string, error) {
	var text [maxPath]byte
	n, err := count(func() (int, error) { return unix.Readlinkat(int(h), name, text[:]) })
	if n == len(text) {
		return "", syscall.ENAMETOOLONG
	}
	return string(text[:n]), err
}

func (h handle) mkdir(name string, perm fs.FileMode) error {
	return retry(func() error { return unix.Mkdirat(int(h), name, uint32(perm)) })
}

func (h handle) remove(name string, isDir bool) error {
	flag := 0
	if isDir {
		flag = unix.AT_REMOVEDIR
	}
	return retry(func() error { return unix.Unlinkat(int(h), name, flag) })
}

func (h handle) rename(name string, dir handle, to string) error {
	return retry(func() error { return unix.Renameat(int(h), name, int(dir), to) })
}

func (h handle) link(name string, dir handle, to string) error {
	return retry(func() error { return unix.Linkat(int(h), name, int(dir), to, 0) })
}

func (h handle) symlink(text, name string) error {
	return retry(func() error { return unix.Symlinkat(text, int(h), name) })
}

func (h handle) chtimesAt(name string, atime, mtime time.Time) error {
	times, err := timespecs(atime, mtime, func() (*fileInfo, error) { return h.lstat(name) })
	if err != nil {
		return err
	}
	return retry(func() error { return unix.UtimesNanoAt(int(h), name, times[:], unix.AT_SYMLINK_NOFOLLOW) })
}

func timespecs(atime, mtime time.Time, stat func() (*fileInfo, error)) (times [2]unix.Timespec, err error) {
	if atime.IsZero() || mtime.IsZero() {
		if times, err = unchangedTimes(stat); err != nil {
			return times, err
		}
	}
	for i, t := range [...]time.Time{atime, mtime} {
		if !t.IsZero() && err == nil {
			times[i], err = unix.TimeToTimespec(t)
		}
	}
	return times, err
}

func (h handle) read(p []byte) (int, error) {
	return count(func() (int, error) { return unix.Read(int(h), p[:min(len(p), 1<<30)]) })
}

func (h handle) readAt(p []byte, offset int64) (int, error) {
	return count(func() (int, error) { return unix.Pread(int(h), p[:min(len(p), 1<<30)], offset) })
}

func (h handle) write(p []byte) (int, error) {
	return count(func() (int, error) { return unix.Write(int(h), p[:min(len(p), 1<<30)]) })
}

func (h handle) writeAt(p []byte, offset int64) (int, error) {
	return count(func() (int, error) { return unix.Pwrite(int(h), p[:min(len(p), 1<<30)], offset) })
}

func (h handle) seek(offset int64, whence int) (int64, error) {
	position, err := unix.Seek(int(h), offset, whence)
	return max(position, 0), err
}

func (h handle) truncate(size int64) error {
	return retry(func() error { return unix.Ftruncate(int(h), size) })
}

// chmod does what it can: some file systems have no permissions to set.
func (h handle) chmod(perm fs.FileMode) { _ = unix.Fchmod(int(h), uint32(perm)) }

func (h handle) sync() error {
	return retry(func() error { return unix.Fsync(int(h)) })
}

func (h handle) setAppend(on bool) error {
	flag, err := unix.FcntlInt(uintptr(h), unix.F_GETFL, 0)
	if err != nil {
		return err
	}
	if flag &^= os.O_APPEND; on {
		flag |= os.O_APPEND
	}
	_, err = unix.FcntlInt(uintptr(h), unix.F_SETFL, flag)
	return err
}
