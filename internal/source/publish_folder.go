package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/internal/textfile"
)

// publishToFolder writes the list last, so that it never names a missing file.
func (r signed) publishToFolder(ctx context.Context, dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	source := path.Join("modules", r.Name, r.Version, r.Name+".wasm")
	list, module := filepath.Join(dir, catalogFile), filepath.Join(dir, filepath.FromSlash(source))
	return module, locked(ctx, filepath.Join(dir, ".publish.lock"), func() error {
		text, err := readRegular(list, maxCatalog)
		if errors.Is(err, fs.ErrNotExist) {
			text, err = fmt.Appendf(nil, `{"format":%d,"name":%s,"plugins":[]}`, catalogVersion, jsonio.AppendString(nil, filepath.Base(dir))), nil
		}
		if err != nil {
			return err
		}
		if text, err = r.listIn(text, source); err != nil {
			return err
		}
		if err := r.writeModule(module); err != nil {
			return err
		}
		mode := fs.FileMode(0o644)
		if info, err := os.Stat(list); err == nil {
			mode = info.Mode().Perm()
		}
		return files.ReplaceWithMode(list, text, mode)
	})
}

// writeModule writes the signature first: a version is there once its module is.
func (r signed) writeModule(path string) error {
	if code, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		if signature, _ := os.ReadFile(path + signatureSuffix); err == nil && (!bytes.Equal(code, r.Code) || !bytes.Equal(signature, r.signature)) {
			return r.taken()
		}
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if r.signature == nil {
		os.Remove(path + signatureSuffix)
	} else if err := files.ReplaceWithMode(path+signatureSuffix, r.signature, 0o644); err != nil {
		return err
	}
	return files.ReplaceWithMode(path, r.Code, 0o644)
}

// listIn returns a marketplace.json with the release in it, and all else kept.
func (r signed) listIn(text []byte, source string) ([]byte, error) {
	text, err := textfile.Decode(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", catalogFile, err)
	}
	d, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	var whole, entry object
	at := slices.IndexFunc(d.Plugins, func(raw jsontext.Value) bool {
		return json.Unmarshal(raw, &entry) == nil && entry.text("name") == r.Name
	})
	if at < 0 {
		at, d.Plugins, entry = len(d.Plugins), append(d.Plugins, nil), nil
	}
	signer := ""
	if r.Key != nil {
		signer = r.Key.Public()
	}
	switch listed := entry.text("version"); {
	case listed == r.Version && (!strings.EqualFold(entry.text("digest"), r.digest) || entry.text("signer") != signer):
		return nil, r.taken()
	case r.olderThan(listed):
		return nil, fmt.Errorf("the marketplace lists %s %s, and %s is older: give this release a later version", r.Name, listed, r.Version)
	}
	entry.setText("name", r.Name)
	entry.setText("version", r.Version)
	if r.Description != "" {
		entry.setText("description", prose(r.Description))
	}
	entry.setText("source", source)
	entry.setText("digest", r.digest)
	entry.setText("signer", signer)
	if d.Plugins[at], err = json.Marshal(entry); err != nil {
		return nil, err
	}
	asWritten := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
	plugins, err := json.Marshal(d.Plugins, asWritten)
	if err := errors.Join(err, json.Unmarshal(text, &whole, asWritten)); err != nil {
		return nil, err
	}
	whole.set("plugins", plugins)
	text, err = json.Marshal(whole, asWritten, jsontext.WithIndent("  "))
	return append(text, '\n'), err
}
