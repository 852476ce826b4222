//go:build unix

package sandboxfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// world is a temporary tree with a workspace, ws, and other things beside it.
type world struct {
	testing.TB
	top, ws  string
	walkOnly bool
}

// newWorld plants "dir/", "link -> target" and "file", which holds its own name.
// In a target, $ stands for the top of the tree.
func newWorld(t testing.TB, things ...string) *world {
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w := &world{TB: t, top: top, ws: top + "/ws"}
	w.plant(append([]string{"ws/"}, things...)...)
	return w
}

// bothWays runs a test with the kernel's shortcut and without.
func bothWays(t *testing.T, things []string, test func(*world)) {
	for _, walkOnly := range []bool{false, true} {
		t.Run(fmt.Sprint("walkOnly=", walkOnly), func(t *testing.T) {
			w := newWorld(t, things...)
			w.walkOnly = walkOnly
			test(w)
		})
	}
}

func (w *world) at(name string) string { return w.top + "/" + name }

func (w *world) plant(things ...string) {
	w.Helper()
	for _, thing := range things {
		name, target, isLink := strings.Cut(thing, " -> ")
		w.ok(os.MkdirAll(filepath.Dir(w.at(name)), 0o755))
		if isLink {
			w.ok(os.Symlink(strings.Replace(target, "$", w.top, 1), w.at(name)))
		} else if !strings.HasSuffix(name, "/") {
			w.ok(os.WriteFile(w.at(name), []byte(name), 0o644))
		}
	}
}

// open gives the workspace-write preset, as changed by adjust.
func (w *world) open(adjust ...func(*Config)) *FS {
	w.Helper()
	context, err := WorkspaceWrite.Context(w.ws)
	w.ok(err)
	config := Config{Dir: w.ws, Context: context}
	for _, change := range adjust {
		change(&config)
	}
	f, err := New(w.Context(), config)
	w.ok(err)
	f.walkOnly = w.walkOnly
	w.Cleanup(func() { w.ok(f.Close()) })
	return f
}

func entries(e ...Entry) func(*Config) {
	return func(c *Config) { c.Context = c.Context.With(e...) }
}
func globs(g ...string) func(*Config) { return func(c *Config) { c.Context.DenyGlobs = g } }
func grants(e ...Entry) func(*Config) { return func(c *Config) { c.Guest = &Guest{Grants: e} } }
func limits(l Limits) func(*Config)   { return func(c *Config) { c.Limits = l } }
func asRoot(c *Config)                { c.Root = true }
func readOnlyPreset(c *Config)        { c.Context.Entries[0].Access = Read }

func joined(e ...Entry) func(*Config) {
	return func(c *Config) { c.Guest = &Guest{Grants: append([]Entry{{".", Write}}, e...), Joined: e} }
}

func (w *world) ok(errs ...error) {
	w.Helper()
	for i, err := range errs {
		if err != nil {
			w.Fatalf("step %d: %v", i+1, err)
		}
	}
}

func (w *world) fails(want error, errs ...error) {
	w.Helper()
	for i, err := range errs {
		if !errors.Is(err, want) {
			w.Errorf("step %d: got %v, want %v", i+1, err, want)
		}
	}
}

// denied expects refusals whose messages hold words.
func (w *world) denied(words string, errs ...error) {
	w.Helper()
	for i, err := range errs {
		var denial *DeniedError
		if !errors.As(err, &denial) || !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), words) {
			w.Errorf("step %d: got %v, want a denial with %q", i+1, err, words)
		}
	}
}

func (w *world) reads(f *FS, name, want string) {
	w.Helper()
	if got, err := f.ReadFile(name); err != nil || string(got) != want {
		w.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func (w *world) lists(f *FS, name string, want ...string) {
	w.Helper()
	list, err := f.ReadDir(name)
	var got []string
	for _, e := range list {
		got = append(got, e.Name())
	}
	if err != nil || !slices.Equal(got, want) {
		w.Errorf("%s lists %q (%v), want %q", name, got, err, want)
	}
}

// snapshot maps each path in the world to its kind and contents.
func (w *world) snapshot() map[string]string {
	state := map[string]string{}
	w.ok(filepath.WalkDir(w.top, func(path string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case e.IsDir():
			state[path] = "dir"
		case e.Type() == fs.ModeSymlink:
			var text string
			text, err = os.Readlink(path)
			state[path] = "link " + text
		default:
			var data []byte
			data, err = os.ReadFile(path)
			state[path] = "file " + string(data)
		}
		return err
	}))
	return state
}

// unchanged returns a check that the world is still as it is now.
func (w *world) unchanged() func() {
	before := fmt.Sprint(w.snapshot())
	return func() {
		w.Helper()
		if after := fmt.Sprint(w.snapshot()); after != before {
			w.Errorf("files changed from\n%s\nto\n%s", before, after)
		}
	}
}

func errOf[T any](_ T, err error) error { return err }
func read(f *FS, name string) error     { return errOf(f.ReadFile(name)) }
func write(f *FS, name string) error    { return f.WriteFile(name, []byte("new"), 0o644) }
func opening(f *FS, name string, flag int) error {
	file, err := f.OpenFile(name, flag, 0o644)
	if err != nil {
		return err
	}
	return file.Close()
}
