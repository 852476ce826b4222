package wasi

import (
	"errors"
	"io"
	"io/fs"

	wazerosys "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"

	"github.com/wasmhost/wasmhost/sandboxfs"
)

// listingBatch bounds the entries that one system call is asked for.
const listingBatch = 4096

// position keeps vet from taking wazero's Seek for a mistyped io.Seeker.
type position = int64

// file is an open file or directory, as wazero wants it.
type file struct {
	state                          *State
	file                           *sandboxfs.File
	appending, nonblocking, closed bool
	// identity is a stat of which only the fields that never change are used.
	identity *sys.Stat_t
}

var _ wazerosys.PollableFile = (*file)(nil)

func (f *file) Stat() (sys.Stat_t, wazerosys.Errno) {
	stat, errno := f.state.stat(f.file.Stat())
	if errno == 0 && f.identity == nil {
		identity := stat
		f.identity = &identity
	}
	return stat, errno
}

func (f *file) identify() (sys.Stat_t, wazerosys.Errno) {
	if f.identity != nil {
		return *f.identity, 0
	}
	return f.Stat()
}

func (f *file) Dev() (uint64, wazerosys.Errno) {
	stat, errno := f.identify()
	return stat.Dev, errno
}

func (f *file) Ino() (sys.Inode, wazerosys.Errno) {
	stat, errno := f.identify()
	return stat.Ino, errno
}

func (f *file) IsDir() (bool, wazerosys.Errno) {
	stat, errno := f.identify()
	return stat.Mode.IsDir(), errno
}

func (f *file) IsAppend() bool { return f.appending }

func (f *file) SetAppend(enable bool) wazerosys.Errno {
	if enable == f.appending {
		return 0
	}
	if err := f.file.SetAppend(enable); err != nil {
		return f.state.errno(err)
	}
	f.appending = enable
	return 0
}

// A regular file is always ready, so the flag is only remembered.
func (f *file) IsNonblock() bool { return f.nonblocking }

func (f *file) SetNonblock(enable bool) wazerosys.Errno {
	f.nonblocking = enable
	return 0
}

func (f *file) Poll(wazerosys.Pflag, int32) (bool, wazerosys.Errno) { return true, 0 }

func (f *file) Read(p []byte) (int, wazerosys.Errno) {
	n, err := f.state.read(f.file, p)
	return n, f.state.errno(err)
}

func (f *file) Pread(p []byte, offset int64) (int, wazerosys.Errno) {
	n, err := f.state.read(readerFunc(func(p []byte) (int, error) { return f.file.ReadAt(p, offset) }), p)
	return n, f.state.errno(err)
}

func (f *file) Write(p []byte) (int, wazerosys.Errno) {
	n, err := f.state.write(f.file, p)
	return n, f.state.errno(err)
}

func (f *file) Pwrite(p []byte, offset int64) (int, wazerosys.Errno) {
	n, err := f.state.write(io.NewOffsetWriter(f.file, offset), p)
	return n, f.state.errno(err)
}

func (f *file) Seek(offset position, whence int) (int64, wazerosys.Errno) {
	if whence < io.SeekStart || whence > io.SeekEnd {
		return 0, wazerosys.EINVAL
	}
	at, err := f.file.Seek(offset, whence)
	return at, f.state.errno(err)
}

// Readdir returns fewer than n entries only at the end, which wazero relies on.
func (f *file) Readdir(n int) (entries []wazerosys.Dirent, errno wazerosys.Errno) {
	for len(entries) < n {
		batch, err := f.file.ReadDir(min(n-len(entries), listingBatch))
		for _, entry := range batch {
			dirent := wazerosys.Dirent{Name: entry.Name(), Type: entry.Type()}
			if numbered, ok := entry.(interface{ Ino() uint64 }); ok {
				dirent.Ino = numbered.Ino()
			}
			entries = append(entries, dirent)
		}
		if err != nil {
			return entries, f.state.errno(err)
		}
	}
	return entries, 0
}

func (f *file) Truncate(size int64) wazerosys.Errno { return f.state.errno(f.file.Truncate(size)) }
func (f *file) Sync() wazerosys.Errno               { return f.state.errno(f.file.Sync()) }
func (f *file) Datasync() wazerosys.Errno           { return f.Sync() }

func (f *file) Utimens(accessed, modified int64) wazerosys.Errno {
	return f.state.errno(f.file.Chtimes(fileTime(accessed), fileTime(modified)))
}

func (f *file) Close() wazerosys.Errno {
	if f.closed {
		return 0
	}
	f.closed = true
	f.state.open--
	if err := f.file.Close(); err != nil && !errors.Is(err, fs.ErrClosed) {
		f.state.disturbed = true // wazero keeps the descriptor
		return wazerosys.EIO
	}
	return 0
}

// rootDirectory is the preopened directory. wazero opens it once for the life
// of an instance, so it holds nothing of a call, unless the guest lists it:
// that instance is not used again.
type rootDirectory struct {
	wazerosys.UnimplementedFile
	fileSystem fileSystem
	listing    *file
}

func (r *rootDirectory) IsDir() (bool, wazerosys.Errno)      { return true, 0 }
func (r *rootDirectory) Stat() (sys.Stat_t, wazerosys.Errno) { return r.fileSystem.Stat(".") }

func (r *rootDirectory) Ino() (sys.Inode, wazerosys.Errno) {
	stat, errno := r.Stat()
	return stat.Ino, errno
}

func (r *rootDirectory) Utimens(accessed, modified int64) wazerosys.Errno {
	return r.fileSystem.Utimens(".", accessed, modified)
}

func (r *rootDirectory) Seek(offset position, whence int) (int64, wazerosys.Errno) {
	if r.listing == nil {
		return 0, 0
	}
	return r.listing.Seek(offset, whence)
}

func (r *rootDirectory) Readdir(n int) ([]wazerosys.Dirent, wazerosys.Errno) {
	if r.listing == nil {
		state := r.fileSystem.state
		// The call's file system closes it.
		opened, err := state.world.Files.OpenFile("/", sandboxfs.Directory, 0)
		if err != nil {
			return nil, state.errno(err)
		}
		r.listing = &file{state: state, file: opened}
	}
	return r.listing.Readdir(n)
}
