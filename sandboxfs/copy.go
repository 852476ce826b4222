package sandboxfs

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"os"
	"syscall"
)

// Copy copies a file, or if recursive is set a directory, to the name to. Files
// there are replaced, new ones get the permissions of their originals, and
// directories are merged. Inside a tree, what is denied is
// left out as in a listing, and a link is made anew under the rules of Symlink.
// The rules and limits are checked for the whole tree before anything is written.
func (f *FS) Copy(from, to string, recursive bool) error {
	c := copier{fs: f, source: request{"copy", from, readable}, target: request{"copy", to, writable}}
	return f.between(&f.busy, c.source, c.target, followAlways, func(old, fresh *place) error {
		if err := cmp.Or(old.exists(), f.mayWrite(c.target, fresh)); err != nil {
			return err
		}
		switch {
		case old.virtual():
			return f.explain(c.source, old.path, old.verdict)
		case !old.info.IsDir():
			return c.copyFile(old, fresh)
		case !recursive:
			return fmt.Errorf("%w: copy it recursively", syscall.EISDIR)
		case within(fold(fresh.path), fold(old.path)):
			return fmt.Errorf("%w: a directory cannot be copied into itself", syscall.EINVAL)
		}
		if err := c.plan(old, fresh.path); err != nil {
			return err
		}
		if err := cmp.Or(f.bytes().afford(c.target, c.bytes), f.creations().afford(c.target, c.creations)); err != nil {
			return err
		}
		return c.execute()
	})
}

type copier struct {
	fs               *FS
	source, target   request
	steps            []copyStep
	bytes, creations int64
}

type copyStep struct {
	from, to string
	mode     fs.FileMode
	text     string // of a link
}

// plan lists and checks the steps that copy pl to the path to.
func (c *copier) plan(pl *place, to string) (err error) {
	f := c.fs
	if pl.virtual() {
		return nil
	}
	if depth(to) > maxDepth {
		return syscall.ENAMETOOLONG
	}
	if v := f.policy.decide(to, true); v.level() < writable {
		return f.explain(c.target, to, v)
	}
	if pl.info, err = pl.dir.lstat(pl.name); err != nil {
		return err
	}
	step := copyStep{from: pl.path, to: to, mode: pl.info.mode}
	switch {
	case pl.info.isLink():
		if step.text, err = pl.dir.readlink(pl.name); err == nil {
			err = f.mayPoint(c.target, to, step.text)
		}
	case pl.info.mode.IsRegular():
		c.bytes += min(pl.info.size, math.MaxInt64-c.bytes)
	case !pl.info.IsDir():
		err = c.source.denied("something beneath it is neither a regular file, a directory nor a link", "")
	}
	if err = cmp.Or(err, c.planTarget(step)); err != nil || !pl.info.IsDir() {
		return err
	}
	return f.descend(pl, func(inner *place) error { return c.plan(inner, child(to, inner.name)) })
}

// planTarget adds a step, unless what is at its target is in the way.
func (c *copier) planTarget(step copyStep) error {
	c.steps = append(c.steps, step)
	c.creations++
	return ignoreMissing(c.fs.atPath(c.target, step.to, followNever, func(pl *place) error {
		if pl.info == nil {
			return nil
		}
		c.creations--
		if pl.info.mode.Type() != step.mode.Type() || pl.info.isLink() {
			return fmt.Errorf("%w: %q is in the way", syscall.EEXIST, c.fs.policy.display(step.to))
		}
		return nil
	}))
}

func (c *copier) execute() error {
	f := c.fs
	for _, step := range c.steps {
		if err := f.interrupted(); err != nil {
			return err
		}
		err := f.atPath(c.target, step.to, followNever, func(fresh *place) error {
			switch {
			case step.text != "":
				return f.symlink(c.target, fresh, step.text)
			case !step.mode.IsDir():
				return f.atPath(c.source, step.from, followNever, func(old *place) error { return c.copyFile(old, fresh) })
			case fresh.info != nil && fresh.info.IsDir():
				return nil
			}
			return f.mkdir(c.target, fresh, step.mode|0o700)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) copyFile(old, fresh *place) error {
	f := c.fs
	return f.using(c.source, old, os.O_RDONLY, 0, func(from *File) error {
		if old.info.IsDir() {
			return syscall.EISDIR
		}
		if fresh.info != nil && sameFile(old, fresh) {
			return fmt.Errorf("%w: a file cannot be copied onto itself", syscall.EINVAL)
		}
		return c.target.wrap(f.fill(c.target, fresh, old.info.size, old.info.mode, func(to *File) error {
			if fresh.info == nil {
				// The umask must not change a copy, which may stand in for its original.
				to.handle.chmod(old.info.mode.Perm())
			}
			return f.pour(to, from)
		}))
	})
}
