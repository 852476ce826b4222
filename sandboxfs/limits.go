package sandboxfs

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"syscall"
)

// Limits bound what one FS may use over its life. Zero means the default.
type Limits struct {
	// OpenFiles is how many files may be open at once: 256 by default. The
	// listing of an open directory counts as one more for each MiB that it holds.
	OpenFiles int
	// WrittenBytes counts bytes written, and growth by an offset past the end
	// or by Truncate: 1 GiB by default.
	WrittenBytes int64
	// CreatedFiles counts new files, directories and links: 10,000 by default.
	CreatedFiles int
}

func (l *Limits) complete() error {
	if l.OpenFiles < 0 || l.WrittenBytes < 0 || l.CreatedFiles < 0 {
		return fmt.Errorf("file limits %+v hold a negative number: use 0 for a default", *l)
	}
	l.OpenFiles = cmp.Or(l.OpenFiles, 256)
	l.WrittenBytes = cmp.Or(l.WrittenBytes, 1<<30)
	l.CreatedFiles = cmp.Or(l.CreatedFiles, 10_000)
	return nil
}

// LimitError says that an operation would have passed one of the [Limits].
// It wraps EMFILE for open files, and ENOSPC for the others.
type LimitError struct {
	Op, Path string
	Setting  string // limits.open_files, limits.written_bytes or limits.created_files
	Limit    int64
}

const (
	openFiles    = "limits.open_files"
	writtenBytes = "limits.written_bytes"
	createdFiles = "limits.created_files"
)

var units = map[string]string{openFiles: "open files", writtenBytes: "bytes written", createdFiles: "files created"}

func (e *LimitError) Error() string {
	return fmt.Sprintf("%s %q: over the limit of %d %s; raise %s", e.Op, e.Path, e.Limit, units[e.Setting], e.Setting)
}

// Unwrap returns the nearest system error.
func (e *LimitError) Unwrap() error {
	if e.Setting == openFiles {
		return syscall.EMFILE
	}
	return syscall.ENOSPC
}

// budget is a limit with its counter.
type budget struct {
	used    *atomic.Int64
	limit   int64
	setting string
}

func (f *FS) bytes() budget {
	return budget{&f.written, f.config.Limits.WrittenBytes, writtenBytes}
}

func (f *FS) creations() budget {
	return budget{&f.created, int64(f.config.Limits.CreatedFiles), createdFiles}
}

func (f *FS) descriptors() budget {
	return budget{&f.opened, int64(f.config.Limits.OpenFiles), openFiles}
}

// spend takes n, or nothing at all.
func (b budget) spend(r request, n int64) error {
	for {
		used := b.used.Load()
		if n > b.limit-used {
			return &LimitError{Op: r.op, Path: r.name, Setting: b.setting, Limit: b.limit}
		}
		if b.used.CompareAndSwap(used, used+n) {
			return nil
		}
	}
}

func (b budget) refund(n int64) { b.used.Add(-n) }

// afford lets an operation fail before it has changed anything.
func (b budget) afford(r request, n int64) error {
	err := b.spend(r, n)
	if err == nil {
		b.refund(n)
	}
	return err
}

// pay spends n on do, unless do fails.
func (b budget) pay(r request, n int64, do func() error) error {
	if err := b.spend(r, n); err != nil {
		return err
	}
	err := do()
	if err != nil {
		b.refund(n)
	}
	return err
}
