package sandboxfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// handle works by name, so another process can swap a directory between the
// check and the use.
type handle struct {
	path      string
	file      *os.File // nil for a directory
	appending bool
}

// fromHost makes the volume the first name of the path: C:\a becomes /C:/a.
func fromHost(name string) string {
	volume := filepath.VolumeName(name)
	if volume == "" {
		return filepath.ToSlash(name)
	}
	return "/" + strings.ToUpper(volume) + "/" + strings.TrimLeft(filepath.ToSlash(name[len(volume):]), "/")
}

func toHost(path string) string {
	volume, rest, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return volume + `\` + filepath.FromSlash(rest)
}

// linkTextAt takes a short (8.3) name for a link to the long one.
func linkTextAt(path string) string {
	if text, err := os.Readlink(toHost(path)); err == nil {
		return fromHost(text)
	}
	if long := longName(path); long != base(path) {
		return long
	}
	return ""
}

var shortName = regexp.MustCompile(`~[0-9]`)

func longName(path string) string {
	short, err := windows.UTF16PtrFromString(toHost(path))
	if err != nil || !shortName.MatchString(base(path)) {
		return base(path)
	}
	long := make([]uint16, windows.MAX_LONG_PATH)
	if _, err := windows.GetLongPathName(short, &long[0], uint32(len(long))); err != nil {
		return base(path)
	}
	return filepath.Base(windows.UTF16ToString(long))
}

func sameFile(a, b *place) bool {
	first, _ := os.Lstat(toHost(a.path))
	second, _ := os.Lstat(toHost(b.path))
	return os.SameFile(first, second)
}

// posix gives the errors that callers tell apart their POSIX names.
func posix(err error) error {
	err = bare(err)
	switch {
	case errors.Is(err, windows.ERROR_DIR_NOT_EMPTY):
		return syscall.ENOTEMPTY
	case errors.Is(err, fs.ErrExist):
		return syscall.EEXIST
	case errors.Is(err, fs.ErrNotExist):
		return syscall.ENOENT
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

func openRoot() (handle, error) { return handle{path: "/"}, nil }

func (h handle) join(name string) string {
	if name == "." {
		return h.path
	}
	return child(h.path, name)
}

func (h handle) host(name string) string { return toHost(h.join(name)) }

// isPlain refuses the names that Windows takes for a device, a stream or another file.
func (h handle) isPlain(name string) bool {
	if name == "." {
		return true
	}
	if h.path == "/" {
		return filepath.VolumeName(name) == name
	}
	return filepath.IsLocal(name) && !strings.ContainsAny(name, `:\`) && strings.TrimRight(name, ". ") == name &&
		strings.EqualFold(longName(h.join(name)), name)
}

// lstat is called on every name before anything else is done with it.
func (h handle) lstat(name string) (*fileInfo, error) {
	if h.join(name) == "/" {
		return virtualInfo(name, fs.ModeDir, 0), nil
	}
	if !h.isPlain(name) {
		return nil, syscall.EINVAL
	}
	info, err := describe(os.Lstat(h.host(name)))
	if err == nil && info.mode&fs.ModeIrregular != 0 {
		if _, err := h.readlink(name); err == nil {
			info.mode = fs.ModeSymlink | info.mode.Perm() // a junction
		}
	}
	return info, err
}

func (h handle) stat() (*fileInfo, error) {
	if h.file == nil {
		return h.lstat(".")
	}
	return describe(h.file.Stat())
}

func describe(info fs.FileInfo, err error) (*fileInfo, error) {
	if err != nil {
		return nil, posix(err)
	}
	return &fileInfo{name: info.Name(), size: info.Size(), mode: info.Mode(), modTime: info.ModTime(), sys: info.Sys()}, nil
}

func (h handle) enter(name string) (handle, error) {
	info, err := h.lstat(name)
	if err == nil && !info.IsDir() {
		err = syscall.ENOTDIR
	}
	return handle{path: h.join(name)}, err
}

func (h handle) openDir(name string) (handle, error) { return h.enter(name) }

func (h handle) openFile(name string, flag int, perm fs.FileMode) (handle, error) {
	file, err := os.OpenFile(h.host(name), flag&^os.O_APPEND, perm)
	return handle{h.join(name), file, flag&os.O_APPEND != 0}, posix(err)
}

func (h handle) list(interrupted func() error) ([]rawEntry, error) {
	dir, err := os.Open(h.host("."))
	if err != nil {
		return nil, posix(err)
	}
	defer dir.Close()
	return listFile(dir, h, interrupted)
}

func (h handle) close() error {
	if h.file == nil {
		return nil
	}
	return posix(h.file.Close())
}

func (h handle) readlink(name string) (string, error) {
	text, err := os.Readlink(h.host(name))
	return text, posix(err)
}

func (h handle) mkdir(name string, perm fs.FileMode) error {
	return posix(os.Mkdir(h.host(name), perm))
}
func (h handle) remove(name string, _ bool) error { return posix(os.Remove(h.host(name))) }
func (h handle) symlink(text, name string) error  { return posix(os.Symlink(text, h.host(name))) }

func (h handle) rename(name string, dir handle, to string) error {
	return posix(os.Rename(h.host(name), dir.host(to)))
}

func (h handle) link(name string, dir handle, to string) error {
	return posix(os.Link(h.host(name), dir.host(to)))
}

func (h handle) chtimesAt(name string, atime, mtime time.Time) error {
	return posix(os.Chtimes(h.host(name), atime, mtime))
}

func (h handle) chtimes(atime, mtime time.Time) error { return h.chtimesAt(".", atime, mtime) }

func (h handle) read(p []byte) (int, error) {
	n, err := h.file.Read(p)
	return n, posix(err)
}

func (h handle) readAt(p []byte, offset int64) (int, error) {
	n, err := h.file.ReadAt(p, offset)
	return n, posix(err)
}

func (h handle) write(p []byte) (int, error) {
	if h.appending {
		if _, err := h.seek(0, io.SeekEnd); err != nil {
			return 0, err
		}
	}
	n, err := h.file.Write(p)
	return n, posix(err)
}

func (h handle) writeAt(p []byte, offset int64) (int, error) {
	n, err := h.file.WriteAt(p, offset)
	return n, posix(err)
}

func (h handle) seek(offset int64, whence int) (int64, error) {
	position, err := h.file.Seek(offset, whence)
	return position, posix(err)
}

func (h handle) truncate(size int64) error { return posix(h.file.Truncate(size)) }

// chmod has nothing to mend, since Windows has no umask.
func (h handle) chmod(fs.FileMode) {}

func (h handle) sync() error {
	if h.file == nil {
		return nil
	}
	return posix(h.file.Sync())
}

func (h *handle) setAppend(on bool) error {
	h.appending = on
	return nil
}
