package sandboxfs

import (
	"io/fs"
	"time"
)

type fileInfo struct {
	name    string
	size    int64
	mode    fs.FileMode
	modTime time.Time
	dev     uint64
	ino     uint64
	sys     any
}

// virtualInfo describes something on the way to a granted path. It keeps only
// the inode, which programs that walk a tree use to tell directories apart.
func virtualInfo(name string, kind fs.FileMode, ino uint64) *fileInfo {
	return &fileInfo{name: name, mode: kind | 0o555, modTime: time.Unix(0, 0), ino: ino}
}

func (i *fileInfo) Name() string       { return i.name }
func (i *fileInfo) Size() int64        { return i.size }
func (i *fileInfo) Mode() fs.FileMode  { return i.mode }
func (i *fileInfo) ModTime() time.Time { return i.modTime }
func (i *fileInfo) IsDir() bool        { return i.mode.IsDir() }
func (i *fileInfo) Sys() any           { return i.sys }
func (i *fileInfo) Ino() uint64        { return i.ino }
func (i *fileInfo) isLink() bool       { return i.mode&fs.ModeSymlink != 0 }

// Stat describes a file, following links. On Unix, Sys returns a
// *syscall.Stat_t, or nil for a directory that is only the way to a granted
// path. Either way the result has a method Ino() uint64.
func (f *FS) Stat(name string) (fs.FileInfo, error) {
	return f.stat(request{"stat", name, readable}, followAlways)
}

// Lstat is like Stat, but describes a link itself.
func (f *FS) Lstat(name string) (fs.FileInfo, error) {
	return f.stat(request{"lstat", name, readable}, followSlash)
}

func (f *FS) stat(r request, follow following) (info fs.FileInfo, err error) {
	err = f.at(r, follow, func(pl *place) error {
		info, err = pl.describe(r.name)
		return err
	})
	return info, err
}

func (pl *place) describe(name string) (fs.FileInfo, error) {
	if err := pl.exists(); err != nil {
		return nil, err
	}
	if pl.virtual() {
		return virtualInfo(lastName(name), pl.info.mode.Type(), pl.info.ino), nil
	}
	pl.info.name = lastName(name)
	return pl.info, nil
}

// Canonicalize returns the absolute name, free of links, of a file that exists.
func (f *FS) Canonicalize(name string) (resolved string, err error) {
	err = f.at(request{"canonicalize", name, readable}, followAlways, func(pl *place) error {
		if err := pl.exists(); err != nil {
			return err
		}
		resolved = f.policy.display(pl.path)
		return nil
	})
	return resolved, err
}

// Chtimes sets a file's access and modification times, following links. A zero time is left as it is.
func (f *FS) Chtimes(name string, atime, mtime time.Time) error {
	r := request{"chtimes", name, writable}
	return f.at(r, followAlways, func(pl *place) error {
		if err := f.mayChange(r, pl); err != nil {
			return err
		}
		return pl.dir.chtimesAt(pl.name, atime, mtime)
	})
}

// mayChange checks that there is something writable at pl.
func (f *FS) mayChange(r request, pl *place) error {
	if err := f.mayWrite(r, pl); err != nil {
		return err
	}
	return r.wrap(pl.exists())
}
