package sandboxfs

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"syscall"
)

// following says what becomes of a link that is the last name of a path.
type following int

const (
	followNever following = iota // the operation is on the directory entry
	followSlash                  // only "link/" is followed
	followAlways
)

// place is a resolved path that is visible: a name in an open directory. The
// system is only ever asked about that one name, and never follows a link there.
type place struct {
	dir     handle
	name    string
	path    string
	info    *fileInfo // nil if nothing is there
	verdict verdict
	slash   bool // the path ended in a slash, so it must be a directory
	dots    bool // it ended in "." or "..", so it names no entry to remove or rename
}

func (pl *place) exists() error {
	switch {
	case pl.info == nil:
		return syscall.ENOENT
	case pl.slash && !pl.info.IsDir():
		return syscall.ENOTDIR
	}
	return nil
}

// virtual reports whether the place is visible only as the way down to something else.
func (pl *place) virtual() bool { return pl.verdict.level() == none }

func (f *FS) atName(r request, follow following, do func(*place) error) error {
	name, err := f.absolute(r)
	if err != nil {
		return r.wrap(err)
	}
	return f.atPath(r, name, follow, do)
}

// atPath resolves a path and hands its place to do, if that is visible. What do
// goes on to change, it must first pass to mayWrite.
func (f *FS) atPath(r request, name string, follow following, do func(*place) error) error {
	pl := f.shortcut(name, follow)
	if pl == nil {
		w := walker{fs: f, request: r}
		var err error
		if pl, err = w.walk(name, follow); err != nil {
			return r.wrap(w.failure(err))
		}
	}
	defer pl.dir.close()
	return r.wrap(do(pl))
}

func (f *FS) mayWrite(r request, pl *place) error {
	if pl.verdict.level() < writable {
		return f.explain(r, pl.path, pl.verdict)
	}
	return nil
}

// shortcut finds a readable place in one step if the kernel can show that the
// path holds no link. It returns nil for anything else, errors included.
func (f *FS) shortcut(name string, follow following) *place {
	last := base(name)
	if !haveShortcut || f.walkOnly || last == "" || last == "." || climbs(name) || depth(name) > maxDepth {
		return nil
	}
	name = path.Clean(name)
	v := f.policy.decide(name, false)
	if v.level() == none {
		return nil
	}
	dir, err := openWithoutLinks(parent(name))
	if err != nil {
		return nil
	}
	info, err := dir.lstat(last)
	if err == nil && (follow != followAlways || !info.isLink()) || errors.Is(err, fs.ErrNotExist) {
		return &place{dir: dir, name: last, path: name, info: info, verdict: v}
	}
	_ = dir.close()
	return nil
}

// walker resolves a path one name at a time. It asks the policy about each name
// before it asks the system, so its answers never depend on what is hidden.
type walker struct {
	fs      *FS
	request request
	steps   []step // from "/" down; ".." goes back to a handle that was checked
	links   int
	viaLink bool     // a link that the Config does not vouch for was followed
	ceiling *verdict // of a protected link that was followed: what lies behind it is read-only too

	stuckAt string // after a failure: the rest of the path, joined to where the walk had come
}

type step struct {
	dir     handle
	path    string
	verdict verdict
}

func (w *walker) walk(rest string, follow following) (*place, error) {
	root, err := openRoot()
	if err != nil {
		return nil, err
	}
	p := w.fs.policy
	w.steps = append(w.steps, step{root, "/", p.decide("/", false)})
	defer w.backTo(0)

	for {
		name, after, slash := strings.Cut(strings.TrimLeft(rest, "/"), "/")
		last := strings.Trim(after, "/") == ""
		if name == "" || name == "." || name == ".." {
			if name == ".." {
				w.backTo(max(1, len(w.steps)-1))
			}
			if last {
				return w.arriveAtDirectory()
			}
			rest = after
			continue
		}

		here := w.steps[len(w.steps)-1]
		pl := &place{dir: here.dir, name: name, path: child(here.path, name), slash: slash}
		pl.verdict = p.decide(pl.path, here.verdict.level() > none)
		if err := w.look(pl); err != nil {
			return nil, w.stuck(pl, after, err)
		}

		switch {
		case pl.info != nil && pl.info.isLink() && (!last || follow == followAlways || follow == followSlash && slash):
			if rest, err = w.follow(pl); slash {
				rest += "/" + after
			}
		case last:
			return w.arrive(pl), nil
		default:
			rest, err = after, w.enter(pl)
		}
		if err != nil {
			return nil, w.stuck(pl, after, err)
		}
	}
}

