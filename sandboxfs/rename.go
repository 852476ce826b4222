package sandboxfs

import (
	"cmp"
	"sync"
	"syscall"
)

// Rename moves a file, a link or a tree, and replaces what is at the new name as
// rename(2) does. All that moves must be writable both before and after, and a
// relative link that would come to point elsewhere is judged as a new one.
func (f *FS) Rename(from, to string) error {
	source, target := request{"rename", from, writable}, request{"rename", to, writable}
	return f.between(&f.busy, source, target, followNever, func(old, fresh *place) error {
		if err := cmp.Or(f.mayDetach(source, old), f.mayWrite(target, fresh), f.mayReplace(target, fresh)); err != nil {
			return err
		}
		switch {
		case fresh.slash && !old.info.IsDir():
			return syscall.ENOTDIR
		case fresh.path != old.path && within(fresh.path, old.path):
			return syscall.EINVAL
		}
		if err := f.mayMove(source, target, old, fresh); err != nil {
			return err
		}
		return old.dir.rename(old.name, fresh.dir, fresh.name)
	})
}

// Link gives a file a second name. Both must be writable. A symbolic link is
// not followed, and is judged as by Rename.
func (f *FS) Link(from, to string) error {
	source, target := request{"link", from, writable}, request{"link", to, writable}
	return f.between(&f.busy, source, target, followNever, func(old, fresh *place) error {
		if err := cmp.Or(f.mayChange(source, old), f.mayCreateLink(target, fresh)); err != nil {
			return err
		}
		if old.info.IsDir() {
			return syscall.EPERM
		}
		if err := f.mayMove(source, target, old, fresh); err != nil {
			return err
		}
		return f.creations().pay(target, 1, func() error { return old.dir.link(old.name, fresh.dir, fresh.name) })
	})
}

// between runs an operation on two places.
func (f *FS) between(lock sync.Locker, source, target request, follow following, do func(old, fresh *place) error) error {
	var from, to string
	err := source.wrap(f.locked(lock, func() error {
		return f.atName(source, follow, func(old *place) error {
			from = old.path
			return f.atName(target, follow, func(fresh *place) error { to = fresh.path; return source.wrap(do(old, fresh)) })
		})
	}))
	f.observe(source, from, err)
	f.observe(target, to, err)
	return err
}

// mayMove checks a tree at old, and again as it would be at fresh.
func (f *FS) mayMove(source, target request, old, fresh *place) error {
	return f.eachWritable(source, old, func(pl *place) error {
		moved := fresh.path + pl.path[len(old.path):]
		if depth(moved) > maxDepth {
			return syscall.ENAMETOOLONG
		}
		// Each directory above is checked in its turn.
		if f.policy.decide(moved, true).level() < writable {
			return target.denied("something beneath it would come to be denied or read-only", "")
		}
		if !pl.info.isLink() {
			return nil
		}
		text, err := pl.dir.readlink(pl.name)
		if err != nil {
			return err
		}
		if parent(old.path) == parent(fresh.path) || isAbsolute(text) || staysInside(text, pl.path, old.path) {
			return f.mayHoldLink(target, moved) // it leads where it did
		}
		return f.mayPoint(target, moved, text)
	})
}
