package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wasmhost/wasmhost/abi/guest"
)

// A workspace is the absolute path of the working directory.
type workspace string

func workspaceOf(call *guest.Call) workspace {
	if len(call.Environments) == 0 {
		return "/"
	}
	return workspace(call.Environments[0].Cwd)
}

// name returns a clean path: relative if it is in the workspace, else absolute.
func (w workspace) name(file string) string {
	if !path.IsAbs(file) {
		file = path.Join(string(w), file)
	}
	if file = path.Clean(file); file == string(w) {
		return "."
	}
	return strings.TrimPrefix(file, prefixOf(string(w)))
}

// prefixOf returns what the paths in a folder begin with.
func prefixOf(folder string) string {
	if folder == "." {
		return ""
	}
	return strings.TrimSuffix(folder, "/") + "/"
}

// shown quotes a path that could otherwise pass for more than one line of output.
func shown(file string) string {
	if !utf8.ValidString(file) || strings.HasPrefix(file, `"`) || strings.ContainsFunc(file, unicode.IsControl) {
		return strconv.Quote(file)
	}
	return file
}

// unshown undoes shown.
func unshown(text string) string {
	if file, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		return file
	}
	return text
}

// cannot words a failure of package os in terms of the path that the caller gave.
func cannot(verb, file string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	} else if failure, ok := errors.AsType[*os.LinkError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("cannot %s %s: %w", verb, shown(file), err)
}
