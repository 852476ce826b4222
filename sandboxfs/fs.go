// Package sandboxfs is a view of the host's files that enforces a sandbox [Context].
//
// Every operation resolves its path through directory handles, decides on the
// resolved path, and acts through the handle that it checked. So neither ".."
// nor a symbolic link, even one that appears meanwhile, leads past the rules,
// and a refusal says nothing of what exists beyond them. Only regular files and
// directories can be opened.
//
// Rules are about paths. They do not stop a hard link or a mount that already
// gives a protected file a second, permitted name. On Windows paths are checked
// and then opened by name, so another process can race the check.
package sandboxfs

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
)

// Config describes an [FS]. Its slices and its Guest must not change while the FS is in use.
type Config struct {
	// Dir is the workspace, where relative names start. It is absolute, and may
	// be reached through symbolic links. Empty means that there is none.
	Dir     string
	Context Context
	// Guest narrows the context. With none, the context alone decides.
	Guest *Guest
	// Root makes Dir appear as "/": absolute names are taken below it. Granted
	// paths outside Dir stay reachable under their host path.
	Root   bool
	Limits Limits
	// Observe, if set, is told the outcome of each operation on a path, and of
	// each write that a limit stops. It may be called concurrently.
	Observe func(Event)
}

// Guest is what one guest was granted. On Linux no grant covers /proc.
type Guest struct {
	// Grants are Read or Write, and add up. A path is "." for the workspace,
	// relative to it, or absolute. Links in a relative path are not followed.
	// The guest gets what both the context and a grant allow.
	Grants []Entry
	// Joined are absolute paths that the user added to the context for this
	// guest, which still needs a grant for them. They never lower what the
	// context gives, and its deny and read-only rules still win.
	Joined []Entry
	// ReadOnly makes write grants count as read: the tool declared itself read-only.
	ReadOnly bool
	// Hint words how to give a missing grant, such as "read:/etc/hosts". The
	// guest may have chosen that path. By default it is "--allow " and the
	// grant, quoted if a shell would need that.
	Hint func(grant string) string
}

func (g *Guest) validate() error {
	for _, entries := range [][]Entry{g.Grants, g.Joined} {
		for _, e := range entries {
			if e.Access != Read && e.Access != Write {
				return fmt.Errorf("grant on %q has access %q: use read or write", e.Path, e.Access)
			}
			if e.Path == "" || strings.ContainsRune(e.Path, 0) {
				return fmt.Errorf(`%s grant has the invalid path %q: use "." for the workspace`, e.Access, e.Path)
			}
		}
	}
	for _, e := range g.Joined {
		if err := checkAbsolute("joined path", e.Path); err != nil {
			return err
		}
	}
	return nil
}

// Event is the outcome of an operation. One on two paths gives an Event for each.
type Event struct {
	Op     string
	Path   string // as the caller spelled it
	Access Access // what the operation needed
	Err    error  // nil, a *DeniedError, a *LimitError, or the system's failure
	// Resolved is the absolute path with no link in it, if the operation learned that.
	Resolved string
}

// FS is a file system that enforces a [Config]. It is safe for concurrent use.
//
// Its errors are a [*DeniedError], a [*LimitError], or an [*fs.PathError] that
// wraps a syscall.Errno, [fs.ErrClosed] or the error of the context.Context.
type FS struct {
	ctx    context.Context
	config Config

	// busy is held for writing by what moves a tree or places a link, so that
	// no other operation of this FS changes what it has just checked.
	busy    sync.RWMutex
	closed  atomic.Bool
	compile sync.Once
	policy  *policy

	written atomic.Int64
	created atomic.Int64
	opened  atomic.Int64

	filesMu sync.Mutex
	files   map[*File]struct{}

	walkOnly bool // for tests: behave as where the kernel offers no shortcut
}

// New checks c and returns its file system. It touches no file: links in the
// paths of c are resolved once, by the first operation. Long operations end with ctx.
func New(ctx context.Context, c Config) (*FS, error) {
	if c.Dir != "" {
		if err := checkAbsolute("workspace", c.Dir); err != nil {
			return nil, err
		}
	}
	if err := c.Context.Validate(); err != nil {
		return nil, err
	}
	if c.Guest != nil {
		if err := c.Guest.validate(); err != nil {
			return nil, err
		}
	}
	if err := c.Limits.complete(); err != nil {
		return nil, err
	}
	return &FS{ctx: ctx, config: c}, nil
}

// Close stops the operations under way and closes every File that is still open.
func (f *FS) Close() error {
	f.closed.Store(true)
	f.busy.Lock()
	f.filesMu.Lock()
	files := f.files
	f.files = nil
	f.filesMu.Unlock()
	f.busy.Unlock()

	var first error
	for file := range files {
		if err := file.release(); first == nil && err != fs.ErrClosed { //nolint:errorlint // release returns it bare
			first = file.request.wrap(err)
		}
	}
	return first
}

// request is one end of an operation, as the caller asked for it.
type request struct {
	op   string
	name string
	need level
}

// wrap names the request in a bare error, and leaves one that names its own.
func (r request) wrap(err error) error {
	switch err.(type) { //nolint:errorlint // only the outermost error matters
	case nil, *DeniedError, *LimitError, *fs.PathError:
		return err
	}
	return &fs.PathError{Op: r.op, Path: r.name, Err: err}
}

// at runs an operation on the place that r names, once the policy allows it.
func (f *FS) at(r request, follow following, do func(*place) error) error {
	var resolved string
	err := r.wrap(f.locked(f.busy.RLocker(), func() error {
		return f.atName(r, follow, func(pl *place) error { resolved = pl.path; return do(pl) })
	}))
	f.observe(r, resolved, err)
	return err
}

func (f *FS) run(lock sync.Locker, r request, do func() error) error {
	err := r.wrap(f.locked(lock, do))
	f.observe(r, "", err)
	return err
}

func (f *FS) locked(lock sync.Locker, do func() error) error {
	lock.Lock()
	defer lock.Unlock()
	if f.closed.Load() {
		return fs.ErrClosed
	}
	f.compile.Do(func() { f.policy = compile(&f.config) })
	return do()
}

func (f *FS) observe(r request, resolved string, err error) {
	if f.config.Observe != nil {
		f.config.Observe(Event{Op: r.op, Path: r.name, Access: r.need.access(), Err: err, Resolved: resolved})
	}
}

// interrupted tells a long operation to end.
func (f *FS) interrupted() error {
	if f.closed.Load() {
		return fs.ErrClosed
	}
	return f.ctx.Err()
}