var (
	errHidden = errors.New("the path is not visible")
	errNoWay  = errors.New("a folder above the granted path is missing, or is a link or a file")
)

// look fills in what is at a place, if the policy lets that be known.
func (w *walker) look(pl *place) (err error) {
	p := w.fs.policy
	if pl.virtual() {
		if !p.onTheWay(pl.path) {
			return errHidden
		}
		if _, ok := p.links[pl.path]; ok {
			pl.info = virtualInfo(pl.name, fs.ModeSymlink, 0)
			return nil
		}
	}
	pl.info, err = pl.dir.lstat(pl.name)
	switch {
	case pl.virtual() && (err != nil || !pl.info.IsDir()):
		return errNoWay
	case errors.Is(err, fs.ErrNotExist):
		return nil
	}
	return err
}

func (w *walker) enter(pl *place) error {
	if err := pl.exists(); err != nil {
		return err
	}
	if len(w.steps) >= maxDepth {
		return syscall.ENAMETOOLONG
	}
	dir, err := pl.dir.enter(pl.name)
	if err == nil {
		w.steps = append(w.steps, step{dir, pl.path, pl.verdict})
	}
	return err
}

// follow returns the text of a link, and moves to where that text starts.
func (w *walker) follow(link *place) (string, error) {
	if w.links++; w.links > maxLinks {
		return "", syscall.ELOOP
	}
	if err := w.fs.interrupted(); err != nil {
		return "", err
	}
	target, err := w.fs.linkText(link)
	if err != nil {
		return "", err
	}
	w.viaLink = w.viaLink || !link.virtual()
	if cause := link.verdict.cause; !link.virtual() && (cause == readOnlyName || cause == readOnlyPath) {
		w.ceiling = &link.verdict
	}
	if target = fromHost(target); path.IsAbs(target) {
		w.backTo(1)
	}
	return target, nil
}

func (f *FS) linkText(link *place) (string, error) {
	if link.virtual() {
		return toHost(f.policy.links[link.path]), nil
	}
	return link.dir.readlink(link.name)
}

// arrive hands the innermost directory over to pl.
func (w *walker) arrive(pl *place) *place {
	w.steps = w.steps[:len(w.steps)-1]
	pl.verdict = w.capped(pl.verdict)
	return pl
}

func (w *walker) capped(v verdict) verdict {
	if w.ceiling != nil && v.context == writable {
		v.context, v.cause, v.detail = readable, w.ceiling.cause, w.ceiling.detail
	}
	return v
}

func (w *walker) arriveAtDirectory() (*place, error) {
	here := w.steps[len(w.steps)-1]
	info, err := here.dir.lstat(".")
	if err != nil {
		return nil, err
	}
	info.name = path.Base(here.path)
	return w.arrive(&place{dir: here.dir, name: ".", path: here.path, info: info, verdict: here.verdict, dots: true}), nil
}

func (w *walker) backTo(height int) {
	for _, s := range w.steps[height:] {
		_ = s.dir.close()
	}
	w.steps = w.steps[:height]
}

func (w *walker) stuck(pl *place, rest string, err error) error {
	w.stuckAt = pl.path
	if !climbs(rest) {
		w.stuckAt = path.Join(pl.path, rest)
	}
	return err
}

// failure words the error of a walk for the caller.
func (w *walker) failure(err error) error {
	hidden, noWay := errors.Is(err, errHidden), errors.Is(err, errNoWay)
	if !hidden && !noWay {
		return err
	}
	if w.viaLink {
		return w.fs.explainLink(w.request)
	}
	v := w.fs.policy.decide(w.stuckAt, false)
	if v.level() >= w.request.need {
		return w.request.denied(err.Error(), "create the folder, or grant the path that it resolves to")
	}
	return w.fs.explain(w.request, w.stuckAt, v)
}
