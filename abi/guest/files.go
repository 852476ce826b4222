package guest

import (
	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest/internal/hostcall"
)

// writeChunk keeps each message of a large write well below the host's limit.
const writeChunk = 1 << 20

// An FS is the files of one environment, under the same policy as package os.
// Unlike os it reaches every environment, and its errors say which rule
// refused a path and what would allow it.
type FS struct {
	environment string
}

// FS returns the files of the first environment, which package os also sees.
func (c *Call) FS() FS { return FS{} }

// In returns the files of the environment with that id.
func (FS) In(environment string) FS { return FS{environment} }

func (f FS) here(request abi.FileRequest) *abi.FileRequest {
	request.Environment = f.environment
	return &request
}

func (f FS) change(function hostcall.Function, request abi.FileRequest) error {
	return hostcall.Tell(function, f.here(request))
}

// Canonicalize returns the absolute path of a file, with links resolved.
func (f FS) Canonicalize(path string) (string, error) {
	reply, err := hostcall.Ask[abi.FilePath](hostcall.FSCanonicalize, f.here(abi.FileRequest{Path: path}))
	return reply.Path, err
}

// ReadFile returns a whole file.
func (f FS) ReadFile(path string) ([]byte, error) {
	var whole []byte
	for {
		data, eof, err := f.ReadRange(path, int64(len(whole)), 0)
		if err != nil {
			return nil, err
		}
		if whole == nil {
			whole = data
		} else {
			whole = append(whole, data...)
		}
		if eof {
			return whole, nil
		}
	}
}

// ReadRange returns up to length bytes from offset, and whether they reach the
// end of the file. A length of zero means as many as fit in one message.
func (f FS) ReadRange(path string, offset, length int64) (data []byte, eof bool, err error) {
	reply, err := hostcall.Ask[abi.FileData](hostcall.FSRead, f.here(abi.FileRequest{Path: path, Offset: offset, Length: length}))
	return reply.Data, reply.EOF, err
}

// WriteFile creates a file, or replaces its contents.
func (f FS) WriteFile(path string, data []byte) error {
	return f.write(path, data, abi.WriteReplace, 0)
}

// CreateFile creates a file, and fails with [io/fs.ErrExist] if there is one.
func (f FS) CreateFile(path string, data []byte) error { return f.write(path, data, abi.WriteNew, 0) }

// AppendFile adds to the end of a file, which it creates if need be.
func (f FS) AppendFile(path string, data []byte) error {
	return f.write(path, data, abi.WriteAppend, 0)
}

// WriteRange overwrites a file from offset on, and creates it if need be.
func (f FS) WriteRange(path string, offset int64, data []byte) error {
	return f.write(path, data, abi.WriteAt, offset)
}

func (f FS) write(path string, data []byte, mode abi.WriteMode, offset int64) error {
	for {
		n := min(len(data), writeChunk)
		err := f.change(hostcall.FSWrite, abi.FileRequest{Path: path, Data: data[:n], Mode: mode, Offset: offset})
		if data = data[n:]; err != nil || len(data) == 0 {
			return err
		}
		if mode != abi.WriteAppend {
			mode, offset = abi.WriteAt, offset+int64(n)
		}
	}
}

// Mkdir makes one directory.
func (f FS) Mkdir(path string) error { return f.change(hostcall.FSMkdir, abi.FileRequest{Path: path}) }

// MkdirAll makes a directory and its missing parents.
func (f FS) MkdirAll(path string) error {
	return f.change(hostcall.FSMkdir, abi.FileRequest{Path: path, Recursive: true})
}

// Stat describes a file, following links.
func (f FS) Stat(path string) (abi.FileInfo, error) {
	return hostcall.Ask[abi.FileInfo](hostcall.FSStat, f.here(abi.FileRequest{Path: path}))
}

// Lstat describes a file, or a link itself.
func (f FS) Lstat(path string) (abi.FileInfo, error) {
	return hostcall.Ask[abi.FileInfo](hostcall.FSStat, f.here(abi.FileRequest{Path: path, NoFollow: true}))
}

// ReadDir lists a directory, sorted by name. Denied names are left out.
func (f FS) ReadDir(path string) ([]abi.DirEntry, error) {
	var entries []abi.DirEntry
	for request := (abi.FileRequest{Path: path}); ; request.After = entries[len(entries)-1].Name {
		page, err := hostcall.Ask[abi.FileList](hostcall.FSList, f.here(request))
		if err != nil {
			return nil, err
		}
		if entries = append(entries, page.Entries...); !page.More {
			return entries, nil
		}
	}
}

// Remove removes a file, a link or an empty directory.
func (f FS) Remove(path string) error {
	return f.change(hostcall.FSRemove, abi.FileRequest{Path: path})
}

// RemoveAll removes a path and all beneath it.
func (f FS) RemoveAll(path string) error {
	return f.change(hostcall.FSRemove, abi.FileRequest{Path: path, Recursive: true})
}

// Copy copies a file, or a directory and all beneath it.
func (f FS) Copy(from, to string) error {
	return f.change(hostcall.FSCopy, abi.FileRequest{Path: from, To: to, Recursive: true})
}
