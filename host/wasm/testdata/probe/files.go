package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/wasmhost/wasmhost/abi/guest"
)

type door = func(*guest.Call, request) (string, error)

// repeatable lets an op end in _often, to do it fast enough to meet a race. It gives each different answer.
func repeatable(once door) door {
	return func(call *guest.Call, r request) (string, error) {
		var often bool
		if r.Op, often = strings.CutSuffix(r.Op, "_often"); !often {
			return once(call, r)
		}
		var answers []string
		for range 100 {
			if answer, err := once(call, r); err == nil && !slices.Contains(answers, answer) {
				answers = append(answers, answer)
			}
		}
		if answers == nil {
			return "", errors.New("it never succeeded")
		}
		return strings.Join(answers, "\n"), nil
	}
}

func throughWASI(_ *guest.Call, r request) (string, error) {
	switch r.Op {
	case "read":
		data, err := os.ReadFile(r.Path)
		return string(data), err
	case "write":
		return "", os.WriteFile(r.Path, []byte(r.Text), 0o644)
	case "mkdir":
		return "", os.MkdirAll(r.Path, 0o755)
	case "remove":
		return "", os.Remove(r.Path)
	case "stat":
		info, err := os.Stat(r.Path)
		if err != nil {
			return "", err
		}
		return strconv.FormatInt(info.Size(), 10), nil
	case "list":
		entries, err := os.ReadDir(r.Path)
		var names []string
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return strings.Join(names, " "), err
	case "rename":
		return "", os.Rename(r.Path, r.Text)
	case "link":
		return "", os.Link(r.Path, r.Text)
	case "symlink":
		return "", os.Symlink(r.Text, r.Path)
	case "touch":
		return "", os.Chtimes(r.Path, time.Unix(1, 0), time.Unix(1, 0))
	case "truncate_read_only", "create_read_only":
		flag := map[string]int{"truncate_read_only": os.O_TRUNC, "create_read_only": os.O_CREATE}[r.Op]
		_, err := os.OpenFile(r.Path, os.O_RDONLY|flag, 0o644)
		return "", err
	case "write_far":
		file, err := os.Create(r.Path)
		if err == nil {
			_, err = file.WriteAt([]byte("x"), 1<<40)
		}
		return "", err
	case "open_many", "create_many":
		for i := range r.Count {
			var err error
			if r.Op == "open_many" {
				_, err = syscall.Open(r.Path, os.O_RDONLY, 0)
			} else {
				err = os.WriteFile(r.Path+strconv.Itoa(i), nil, 0o644)
			}
			if err != nil {
				return "", fmt.Errorf("number %d: %w", i+1, err)
			}
		}
		return "", nil
	}
	return "", errors.New("unknown op")
}

func throughHost(call *guest.Call, r request) (string, error) {
	files := call.FS().In(r.In)
	switch r.Op {
	case "read":
		data, err := files.ReadFile(r.Path)
		return string(data), err
	case "size":
		data, err := files.ReadFile(r.Path)
		return strconv.Itoa(len(data)), err
	case "range":
		data, eof, err := files.ReadRange(r.Path, int64(r.Count), 3)
		return fmt.Sprintf("%s %v", data, eof), err
	case "write":
		return "", files.WriteFile(r.Path, []byte(strings.Repeat(r.Text, max(r.Count, 1))))
	case "create":
		err := files.CreateFile(r.Path, []byte(r.Text))
		if errors.Is(err, os.ErrExist) {
			return "exists", nil
		}
		return "", err
	case "append":
		return "", files.AppendFile(r.Path, []byte(r.Text))
	case "patch":
		return "", files.WriteRange(r.Path, int64(r.Count), []byte(r.Text))
	case "mkdir":
		return "", files.MkdirAll(r.Path)
	case "remove":
		return "", files.Remove(r.Path)
	case "remove_all":
		return "", files.RemoveAll(r.Path)
	case "copy":
		return "", files.Copy(r.Path, r.Text)
	case "count":
		entries, err := files.ReadDir(r.Path)
		return strconv.Itoa(len(entries)), err
	case "canonicalize":
		return files.Canonicalize(r.Path)
	case "stat":
		info, err := files.Stat(r.Path)
		return strconv.FormatInt(info.Size, 10), err
	case "list":
		entries, err := files.ReadDir(r.Path)
		var names []string
		for _, entry := range entries {
			names = append(names, entry.Name)
		}
		return strings.Join(names, " "), err
	}
	return "", errors.New("unknown op")
}
