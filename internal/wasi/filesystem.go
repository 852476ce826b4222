package wasi

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	wazerosys "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"

	"github.com/wasmhost/wasmhost/sandboxfs"
)

// fileSystem is the sandboxed file system of the call under way, as wazero
// wants it. It decides nothing itself.
type fileSystem struct {
	wazerosys.UnimplementedFS
	state *State
}

// absolute turns wazero's name for a file, which is relative to the root, into
// the guest's.
func absolute(name string) string {
	if name == "." {
		return "/"
	}
	return HostPath("/" + strings.TrimPrefix(name, "/"))
}

func (f fileSystem) OpenFile(name string, flag wazerosys.Oflag, _ fs.FileMode) (wazerosys.File, wazerosys.Errno) {
	// Every path starts from the preopened directory, so wazero opens that first.
	if !f.state.rootOpened {
		f.state.rootOpened = true
		return &rootDirectory{fileSystem: f}, 0
	}
	// WASI has no modes, and wazero's 0600 would surprise: let the umask decide.
	opened, err := f.state.world.Files.OpenFile(absolute(name), osFlags(flag), 0o666)
	if err != nil {
		return nil, f.state.errno(err)
	}
	// wazero takes the lowest free descriptor.
	f.state.highest = max(f.state.highest, firstFile+f.state.open)
	f.state.open++
	return &file{
		state: f.state, file: opened,
		appending: flag&wazerosys.O_APPEND != 0, nonblocking: flag&wazerosys.O_NONBLOCK != 0,
	}, 0
}

func osFlags(flag wazerosys.Oflag) int {
	flags := os.O_RDONLY
	if flag&wazerosys.O_RDWR != 0 {
		flags = os.O_RDWR
	} else if flag&wazerosys.O_WRONLY != 0 {
		flags = os.O_WRONLY
	}
	for _, pair := range [...]struct {
		from wazerosys.Oflag
		to   int
	}{
		{wazerosys.O_APPEND, os.O_APPEND},
		{wazerosys.O_CREAT, os.O_CREATE},
		{wazerosys.O_EXCL, os.O_EXCL},
		{wazerosys.O_TRUNC, os.O_TRUNC},
		{wazerosys.O_SYNC | wazerosys.O_DSYNC, os.O_SYNC},
		{wazerosys.O_NOFOLLOW, sandboxfs.NoFollow},
		{wazerosys.O_DIRECTORY, sandboxfs.Directory},
	} {
		if flag&pair.from != 0 {
			flags |= pair.to
		}
	}
	return flags
}

func (f fileSystem) Lstat(name string) (sys.Stat_t, wazerosys.Errno) {
	return f.state.stat(f.state.world.Files.Lstat(absolute(name)))
}

func (f fileSystem) Stat(name string) (sys.Stat_t, wazerosys.Errno) {
	// WASI has no chdir: a guest stats the directory, and then remembers it.
	// Answering that here saves a call that uses no files from resolving its policy.
	if cwd := f.state.world.Cwd; cwd != "" {
		if f.state.world.Cwd = ""; cwd == "/"+name {
			return sys.Stat_t{Mode: fs.ModeDir, Nlink: 1}, 0
		}
	}
	return f.state.stat(f.state.world.Files.Stat(absolute(name)))
}

func (f fileSystem) Mkdir(name string, _ fs.FileMode) wazerosys.Errno {
	return f.state.errno(f.state.world.Files.Mkdir(absolute(name), 0o777))
}

func (f fileSystem) Rename(from, to string) wazerosys.Errno {
	return f.state.errno(f.state.world.Files.Rename(absolute(from), absolute(to)))
}

func (f fileSystem) Rmdir(name string) wazerosys.Errno {
	return f.state.errno(f.state.world.Files.RemoveDir(absolute(name)))
}

func (f fileSystem) Unlink(name string) wazerosys.Errno {
	return f.state.errno(f.state.world.Files.Unlink(absolute(name)))
}

func (f fileSystem) Link(from, to string) wazerosys.Errno {
	return f.state.errno(f.state.world.Files.Link(absolute(from), absolute(to)))
}

func (f fileSystem) Symlink(target, name string) wazerosys.Errno {
	// wazero's target is a view of the guest's memory, and an error may outlive that.
	return f.state.errno(f.state.world.Files.Symlink(strings.Clone(target), absolute(name)))
}

func (f fileSystem) Readlink(name string) (string, wazerosys.Errno) {
	target, err := f.state.world.Files.Readlink(absolute(name))
	return target, f.state.errno(err)
}

func (f fileSystem) Utimens(name string, accessed, modified int64) wazerosys.Errno {
	return f.state.errno(f.state.world.Files.Chtimes(absolute(name), fileTime(accessed), fileTime(modified)))
}

func fileTime(nanoseconds int64) time.Time {
	if nanoseconds == wazerosys.UTIME_OMIT {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds)
}

func (s *State) stat(info fs.FileInfo, err error) (sys.Stat_t, wazerosys.Errno) {
	if err != nil {
		return sys.Stat_t{}, s.errno(err)
	}
	return sys.NewStat_t(info), 0
}

func (s *State) errno(err error) wazerosys.Errno {
	if err == nil || errors.Is(err, io.EOF) {
		return 0
	}
	if _, denied := errors.AsType[*sandboxfs.DeniedError](err); denied {
		s.world.Refused(err)
		return wazerosys.EACCES
	}
	if _, limited := errors.AsType[*sandboxfs.LimitError](err); limited {
		s.world.Refused(err)
		return wazerosys.EIO // wazero has neither EMFILE nor ENOSPC
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return wazerosys.UnwrapOSError(errno)
	}
	return wazerosys.UnwrapOSError(err)
}
