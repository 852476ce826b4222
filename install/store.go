package install

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/wasmhost/wasmhost/internal/files"
)

const (
	storeVersion = 1
	indexFile    = "index.json"
	maxIndex     = 256 << 20
)

var errNoHome = errors.New("there is no home folder to keep plugins in: set WASMHOST_HOME")

// A store is the folder plugins in a home: modules named by their digest, and one
// index. A change writes its modules and then replaces the index, so that
// readers need no lock.
type store struct {
	home string

	mu      sync.Mutex
	watched files.Watch
	current *state
}

type index struct {
	Version int                        `json:"version"`
	Plugins map[string]json.RawMessage `json:"plugins"`
	Removed []owner                    `json:"removed,omitempty"`
}

// A state is what the index says.
type state struct {
	plugins []*Plugin // by name
	// removed has the uninstalled plugins whose storage and secrets are kept.
	removed []owner
}

type blob struct {
	digest string
	code   []byte
}

func (s *state) position(name string) (int, bool) {
	return slices.BinarySearchFunc(s.plugins, name, func(p *Plugin, name string) int { return strings.Compare(p.Name, name) })
}

func (s *state) find(name string) *Plugin {
	if n, found := s.position(name); found {
		return s.plugins[n]
	}
	return nil
}

func (s *state) put(p *Plugin) {
	s.remove(p.Name)
	s.removed = slices.DeleteFunc(s.removed, func(o owner) bool { return o.ID == p.ID })
	n, _ := s.position(p.Name)
	s.plugins = slices.Insert(s.plugins, n, p)
}

func (s *state) remove(name string) {
	if n, found := s.position(name); found {
		if p := s.plugins[n]; p.Err == nil {
			s.removed = append(s.removed, ownerOf(p))
		}
		s.plugins = slices.Delete(s.plugins, n, n+1)
	}
}

func (st *store) path(name string) string { return filepath.Join(st.home, "plugins", name) }

func blobName(digest string) string {
	return filepath.Base(strings.Replace(digest, ":", "-", 1) + ".wasm")
}

// read returns the present state, which must not be changed.
func (st *store) read() (*state, error) {
	if st.home == "" {
		return &state{}, nil
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	if !st.watched.Changed(st.path(indexFile)) && st.current != nil {
		return st.current, nil
	}
	s, err := st.decode(st.current)
	st.current = s
	return s, err
}

// decode reads the index. It reuses the plugins of known that have not changed.
func (st *store) decode(known *state) (*state, error) {
	path := st.path(indexFile)
	data, err := files.Read(path, maxIndex)
	if errors.Is(err, fs.ErrNotExist) {
		return &state{}, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the plugins in %s: %w", path, err)
	}
	var stored index
	err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &stored)
	switch {
	case stored.Version > storeVersion:
		return nil, fmt.Errorf("%s has version %d, and this program reads up to %d: upgrade wasmhost", path, stored.Version, storeVersion)
	case err != nil || stored.Version < 1:
		return nil, fmt.Errorf("%s is damaged: restore it, or move it away and install the plugins again", path)
	}
	s := &state{removed: stored.Removed}
	for _, name := range slices.Sorted(maps.Keys(stored.Plugins)) {
		var p *Plugin
		if known != nil {
			p = known.find(name)
		}
		if p == nil || !bytes.Equal(p.stored, stored.Plugins[name]) {
			p = decodePlugin(name, stored.Plugins[name])
		}
		s.plugins = append(s.plugins, p)
	}
	return s, nil
}

// update changes the state, and stores the modules that the new one needs.
func (st *store) update(ctx context.Context, modules []blob, change func(*state) error) error {
	if st.home == "" {
		return errNoHome
	}
	unlock, err := files.Lock(ctx, st.path("lock"))
	if err != nil {
		return st.unwritable(err)
	}
	defer unlock()
	s, err := st.decode(nil)
	if err != nil {
		return err
	}
	kept := slices.Clone(s.plugins)
	if err := change(s); err != nil {
		return err
	}
	if err = st.write(s, modules); err == nil {
		kept = s.plugins
	}
	st.sweep(kept)
	return st.unwritable(err)
}

func (st *store) unwritable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write to %s, so the plugins are as they were: %w", st.path(""), err)
}

func (st *store) write(s *state, modules []blob) error {
	stored := index{Version: storeVersion, Plugins: map[string]json.RawMessage{}, Removed: s.removed}
	for _, p := range s.plugins {
		stored.Plugins[p.Name] = p.stored
	}
	data, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	if len(data) > maxIndex {
		return errors.New("their manifests are too large together: uninstall some")
	}
	for _, module := range modules {
		if st.intact(module.digest) {
			continue
		}
		if err := files.Replace(st.path(blobName(module.digest)), module.code); err != nil {
			return err
		}
		st.syncFolder() // after a power cut, the index must not name a module that is lost
	}
	if err := files.Replace(st.path(indexFile), data); err != nil {
		return err
	}
	st.syncFolder()
	return nil
}

// syncFolder does what it can: Windows cannot sync a folder.
func (st *store) syncFolder() {
	if folder, err := os.Open(st.path("")); err == nil {
		_ = folder.Sync()
		folder.Close()
	}
}

// sweep deletes the modules that no plugin has, and what killed writers left.
func (st *store) sweep(plugins []*Plugin) {
	used := map[string]bool{}
	for _, p := range plugins {
		if p.Err != nil {
			return // nobody knows which are its modules
		}
		for ; p != nil; p = p.Previous {
			used[blobName(p.Module.Digest)] = true
		}
	}
	entries, _ := os.ReadDir(st.path(""))
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, "."+indexFile) || strings.HasPrefix(strings.TrimPrefix(name, "."), "sha256-") && !used[name] {
			_ = os.Remove(st.path(name))
		}
	}
}

// has reports whether just that plugin is installed, and its module is whole.
func (st *store) has(p *Plugin) bool {
	s, err := st.read()
	return err == nil && p.same(s.find(p.Name)) && st.intact(p.Module.Digest)
}

func (st *store) intact(digest string) bool {
	file, err := os.Open(st.path(blobName(digest)))
	if err != nil {
		return false
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return err == nil && fmt.Sprintf("sha256:%x", sum.Sum(nil)) == digest
}

func (st *store) readBlob(digest string, limit int64) ([]byte, error) {
	path := st.path(blobName(digest))
	code, err := files.Read(path, limit)
	if err != nil {
		return nil, err
	}
	if fmt.Sprintf("sha256:%x", sha256.Sum256(code)) != digest {
		return nil, fmt.Errorf("%s does not have the digest that was accepted", path)
	}
	return code, nil
}
