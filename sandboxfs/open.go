package sandboxfs

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// Flags for [FS.OpenFile], beside those of package os.
const (
	// NoFollow fails with ELOOP if the name is a symbolic link.
	NoFollow = 1 << 29
	// Directory fails with ENOTDIR unless the name is a directory.
	Directory = 1 << 30
)

const (
	writeModes = os.O_WRONLY | os.O_RDWR
	writeFlags = writeModes | os.O_CREATE | os.O_TRUNC | os.O_APPEND
	// systemFlags are all that may reach the system.
	systemFlags = writeFlags | os.O_EXCL | os.O_SYNC

	maxReadFile = 1 << 30
	chunk       = 1 << 20 // bytes moved between two looks at the context
)

// OpenFile opens a regular file or a directory. Any flag that could change it,
// O_CREATE, O_TRUNC and O_APPEND included, needs write access. A new file takes
// only the nine permission bits of perm.
func (f *FS) OpenFile(name string, flag int, perm fs.FileMode) (file *File, err error) {
	r := request{"open", name, readable}
	if flag&writeFlags != 0 {
		r.need = writable
	}
	follow := followAlways
	switch {
	case flag&os.O_CREATE != 0 && flag&os.O_EXCL != 0:
		follow = followNever
	case flag&NoFollow != 0:
		follow = followSlash
	}
	err = f.at(r, follow, func(pl *place) error {
		file, err = f.open(r, pl, flag, perm)
		return err
	})
	return file, err
}

func (f *FS) open(r request, pl *place, flag int, perm fs.FileMode) (*File, error) {
	if err := f.mayOpen(r, pl, flag); err != nil {
		return nil, err
	}
	file := &File{fs: f, request: r, path: pl.path, flag: flag}
	creations := int64(1)
	if pl.info != nil {
		creations, flag = 0, flag&^(os.O_CREATE|os.O_EXCL)
	}
	err := f.descriptors().pay(r, 1, func() error {
		return f.creations().pay(r, creations, func() error { return file.attach(pl, flag, perm) })
	})
	if err != nil {
		return nil, err
	}
	f.filesMu.Lock()
	defer f.filesMu.Unlock()
	if f.files == nil {
		f.files = map[*File]struct{}{}
	}
	f.files[file] = struct{}{}
	return file, nil
}

func (f *FS) mayOpen(r request, pl *place, flag int) error {
	if flag&writeFlags != 0 {
		if err := f.mayWrite(r, pl); err != nil {
			return err
		}
	}
	create := flag&os.O_CREATE != 0
	switch {
	case flag&writeModes == writeModes, create && flag&Directory != 0:
		return syscall.EINVAL
	case create && pl.slash:
		return syscall.EISDIR
	case create && pl.info == nil:
		return nil
	case create && flag&os.O_EXCL != 0:
		return syscall.EEXIST
	case pl.info == nil:
		return syscall.ENOENT
	case pl.info.IsDir() && flag&(writeFlags&^os.O_APPEND) != 0:
		return syscall.EISDIR
	case pl.info.IsDir():
		return nil
	case pl.slash || flag&Directory != 0:
		return syscall.ENOTDIR
	case pl.info.isLink():
		return syscall.ELOOP
	case !pl.info.mode.IsRegular():
		return r.denied(specialFile, "")
	}
	return nil
}

const specialFile = "it is neither a regular file nor a directory"

// attach opens the handle of a new File.
func (f *File) attach(pl *place, flag int, perm fs.FileMode) (err error) {
	f.isDir = pl.info != nil && pl.info.IsDir()
	switch {
	case pl.virtual():
		f.virtual = virtualInfo(lastName(f.request.name), fs.ModeDir, pl.info.ino)
		f.handle, err = pl.dir.enter(pl.name)
		return err
	case f.isDir:
		f.handle, err = pl.dir.openDir(pl.name)
		return err
	}
	if f.handle, err = pl.dir.openFile(pl.name, flag&systemFlags, perm.Perm()); err != nil {
		return err
	}
	// Another process may have put something else there since it was looked at.
	info, err := f.handle.stat()
	if err == nil && !info.mode.IsRegular() {
		err = f.request.denied(specialFile, "")
	}
	if err != nil {
		_ = f.handle.close()
	}
	return err
}

// using opens pl for as long as do runs.
func (f *FS) using(r request, pl *place, flag int, perm fs.FileMode, do func(*File) error) error {
	file, err := f.open(r, pl, flag, perm)
	if err != nil {
		return err
	}
	file.internal = true
	err = do(file)
	return cmp.Or(err, file.Close())
}

// ReadFile returns the contents of a file of at most 1 GiB.
func (f *FS) ReadFile(name string) ([]byte, error) {
	r := request{"read", name, readable}
	var data bytes.Buffer
	err := f.at(r, followAlways, func(pl *place) error {
		return f.using(r, pl, os.O_RDONLY, 0, func(file *File) error {
			if pl.info.size <= maxReadFile {
				data.Grow(int(pl.info.size) + bytes.MinRead)
				if err := f.pour(&data, io.LimitReader(file, maxReadFile+1)); err != nil || data.Len() <= maxReadFile {
					return err
				}
			}
			return fmt.Errorf("%w: read a file over 1 GiB in parts", syscall.EFBIG)
		})
	})
	if err != nil {
		return nil, err
	}
	return data.Bytes(), nil
}

// WriteFile creates a file or replaces its contents. If the data would pass a
// limit, the file is left as it was.
func (f *FS) WriteFile(name string, data []byte, perm fs.FileMode) error {
	r := request{"write", name, writable}
	return f.at(r, followAlways, func(pl *place) error {
		return f.fill(r, pl, int64(len(data)), perm, func(file *File) error {
			_, err := file.Write(data)
			return err
		})
	})
}

// fill empties or creates a file, for write to put size bytes in it.
func (f *FS) fill(r request, pl *place, size int64, perm fs.FileMode, write func(*File) error) error {
	if err := cmp.Or(f.mayWrite(r, pl), f.bytes().afford(r, size)); err != nil {
		return err
	}
	return f.using(r, pl, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm, write)
}

// pour is an io.Copy that can be interrupted.
func (f *FS) pour(to io.Writer, from io.Reader) error {
	for {
		if n, err := io.Copy(to, io.LimitReader(from, chunk)); err != nil || n < chunk {
			return err
		}
		if err := f.interrupted(); err != nil {
			return err
		}
	}
}
