package main

import (
	"bytes"
	"fmt"
	"path"
	"strings"
	"unicode"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest"
)

const maxPath = 256

var notes = guest.Store{Scope: abi.ScopeStorage}

// keyOf gives one key to all spellings of a path.
func keyOf(name string) (string, error) {
	key := strings.TrimPrefix(path.Clean("/"+strings.TrimSpace(name)), "/")
	if key == "" || len(key) > maxPath || strings.ContainsFunc(key, unicode.IsControl) {
		return "", fmt.Errorf("%.80q is not the path of a note: give one line of up to %d bytes, such as project/plan.md", name, maxPath)
	}
	return key, nil
}

type change struct {
	Path string `json:"path" jsonschema:"such as project/plan.md"`
	Text string `json:"text"`
}

type changed struct {
	Path  string `json:"path"`
	Bytes int    `json:"bytes" jsonschema:"the size of the note now"`
}

func write(_ *guest.Call, in change) (changed, error) {
	key, err := keyOf(in.Path)
	switch {
	case err != nil:
	case in.Text == "":
		err = notes.Delete(key)
	default:
		err = notes.Set(key, []byte(in.Text))
	}
	return changed{key, len(in.Text)}, err
}

func appendTo(_ *guest.Call, in change) (result changed, err error) {
	if result.Path, err = keyOf(in.Path); err != nil {
		return result, err
	}
	err = notes.Update(result.Path, func(text []byte) ([]byte, error) {
		if len(text) > 0 && in.Text != "" && !bytes.HasSuffix(text, []byte("\n")) {
			text = append(text, '\n')
		}
		text = append(text, in.Text...)
		result.Bytes = len(text)
		return text, nil
	})
	return result, err
}
