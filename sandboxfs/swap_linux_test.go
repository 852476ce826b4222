package sandboxfs

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// A Door does one operation of a guest, and returns what the guest learnt.
type Door func(op, path, text string) (answer string, ok bool)

// All that the model denies has this word in its name or contents, and this size.
const (
	secret     = "SECRET"
	secretSize = 777
)

// CheckDoor holds a door to the model on one random tree: exactly while the tree
// is still, and never past it while directories are swapped for links. It returns
// how often each operation succeeded meanwhile. It is exported for package
// sandboxfs_test, which alone can import a host.
func CheckDoor(t *testing.T, seed uint64, ops []string, open func(Config) Door) (succeeded map[string]int) {
	d, w := dice{rand.New(rand.NewPCG(seed, 2))}, newWorld(t, "out/", "ws/here -> .")
	config := w.open(d.rules(d.tree(w))...).config
	access := func(path string) level { return modelAccess(config, path) }
	s := newSwapper(d, w, config)
	markSecrets(w, access)
	door, before := open(config), w.snapshot()

	for path, state := range before {
		if text, isFile := strings.CutPrefix(state, "file "); isFile {
			got, canRead := door("read", path, "")
			_, canWrite := door("write", path, text)
			if canRead != (access(path) >= readable) || canWrite != (access(path) == writable) || canRead && got != text {
				t.Fatalf("%s: read %v, write %v, model %v", path, canRead, canWrite, access(path).access())
			}
		}
	}

	// A link on the way keeps the kernel's shortcut from being taken.
	swapped := func() string { return d.pick("", "here/", w.ws+"/") + strings.TrimPrefix(d.pick(s.dirs...), w.ws+"/") }
	name := func() string {
		if d.IntN(4) == 0 {
			return d.name()
		}
		return swapped() + d.pick("", "/f", "/f", "/f", "/new", "/"+d.path("..", "l"))
	}
	succeeded = map[string]int{}
	stop := s.start()
	for i := range 160 {
		op, path, text := d.pick(ops...), name(), name()
		// These come first, since changes use up the tree.
		if i < 12 {
			op = d.pick("read", "read", "stat", "write", "list") + "_often"
			if path = swapped(); op != "list_often" {
				path += "/f"
			}
		}
		// No system can check a tree and rename it in one step, as docs/files.md says.
		release := s.holdIf(op == "rename" && slices.ContainsFunc(s.dirs, func(dir string) bool { return base(dir) == filepath.Base(path) }))
		answer, ok := door(op, path, text)
		if release(); ok {
			succeeded[op]++
			if strings.Contains(answer, secret) || slices.Contains(strings.Fields(answer), strconv.Itoa(secretSize)) {
				t.Errorf("%s %s gave %.80q", op, path, answer)
			}
		}
	}
	stop()

	after, all := w.snapshot(), maps.Clone(before)
	maps.Copy(all, after)
	for path := range all {
		info, err := os.Lstat(path)
		if touched := err == nil && info.ModTime().Equal(time.Unix(1, 0)); access(path) < writable && (touched || before[path] != after[path]) {
			t.Errorf("%s went from %.80q to %.80q; its time was set: %v", path, before[path], after[path], touched)
		}
		if access(path) > none && strings.Contains(after[path], secret) {
			t.Errorf("a secret can now be read at %s", path)
		}
	}
	return succeeded
}

func markSecrets(w *world, access func(string) level) {
	for path, state := range w.snapshot() {
		if state == "dir" {
			path += "/" + secret
		}
		if !strings.HasPrefix(state, "link") && access(path) == none {
			w.ok(os.WriteFile(path, fmt.Appendf(nil, "%*s", secretSize, secret), 0o644))
		}
	}
}

// A swapper is another program, which keeps putting a link in a directory's place and taking it away.
type swapper struct {
	*world
	dirs, targets []string
	step          sync.Mutex
}

func newSwapper(d dice, w *world, c Config) *swapper {
	s := &swapper{world: w}
	// A rule's own path is resolved for each call, so a link there is the user's word.
	named := func(dir string) bool {
		return slices.ContainsFunc(c.Context.Entries, func(e Entry) bool { return within(e.Path, dir) })
	}
	for len(s.dirs) < 2 {
		dir, target := w.at("ws/"+d.pick("", "a/", "b/")+d.pick("a", "b", "é c", "s", "t")), w.at(d.pick("out", "out", "out/a", "ws/.git"))
		if named(dir) || slices.ContainsFunc(s.dirs, func(other string) bool { return within(dir, other) || within(other, dir) }) {
			continue
		}
		// A read-only name beside it keeps the guest from moving the parent.
		for _, file := range []string{parent(dir) + "/.git/f", dir + "/f", target + "/f"} {
			plantOver(w, file)
		}
		if d.IntN(2) == 0 {
			target, _ = filepath.Rel(parent(dir), target)
		}
		s.dirs, s.targets = append(s.dirs, dir), append(s.targets, target)
	}
	return s
}

// plantOver plants a file, whatever is in its way.
func plantOver(w *world, file string) {
	for dir := parent(file); dir != w.top; dir = parent(dir) {
		if info, err := os.Lstat(dir); err == nil && !info.IsDir() {
			w.ok(os.Remove(dir))
		}
	}
	w.ok(os.RemoveAll(file))
	w.plant(strings.TrimPrefix(file, w.top+"/"))
}

// start returns a function that stops the swapping, with each directory back in its place.
func (s *swapper) start() (stop func()) {
	var (
		stopped atomic.Bool
		running sync.WaitGroup
	)
	aside := s.TempDir()
	running.Go(func() {
		for i := 0; !stopped.Load(); i = (i + 1) % len(s.dirs) {
			s.swap(s.dirs[i], s.targets[i], aside+"/dir")
		}
	})
	return func() {
		stopped.Store(true)
		running.Wait()
	}
}

// swap exchanges in one step: a gap between two renames is wider than the one
// between a check and its use, and so would hide a race.
func (s *swapper) swap(dir, target, aside string) {
	exchange := func() bool {
		defer s.holdIf(true)()
		return unix.Renameat2(unix.AT_FDCWD, dir, unix.AT_FDCWD, aside, unix.RENAME_EXCHANGE) == nil
	}
	// The guest may remove or replace whichever of the two is in its reach.
	_, _ = os.RemoveAll(aside), os.Symlink(target, aside)
	for range 50 {
		if !exchange() {
			_ = os.Mkdir(dir, 0o755)
			return
		}
		for !exchange() {
			if err := os.Symlink(target, dir); err != nil && !os.IsExist(err) {
				s.Errorf("the read-only name beside it did not keep its parent: %v", err)
				return
			}
		}
	}
}

func (s *swapper) holdIf(needed bool) (release func()) {
	if !needed {
		return func() {}
	}
	s.step.Lock()
	return s.step.Unlock
}
