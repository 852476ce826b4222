package wasm

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"slices"
	"sort"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/wasi"
	"github.com/wasmhost/wasmhost/registry"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

// fileSystem returns the files of an environment, or of the first for an empty
// id. WASI and the host functions both get theirs here, and so share one policy
// and one count against the limits.
func (v *invocation) fileSystem(ctx context.Context, id string) (*sandboxfs.FS, error) {
	x := v.extension
	config := sandboxfs.Config{Guest: &sandboxfs.Guest{}, Limits: x.limits.files(), Root: x.module.description.Kind == Command}
	if v.call != nil {
		environments := v.call.Environments
		i := slices.IndexFunc(environments, func(e registry.Environment) bool { return id == "" || e.ID == id })
		if i >= 0 {
			id, config.Dir, config.Context = environments[i].ID, environments[i].Dir, environments[i].Context
		} else if id != "" {
			return nil, failure(abi.CodeNotFound, "the call has no environment %.80q", id)
		}
		*config.Guest = sandboxfs.Guest{Grants: x.access.files, Joined: x.access.joined, ReadOnly: v.readOnly, Hint: x.hint}
	}
	if files := v.files[id]; files != nil {
		return files, nil
	}
	if cache := x.module.engine.cacheDir; cache != "" && !slices.Contains(config.Context.Forbidden, cache) {
		config.Context.Forbidden = append(slices.Clip(config.Context.Forbidden), cache)
	}
	if x.trace != nil || v.audit != nil {
		config.Observe = v.observeFile
	}
	files, err := sandboxfs.New(ctx, config)
	if err != nil {
		return nil, err
	}
	if v.files == nil {
		v.files = map[string]*sandboxfs.FS{}
	}
	v.files[id] = files
	return files, nil
}

// A fileRequest is a guest's request, with the files that it is about.
type fileRequest struct {
	*abi.FileRequest
	files *sandboxfs.FS
	// room is what the data in the reply may take.
	room int
}

func onFiles(function func(fileRequest) (abi.Message, error)) hostFunction {
	return duringCall(func(v *invocation, ctx context.Context, request *abi.FileRequest) (abi.Message, error) {
		const maxPath = 4096
		switch {
		case request.Path == "" || max(len(request.Path), len(request.To)) > maxPath:
			return nil, failure(abi.CodeInvalid, "a path must have 1 to %d bytes", maxPath)
		case request.Offset < 0 || request.Length < 0:
			return nil, failure(abi.CodeInvalid, "offset and length cannot be negative")
		}
		files, err := v.fileSystem(ctx, request.Environment)
		if err != nil {
			return nil, err
		}
		request.Path, request.To = wasi.HostPath(request.Path), wasi.HostPath(request.To)
		return function(fileRequest{request, files, v.extension.limits.room()})
	})
}

func canonicalize(r fileRequest) (abi.Message, error) {
	path, err := r.files.Canonicalize(r.Path)
	return &abi.FilePath{Path: wasi.GuestPath(path)}, err
}

func readRange(r fileRequest) (abi.Message, error) {
	file, err := r.files.OpenFile(r.Path, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	length := int64(r.room)
	if r.Length > 0 {
		length = min(length, r.Length)
	}
	// One byte more tells whether the end was reached.
	var data bytes.Buffer
	data.Grow(int(max(0, min(length, info.Size()-r.Offset))) + 1 + bytes.MinRead)
	n, err := data.ReadFrom(io.NewSectionReader(file, r.Offset, length+1))
	return &abi.FileData{Data: data.Bytes()[:min(n, length)], EOF: n <= length}, err
}

func writeRange(r fileRequest) (abi.Message, error) {
	flag := os.O_WRONLY | os.O_CREATE
	switch r.Mode {
	case abi.WriteReplace:
		return nil, r.files.WriteFile(r.Path, r.Data, 0o666)
	case abi.WriteNew:
		flag |= os.O_EXCL
	case abi.WriteAppend:
		flag |= os.O_APPEND
	case abi.WriteAt:
	default:
		return nil, failure(abi.CodeInvalid, "%.40q is not a write mode", r.Mode)
	}
	file, err := r.files.OpenFile(r.Path, flag, 0o666)
	if err != nil {
		return nil, err
	}
	if r.Mode == abi.WriteAt {
		_, err = file.WriteAt(r.Data, r.Offset)
	} else {
		_, err = file.Write(r.Data)
	}
	return nil, cmp.Or(err, file.Close())
}

func makeDirectory(r fileRequest) (abi.Message, error) {
	if r.Recursive {
		return nil, r.files.MkdirAll(r.Path, 0o777)
	}
	return nil, r.files.Mkdir(r.Path, 0o777)
}

func stat(r fileRequest) (abi.Message, error) {
	describe := r.files.Stat
	if r.NoFollow {
		describe = r.files.Lstat
	}
	info, err := describe(r.Path)
	if err != nil {
		return nil, err
	}
	return &abi.FileInfo{Type: fileType(info.Mode()), Size: info.Size(), ModifiedMS: info.ModTime().UnixMilli()}, nil
}

func list(r fileRequest) (abi.Message, error) {
	entries, err := r.files.ReadDir(r.Path)
	if err != nil {
		return nil, err
	}
	first := sort.Search(len(entries), func(i int) bool { return entries[i].Name() > r.After })
	entries, more := firstPage(entries[first:], r.room, func(e fs.DirEntry) int { return len(e.Name()) })
	reply := &abi.FileList{Entries: make([]abi.DirEntry, len(entries)), More: more}
	for i, entry := range entries {
		reply.Entries[i] = abi.DirEntry{Name: entry.Name(), Type: fileType(entry.Type())}
	}
	return reply, nil
}

func remove(r fileRequest) (abi.Message, error) {
	if r.Recursive {
		return nil, r.files.RemoveAll(r.Path)
	}
	return nil, r.files.Remove(r.Path)
}

func copyTree(r fileRequest) (abi.Message, error) {
	return nil, r.files.Copy(r.Path, r.To, r.Recursive)
}

func fileType(mode fs.FileMode) abi.FileType {
	switch mode.Type() {
	case 0:
		return abi.FileRegular
	case fs.ModeDir:
		return abi.FileDirectory
	case fs.ModeSymlink:
		return abi.FileSymlink
	default:
		return abi.FileOther
	}
}
