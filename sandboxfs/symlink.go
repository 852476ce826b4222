package sandboxfs

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"syscall"
)

// Symlink creates name as a link to target. The target need not exist, but must
// be relative, have ".." only at its start, and lead to a writable path.
func (f *FS) Symlink(target, name string) error {
	r := request{"symlink", name, writable}
	return f.run(&f.busy, r, func() error {
		return f.atName(r, followNever, func(pl *place) error { return f.symlink(r, pl, target) })
	})
}

func (f *FS) symlink(r request, pl *place, target string) error {
	switch {
	case target == "":
		return syscall.ENOENT
	case len(target) >= maxPath:
		return syscall.ENAMETOOLONG
	case strings.ContainsRune(target, 0):
		return syscall.EINVAL
	}
	if err := f.mayCreateLink(r, pl); err != nil {
		return err
	}
	if err := f.mayPoint(r, pl.path, target); err != nil {
		return err
	}
	return f.creations().pay(r, 1, func() error { return pl.dir.symlink(target, pl.name) })
}

// Readlink returns the text of a link that is readable, wherever it leads.
func (f *FS) Readlink(name string) (text string, err error) {
	err = f.at(request{"readlink", name, readable}, followSlash, func(pl *place) error {
		if err := pl.exists(); err != nil {
			return err
		}
		if !pl.info.isLink() {
			return syscall.EINVAL
		}
		text, err = f.linkText(pl)
		return err
	})
	return text, err
}

func (f *FS) mayCreateLink(r request, pl *place) error {
	if err := f.mayWrite(r, pl); err != nil {
		return err
	}
	switch {
	case pl.info != nil:
		return r.wrap(syscall.EEXIST)
	case pl.slash:
		return r.wrap(syscall.ENOENT)
	}
	return nil
}

// mayHoldLink keeps links off the paths of the Config, which the next FS would resolve through them.
func (f *FS) mayHoldLink(r request, at string) error {
	if holdsAny(fold(at), f.policy.anchors) {
		return r.denied("a link there would redirect a path that the sandbox's rules name", "")
	}
	return nil
}

// mayPoint checks a link with the given text before it comes to stand at a
// resolved path. The sandbox does not need this; programs outside it, which
// follow the link unchecked, do.
func (f *FS) mayPoint(r request, at, text string) error {
	if err := f.mayHoldLink(r, at); err != nil {
		return err
	}
	if _, plain := climb(text); !plain {
		return r.denied(`a new or moved link must be relative, with ".." only at its start`, "")
	}
	target := path.Join(parent(at), fromHost(text))
	if f.policy.decide(target, false).level() == writable {
		w := walker{fs: f, request: r}
		pl, err := w.walk(target, followAlways)
		switch {
		case err == nil:
			_ = pl.dir.close()
			if pl.verdict.level() == writable {
				return nil
			}
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ELOOP):
			if w.capped(f.policy.decide(w.stuckAt, false)).level() == writable {
				return nil
			}
		case !errors.Is(err, errHidden) && !errors.Is(err, errNoWay):
			return err
		}
	}
	return r.denied("a new or moved link must lead to a path that may be written", "")
}

func isAbsolute(text string) bool { return path.IsAbs(fromHost(text)) }

// climb counts the ".." that start a link's text. The text is plain if it is
// relative and has no other, for a later ".." means something else as soon as the
// name before it becomes a link.
func climb(text string) (height int, plain bool) {
	descended := false
	for name := range strings.SplitSeq(fromHost(text), "/") {
		switch {
		case name == ".." && descended:
			return 0, false
		case name == "..":
			height++
		case name != "" && name != ".":
			descended = true
		}
	}
	return height, !isAbsolute(text)
}

// staysInside reports whether a link in a tree points into that tree, wherever the tree is.
func staysInside(text, link, tree string) bool {
	height, plain := climb(text)
	return plain && height < depth(link)-depth(tree)
}
