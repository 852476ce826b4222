package sandboxfs

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"
)

// Mkdir creates a directory, with only the nine permission bits of perm.
func (f *FS) Mkdir(name string, perm fs.FileMode) error {
	r := request{"mkdir", name, writable}
	return f.at(r, followNever, func(pl *place) error { return f.mkdir(r, pl, perm) })
}

func (f *FS) mkdir(r request, pl *place, perm fs.FileMode) error {
	// This comes first because programs make each directory of a path in turn,
	// and go on after EEXIST only.
	if pl.info != nil {
		return syscall.EEXIST
	}
	if err := f.mayWrite(r, pl); err != nil {
		return err
	}
	return f.creations().pay(r, 1, func() error { return pl.dir.mkdir(pl.name, perm.Perm()) })
}

// MkdirAll creates a directory and those above it. It needs no write access to one that exists.
func (f *FS) MkdirAll(name string, perm fs.FileMode) error {
	r := request{"mkdir", name, writable}
	return f.run(f.busy.RLocker(), r, func() error {
		path, err := f.absolute(r)
		if err != nil {
			return err
		}
		if depth(path) > maxDepth {
			return syscall.ENAMETOOLONG
		}
		// Refuse a protected path before making the directories above it.
		w := walker{fs: f, request: r}
		pl, err := w.walk(path, followAlways)
		if err == nil {
			_ = pl.dir.close()
		} else if errors.Is(err, fs.ErrNotExist) {
			if v := w.capped(f.policy.decide(w.stuckAt, false)); v.level() < writable && !w.viaLink {
				return f.explain(r, w.stuckAt, v)
			}
		}
		return f.mkdirAll(r, path, perm)
	})
}

func (f *FS) mkdirAll(r request, path string, perm fs.FileMode) error {
	mkdir := func(pl *place) error { return f.mkdir(r, pl, perm) }
	err := f.atPath(r, path, followNever, mkdir)
	if above := strings.TrimRight(path, "/"); errors.Is(err, fs.ErrNotExist) && above != "" {
		if err := f.mkdirAll(r, parent(above), perm); err != nil {
			return err
		}
		f.observe(request{r.op, parent(above), r.need}, "", nil)
		if err := f.interrupted(); err != nil {
			return err
		}
		err = f.atPath(r, path, followNever, mkdir)
	}
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	return f.atPath(r, path, followAlways, func(pl *place) error {
		switch {
		case pl.info == nil:
			return syscall.EEXIST // a link to nothing
		case !pl.info.IsDir():
			return syscall.ENOTDIR
		}
		return nil
	})
}
