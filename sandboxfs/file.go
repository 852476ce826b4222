package sandboxfs

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"sync"
	"syscall"
	"time"
)

// File is an open file or directory of an [FS]. It is safe for concurrent use.
// One that was not opened for writing can change nothing.
type File struct {
	fs       *FS
	request  request
	path     string
	isDir    bool
	virtual  *fileInfo // set for a directory that is only the way down
	internal bool      // the operation that opened it reports its errors

	mu      sync.Mutex
	handle  handle
	flag    int
	closed  bool
	sought  bool // the offset may be past the end
	listed  bool
	entries []fs.DirEntry // listed, and not yet returned
	weight  int64         // the further open files that its listing counts as
}

// use runs do while the handle is certain to be open.
func (f *File) use(op string, do func(request) error) error {
	r := request{op, f.request.name, writable}
	f.mu.Lock()
	err := fs.ErrClosed
	if !f.closed {
		err = do(r)
	}
	f.mu.Unlock()
	switch err.(type) { //nolint:errorlint // made just above, so not wrapped
	case *LimitError, *DeniedError:
		if !f.internal {
			f.fs.observe(r, f.path, err)
		}
	}
	if err == io.EOF { //nolint:errorlint // io.Reader returns it bare
		return err
	}
	return r.wrap(err)
}

// Read implements [io.Reader].
func (f *File) Read(p []byte) (n int, err error) {
	err = f.use("read", func(request) error {
		if f.isDir {
			return syscall.EISDIR
		}
		if n, err = f.handle.read(p); err == nil && n == 0 && len(p) > 0 {
			return io.EOF
		}
		return err
	})
	return n, err
}

// ReadAt implements [io.ReaderAt].
func (f *File) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.use("read", func(request) error {
		if f.isDir {
			return syscall.EISDIR
		}
		for n < len(p) {
			more, err := f.handle.readAt(p[n:], offset+int64(n))
			if err != nil {
				return err
			}
			if more == 0 {
				return io.EOF
			}
			n += more
		}
		return nil
	})
	return n, err
}

// Write implements [io.Writer]. A write that would pass a limit writes nothing.
func (f *File) Write(p []byte) (n int, err error) {
	err = f.use("write", func(r request) error {
		offset := int64(0)
		if f.sought && f.flag&os.O_APPEND == 0 && !f.isDir {
			if offset, err = f.handle.seek(0, io.SeekCurrent); err != nil {
				return err
			}
		}
		n, err = f.write(r, p, offset, func(p []byte, _ int64) (int, error) { return f.handle.write(p) })
		if n > 0 {
			f.sought = false
		}
		return err
	})
	return n, err
}

// WriteAt implements [io.WriterAt]. In append mode the system decides where the bytes go.
func (f *File) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.use("write", func(r request) error {
		n, err = f.write(r, p, offset, f.handle.writeAt)
		return err
	})
	return n, err
}

func (f *File) write(r request, p []byte, offset int64, put func([]byte, int64) (int, error)) (n int, err error) {
	gap, err := f.growth(offset)
	if err != nil || len(p) == 0 {
		return 0, err
	}
	cost := min(gap, math.MaxInt64-int64(len(p))) + int64(len(p))
	if err := f.fs.bytes().spend(r, cost); err != nil {
		return 0, err
	}
	for n < len(p) && err == nil {
		var more int
		if more, err = put(p[n:], offset+int64(n)); more == 0 && err == nil {
			err = io.ErrShortWrite
		}
		n += more
	}
	if n == 0 {
		f.fs.bytes().refund(cost)
	}
	return n, err
}

// growth checks that the file may be changed, and returns how far offset is past its end.
func (f *File) growth(offset int64) (int64, error) {
	switch {
	case f.flag&writeModes == 0:
		return 0, syscall.EBADF
	case offset < 0:
		return 0, syscall.EINVAL
	case offset == 0:
		return 0, nil
	}
	info, err := f.handle.stat()
	if err != nil {
		return 0, err
	}
	return max(0, offset-info.size), nil
}

// Truncate sets the size of the file. Growth counts as bytes written.
func (f *File) Truncate(size int64) error {
	return f.use("truncate", func(r request) error {
		gap, err := f.growth(size)
		if err != nil {
			return err
		}
		return f.fs.bytes().pay(r, gap, func() error { return f.handle.truncate(size) })
	})
}

// Seek implements [io.Seeker]. A directory can only be rewound, by Seek(0, io.SeekStart).
func (f *File) Seek(offset int64, whence int) (position int64, err error) {
	err = f.use("seek", func(request) error {
		switch {
		case whence < io.SeekStart || whence > io.SeekEnd:
			return syscall.EINVAL
		case !f.isDir:
			f.sought = true
			position, err = f.handle.seek(offset, whence)
			return err
		case offset != 0 || whence != io.SeekStart:
			return syscall.EISDIR
		}
		f.listed, f.entries = false, nil
		return nil
	})
	return position, err
}

// Sync flushes the file to its storage.
func (f *File) Sync() error {
	return f.use("sync", func(request) error {
		if f.virtual != nil {
			return nil
		}
		return f.handle.sync()
	})
}

// Stat describes the file, as [FS.Stat] does.
func (f *File) Stat() (fs.FileInfo, error) {
	info := f.virtual
	err := f.use("stat", func(request) (err error) {
		if info == nil {
			if info, err = f.handle.stat(); err == nil {
				info.name = lastName(f.request.name)
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return info, nil
}

// Chtimes sets the times of a file that is open for writing. A zero time is left as it is.
func (f *File) Chtimes(atime, mtime time.Time) error {
	return f.use("chtimes", func(r request) error {
		if f.flag&writeModes == 0 {
			return r.denied("the file is not open for writing", "open it for writing, or set its times by name")
		}
		return f.handle.chtimes(atime, mtime)
	})
}

// SetAppend turns append mode on or off. It does not make a file writable.
func (f *File) SetAppend(on bool) error {
	return f.use("set append", func(request) error {
		if f.flag&writeModes == 0 {
			return nil
		}
		if err := f.handle.setAppend(on); err != nil {
			return err
		}
		if f.flag &^= os.O_APPEND; on {
			f.flag |= os.O_APPEND
		}
		return nil
	})
}

// Close closes the file.
func (f *File) Close() error {
	err := f.release()
	if !errors.Is(err, fs.ErrClosed) {
		f.fs.filesMu.Lock()
		delete(f.fs.files, f)
		f.fs.filesMu.Unlock()
	}
	return request{op: "close", name: f.request.name}.wrap(err)
}

func (f *File) release() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return fs.ErrClosed
	}
	f.closed, f.entries = true, nil
	f.fs.descriptors().refund(1 + f.weight)
	return f.handle.close()
}
