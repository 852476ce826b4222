// Package secretfile keeps the secrets that a user has bound to extensions.
package secretfile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/wasmhost/wasmhost/internal/files"
)

const (
	version  = 1
	fileName = "secrets.json"
	maxBytes = 16 << 20
)

// Secrets has values by extension id and then by name.
type Secrets map[string]map[string]string

type format struct {
	Version    int     `json:"version"`
	Extensions Secrets `json:"extensions"`
}

// Path returns the file of a home's secrets.
func Path(home string) string { return filepath.Join(home, fileName) }

// Read returns the secrets of a home, which need not exist.
func Read(home string) (Secrets, error) {
	path := Path(home)
	data, err := files.Read(path, maxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return Secrets{}, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the secrets in %s: %w", path, err)
	}
	stored := format{Extensions: Secrets{}}
	// The decoder's error is left out: it may quote a secret.
	malformed := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &stored) != nil
	switch {
	case stored.Version > version:
		return nil, fmt.Errorf("%s has version %d, and this program reads up to %d: upgrade wasmhost", path, stored.Version, version)
	case malformed || stored.Version < 1 || stored.Extensions == nil:
		return nil, fmt.Errorf("%s is damaged: restore it, or move it away and set the secrets again", path)
	}
	return stored.Extensions, nil
}

// Set binds a value to a name for one extension. An empty value unbinds it.
// It reports whether the name had a value before.
func Set(home, extension, name, value string) (had bool, err error) {
	err = update(home, func(secrets Secrets) {
		own := secrets[extension]
		if _, had = own[name]; own == nil {
			own = map[string]string{}
		}
		if own[name], secrets[extension] = value, own; value == "" {
			delete(own, name)
		}
		if len(own) == 0 {
			delete(secrets, extension)
		}
	})
	return had, err
}

// Purge removes all the secrets of one extension.
func Purge(home, extension string) error {
	if secrets, err := Read(home); err != nil || secrets[extension] == nil {
		return err
	}
	return update(home, func(secrets Secrets) { delete(secrets, extension) })
}

func update(home string, change func(Secrets)) error {
	unlock, err := files.Lock(context.Background(), Path(home)+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	secrets, err := Read(home)
	if err != nil {
		return err
	}
	change(secrets)
	data, err := json.MarshalIndent(format{version, secrets}, "", "\t")
	if err != nil {
		return err
	}
	return files.Replace(Path(home), append(data, '\n'))
}
