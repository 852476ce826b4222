//go:build unix

package sandboxfs

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

// modelAccess is the policy for a path that holds no link, written plainly.
func modelAccess(c Config, path string) level {
	var chain []string // path, and each directory above
	for p := path; p != "/"; p = filepath.Dir(p) {
		chain = append(chain, p)
	}
	access, granted, decided := none, none, false
	for i, p := range chain {
		has := func(a Access) bool { return slices.Contains(c.Context.Entries, Entry{p, a}) }
		if !decided {
			switch decided = true; {
			case has(Deny):
			case has(Write):
				access = writable
			case has(Read):
				access = readable
			default:
				decided = false
			}
		}
		if has(Write) && slices.ContainsFunc(chain[:i], func(p string) bool { return filepath.Base(p) == ".git" }) {
			access = min(access, readable)
		}
		for _, g := range c.Guest.Grants {
			if filepath.Join(c.Dir, g.Path) == p {
				granted = max(granted, levelOf(g.Access))
			}
		}
		for _, pattern := range c.Context.DenyGlobs {
			if rest, ok := strings.CutPrefix(p, c.Dir+"/"); ok && doublestar.MatchUnvalidated(pattern, rest) {
				return none
			}
		}
	}
	return min(access, granted)
}

type dice struct{ *rand.Rand }

func (d dice) pick(from ...string) string { return from[d.IntN(len(from))] }

func (d dice) path(extra ...string) string {
	names := make([]string, 1+d.IntN(3))
	for i := range names {
		names[i] = d.pick(append([]string{"a", "b", "é c", "a", "b", ".git", "f", "k.pem"}, extra...)...)
	}
	return strings.Join(names, "/")
}

func (d dice) name() string { return d.path("..", ".", "l", "m", "l", "../out", "../ws") }

// tree plants what it can: a later thing may clash with an earlier one.
func (d dice) tree(w *world) (dirs []string) {
	for range 30 {
		name := w.at(d.pick("ws/", "ws/", "out/") + d.path())
		if os.MkdirAll(filepath.Dir(name), 0o755) == nil {
			dirs = append(dirs, filepath.Dir(name))
			_ = os.WriteFile(name, []byte(name), 0o644)
		}
	}
	for range 10 {
		_ = os.Symlink(d.pick("", "", w.ws+"/")+d.name(), d.pick(append(dirs, w.ws, w.ws, w.ws)...)+"/"+d.pick("l", "m"))
	}
	return dirs
}

func (d dice) rules(dirs []string) []func(*Config) {
	rules := []func(*Config){
		globs(d.pick("**/*.pem", "a/*", "*/b", "b/**", "{a,b}/f")),
		grants(Entry{".", Access(d.pick("read", "write", "write"))}, Entry{d.path(), Write}, Entry{d.pick("a", "../out"), Write}),
	}
	for range 3 {
		rules = append(rules, entries(Entry{d.pick(dirs...), Access(d.pick("read", "write", "deny"))}))
	}
	return rules
}

func TestRandomOperationsAgreeWithAModel(t *testing.T) {
	reads, changes := 0, 0
	for seed := range uint64(40) {
		d, w := dice{rand.New(rand.NewPCG(seed, 1))}, newWorld(t)
		rules := d.rules(d.tree(w))
		fast := w.open(rules...)
		w.walkOnly = true
		slow := w.open(rules...)
		access := func(path string) level { return modelAccess(fast.config, path) }

		before := w.snapshot()
		for path, state := range before {
			if strings.HasPrefix(state, "file") {
				canRead, canWrite := read(slow, path) == nil, opening(fast, path, os.O_WRONLY) == nil
				if canRead != (access(path) >= readable) || canWrite != (access(path) == writable) {
					t.Fatalf("seed %d: %s: read %v, write %v, model %v", seed, path, canRead, canWrite, access(path).access())
				}
			}
		}
		for range 150 {
			name := d.name()
			got, err := fast.ReadFile(name)
			if walked, walkErr := slow.ReadFile(name); string(walked) != string(got) || fmt.Sprint(err) != fmt.Sprint(walkErr) {
				t.Fatalf("seed %d: %s: the shortcut gives %v, the walk %v", seed, name, err, walkErr)
			}
			want, systemErr := os.ReadFile(w.ws + "/" + name)
			var denial *DeniedError
			switch {
			case err == nil && (string(got) != string(want) || access(string(got)) == none):
				t.Fatalf("seed %d: %s gave %s", seed, name, got)
			case err == nil:
				reads++
			case !errors.As(err, &denial) && !errors.Is(err, errors.Unwrap(systemErr)):
				t.Fatalf("seed %d: %s: got %v, the system gives %v", seed, name, err, systemErr)
			}
		}
		for range 150 {
			f, a, b := []*FS{fast, slow}[d.IntN(2)], d.name(), d.name()
			op := d.IntN(7)
			err := []func() error{
				func() error { return write(f, a) },
				func() error { return f.MkdirAll(a, 0o755) },
				func() error { return f.RemoveAll(a) },
				func() error { return f.Rename(a, b) },
				func() error { return f.Link(a, b) },
				func() error { return f.Symlink(a, b) },
				func() error { return f.Copy(a, b, true) },
			}[op]()
			if err == nil {
				changes++
			}
		}
		after, all := w.snapshot(), maps.Clone(before)
		maps.Copy(all, after)
		for path := range all {
			if before[path] != after[path] && access(path) < writable {
				t.Fatalf("seed %d: %s went from %q to %q", seed, path, before[path], after[path])
			}
			if origin, ok := strings.CutPrefix(after[path], "file /"); ok && access(path) > none && access("/"+origin) == none {
				t.Fatalf("seed %d: /%s can now be read at %s", seed, origin, path)
			}
		}
	}
	if reads < 100 || changes < 300 {
		t.Errorf("only %d reads and %d changes succeeded, which shows too little", reads, changes)
	}
}

