package sandboxfs

import (
	"errors"
	"io/fs"
	"syscall"
)

// Remove removes a file, a link or an empty directory.
func (f *FS) Remove(name string) error {
	return f.remove("remove", name, func(pl *place) error { return pl.dir.remove(pl.name, pl.info.IsDir()) })
}

// RemoveDir removes an empty directory, and fails with ENOTDIR on anything else.
func (f *FS) RemoveDir(name string) error {
	return f.remove("rmdir", name, func(pl *place) error {
		if !pl.info.IsDir() {
			return syscall.ENOTDIR
		}
		return pl.dir.remove(pl.name, true)
	})
}

// Unlink removes a file or a link, and fails with EISDIR on a directory.
func (f *FS) Unlink(name string) error {
	return f.remove("unlink", name, func(pl *place) error {
		if pl.info.IsDir() {
			return syscall.EISDIR
		}
		return pl.dir.remove(pl.name, false)
	})
}

func (f *FS) remove(op, name string, do func(*place) error) error {
	r := request{op, name, writable}
	return f.at(r, followNever, func(pl *place) error {
		if err := f.mayDetach(r, pl); err != nil {
			return err
		}
		return do(pl)
	})
}

// RemoveAll removes a tree, following no link. If anything in it is denied or
// read-only, nothing is removed. A name that does not exist is no error.
func (f *FS) RemoveAll(name string) error {
	r := request{"remove", name, writable}
	return f.run(f.busy.RLocker(), r, func() error {
		return ignoreMissing(f.atName(r, followNever, func(pl *place) error {
			if err := f.mayDetach(r, pl); err != nil {
				return err
			}
			if err := f.eachWritable(r, pl, func(*place) error { return nil }); err != nil {
				return err
			}
			return f.eachWritable(r, pl, func(pl *place) error { return pl.dir.remove(pl.name, pl.info.IsDir()) })
		}))
	})
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

const holdsProtected = "something beneath it is denied or read-only"

// eachWritable calls do for a tree from the bottom up, and refuses at the first
// thing that is not writable, without naming it.
func (f *FS) eachWritable(r request, pl *place, do func(*place) error) error {
	if pl.verdict.level() < writable {
		return r.denied(holdsProtected, "")
	}
	if pl.info.IsDir() {
		err := f.descend(pl, func(inner *place) error { return ignoreMissing(f.eachWritable(r, inner, do)) })
		if err != nil {
			return err
		}
	}
	return do(pl)
}

// mayDetach checks that what is at pl may lose its name.
func (f *FS) mayDetach(r request, pl *place) error {
	if err := f.mayChange(r, pl); err != nil {
		return err
	}
	return f.mayReplace(r, pl)
}

// mayReplace checks that no rule depends on the name at pl staying what it is.
func (f *FS) mayReplace(r request, pl *place) error {
	p, folded := f.policy, fold(pl.path)
	switch {
	case pl.dots:
		return r.wrap(syscall.EINVAL)
	case p.dir != "" && within(fold(p.dir), folded):
		return r.denied("the workspace itself cannot be moved or removed", "")
	case holdsAny(folded, p.protected):
		return r.denied(holdsProtected, "")
	}
	return nil
}
