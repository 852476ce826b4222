package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode"

	"github.com/wasmhost/wasmhost/abi/guest"
)

const folder = "generated_images"

// slug makes a short file name of the start of a prompt.
func slug(prompt string) string {
	words := strings.FieldsFunc(strings.ToLower(fmt.Sprintf("%.40s", prompt)), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit)
	})
	return cmp.Or(strings.Join(words, "-"), "image")
}

// save writes a new file, under the first free number, and returns its absolute path.
func save(files guest.FS, name string, p picture) (string, error) {
	if err := files.MkdirAll(folder); err != nil {
		return "", err
	}
	dir, err := files.Canonicalize(folder)
	if err != nil {
		return "", err
	}
	for number := 1; ; number++ {
		path := fmt.Sprintf("%s/%s-%d.%s", dir, name, number, p.format)
		// Claiming the name first makes it safe to remove what a failed write leaves.
		err := files.CreateFile(path, nil)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return "", err
		}
		if err := files.WriteFile(path, p.data); err != nil {
			return "", errors.Join(err, files.Remove(path))
		}
		return path, nil
	}
}