func TestSwappingADirectoryForALinkNeverLeadsOutside(t *testing.T) {
	bothWays(t, []string{"ws/real/f", "ws/link -> ../out", "ws/file", "ws/filelink -> ../out/f", "out/f", "out/victim"}, func(w *world) {
		f := w.open(limits(Limits{CreatedFiles: 1 << 30}))
		var stop atomic.Bool
		var swapper sync.WaitGroup
		swapper.Go(func() {
			for !stop.Load() {
				for _, name := range []string{"real", "link", "file", "filelink"} {
					_ = os.Rename(w.at("ws/"+name), w.at("ws/d"))
					_ = os.Rename(w.at("ws/d"), w.at("ws/"+name))
				}
			}
		})
		inside, refused := 0, 0
		for i := 0; (i < 3000 || inside == 0 || refused == 0) && i < 200_000; i++ {
			for _, name := range []string{"d/f", "d"} {
				data, err := f.ReadFile(name)
				switch {
				case string(data) == "out/f":
					w.Errorf("%s led outside", name)
				case err == nil:
					inside++
				case errors.Is(err, os.ErrPermission):
					refused++
				}
			}
			_, _, _ = write(f, "d/planted"), f.Remove("d/victim"), opening(f, "d", os.O_WRONLY|os.O_TRUNC)
		}
		stop.Store(true)
		swapper.Wait()
		state := w.snapshot()
		if state[w.at("out/planted")] != "" || state[w.at("out/victim")] == "" || state[w.at("out/f")] != "file out/f" {
			w.Errorf("files outside changed: %v", state)
		}
		if inside == 0 || refused == 0 {
			w.Errorf("the race was not run: %d reads, %d refusals", inside, refused)
		}
	})
}

func FuzzNoNameReachesWhatIsProtected(f *testing.F) {
	for _, name := range []string{"d/f", "../secret", "up/secret", "/../secret", "d/../k.pem", "git/config", "loop/", ".GIT/x", "d//.", "a\x00", "\xff"} {
		f.Add(name, false)
		f.Add(name, true)
	}
	w := newWorld(f, "secret", "ws/d/f", "ws/k.pem", "ws/.git/config", "ws/up -> ..", "ws/git -> .git", "ws/loop -> loop")
	f.Fuzz(func(t *testing.T, name string, root bool) {
		w := &world{TB: t, top: w.top, ws: w.ws}
		rules := func(c *Config) { c.Root, c.Context.DenyGlobs = root, []string{"*.pem"} }
		fast := w.open(rules)
		w.walkOnly = true
		data, err := fast.ReadFile(name)
		if err == nil && string(data) != "ws/d/f" && string(data) != "ws/.git/config" {
			t.Errorf("read %s", data)
		}
		if walkErr := read(w.open(rules), name); fmt.Sprint(err) != fmt.Sprint(walkErr) {
			t.Errorf("the shortcut gives %v, the walk %v", err, walkErr)
		}
		if opening(fast, name, os.O_WRONLY) == nil && string(data) != "ws/d/f" {
			t.Errorf("%s is writable", data)
		}
	})
}
