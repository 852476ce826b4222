package sandboxfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
)

// rawEntry is a name in a directory, as the system lists it.
type rawEntry struct {
	name string
	kind fs.FileMode
	ino  uint64 // 0 if the system's listing has none
}

type dirEntry struct {
	rawEntry
	dir *File
}

func (e *dirEntry) Name() string      { return e.name }
func (e *dirEntry) IsDir() bool       { return e.kind.IsDir() }
func (e *dirEntry) Type() fs.FileMode { return e.kind }
func (e *dirEntry) String() string    { return fs.FormatDirEntry(e) }

func (e *dirEntry) Info() (info fs.FileInfo, err error) {
	f, r := e.dir.fs, request{"lstat", child(e.dir.request.name, e.name), readable}
	err = f.run(f.busy.RLocker(), r, func() error {
		return f.atPath(r, child(e.dir.path, e.name), followNever, func(pl *place) error {
			info, err = pl.describe(e.name)
			return err
		})
	})
	return info, err
}

func (e *dirEntry) Ino() uint64 {
	if e.ino == 0 {
		if info, err := e.Info(); err == nil {
			return info.(*fileInfo).ino
		}
	}
	return e.ino
}

// ReadDir lists what is visible in a directory, sorted by name. Each entry has
// a method Ino() uint64, which on Linux costs no system call.
func (f *FS) ReadDir(name string) (entries []fs.DirEntry, err error) {
	r := request{"list", name, readable}
	err = f.at(r, followAlways, func(pl *place) error {
		return f.using(r, pl, os.O_RDONLY|Directory, 0, func(dir *File) error {
			entries, err = dir.ReadDir(-1)
			return err
		})
	})
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// ReadDir returns the next n visible entries in the system's order, as
// [os.File.ReadDir] does. It lists the directory as it was at the first call
// since it was opened or rewound.
func (f *File) ReadDir(n int) (entries []fs.DirEntry, err error) {
	err = f.use("list", func(r request) error {
		if !f.isDir {
			return syscall.ENOTDIR
		}
		if !f.listed {
			listing, err := f.list()
			if err != nil {
				return err
			}
			weight := weigh(listing)
			if err := f.fs.descriptors().spend(r, weight-f.weight); err != nil {
				return err
			}
			f.listed, f.entries, f.weight = true, listing, weight
		}
		if n > 0 && len(f.entries) == 0 {
			return io.EOF
		}
		if n <= 0 || n > len(f.entries) {
			n = len(f.entries)
		}
		entries, f.entries = f.entries[:n:n], f.entries[n:]
		return nil
	})
	return entries, err
}

// weigh returns about how many MiB a listing holds. Each counts as an open file,
// so that opening one large directory many times cannot exhaust memory.
func weigh(listing []fs.DirEntry) int64 {
	const perEntry = 128
	var size int64
	for _, entry := range listing {
		size += int64(len(entry.Name())) + perEntry
	}
	return size >> 20
}

func (f *File) list() ([]fs.DirEntry, error) {
	raw, err := f.candidates()
	if err != nil {
		return nil, err
	}
	p := f.fs.policy
	block := make([]dirEntry, len(raw))
	entries := make([]fs.DirEntry, 0, len(raw))
	for i, e := range raw {
		if i%1024 == 1023 {
			if err := f.fs.interrupted(); err != nil {
				return nil, err
			}
		}
		path := child(f.path, e.name)
		if p.decide(path, f.virtual == nil).level() > none || p.onTheWay(path) && (e.kind.IsDir() || p.links[path] != "") {
			block[i] = dirEntry{e, f}
			entries = append(entries, &block[i])
		}
	}
	return entries, nil
}

// candidates returns the entries to filter. A virtual directory is never read.
func (f *File) candidates() (raw []rawEntry, err error) {
	if f.virtual == nil {
		return f.handle.list(f.fs.interrupted)
	}
	p := f.fs.policy
	ways := p.waysDown(f.path)
	if len(ways) == 0 {
		// An empty listing would pass for an empty folder, and hide the missing grant.
		return nil, f.fs.explain(request{"list", f.request.name, readable}, f.path, p.decide(f.path, false))
	}
	for _, name := range ways {
		info, err := f.handle.lstat(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		raw = append(raw, rawEntry{name, info.mode.Type(), info.ino})
	}
	return raw, nil
}

// descend calls visit for all that is beneath a directory, hidden or not, with
// no link followed. Their places carry the type of a file, and no more of its info.
// visit decides whether and when to descend further.
func (f *FS) descend(pl *place, visit func(*place) error) error {
	if depth(pl.path) >= maxDepth {
		return syscall.ENAMETOOLONG
	}
	dir, err := pl.dir.openDir(pl.name)
	if err != nil {
		return err
	}
	defer dir.close()
	raw, err := dir.list(f.interrupted)
	if err != nil {
		return err
	}
	for _, e := range raw {
		if err := f.interrupted(); err != nil {
			return err
		}
		inner := place{dir: dir, name: e.name, path: child(pl.path, e.name), info: &fileInfo{mode: e.kind}}
		inner.verdict = f.policy.decide(inner.path, !pl.virtual())
		if err := visit(&inner); err != nil {
			return err
		}
	}
	return nil
}
