//go:build unix

package sandboxfs

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestErrorsAreThoseOfPOSIX(t *testing.T) {
	bothWays(t, []string{"ws/f", "ws/d/f", "ws/e/", "ws/lf -> f", "ws/ld -> d", "ws/loop -> loop", "ws/dangling -> gone"}, func(w *world) {
		defer w.unchanged()()
		f := w.open()
		w.fails(syscall.ENOENT, read(f, ""), read(f, "gone"), read(f, "gone/../f"), read(f, "dangling"), f.Remove("gone"),
			f.Symlink("f", "new/"), f.Link("f", "new/"), f.Rename("gone", "new"))
		w.fails(syscall.ENOTDIR, read(f, "f/"), read(f, "f/."), read(f, "f/../f"), read(f, "lf/"), opening(f, "f", Directory),
			opening(f, "ld", Directory|NoFollow), f.Unlink("f/"), f.RemoveDir("f"), f.RemoveDir("ld/"), f.Rename("f", "new/"),
			f.Rename("f/", "new"), f.Rename("d", "f"), f.MkdirAll("f/x", 0o755), f.MkdirAll("f", 0o755), errOf(f.ReadDir("f")))
		w.fails(syscall.EISDIR, read(f, "d"), write(f, "d"), write(f, "new/"), f.Unlink("d"), f.Rename("f", "e"), f.Copy("d", "new", false))
		w.fails(syscall.ELOOP, read(f, "loop"), opening(f, "lf", NoFollow), opening(f, "dangling", NoFollow|os.O_CREATE))
		w.fails(syscall.EEXIST, f.Mkdir("d/", 0o755), f.Mkdir("dangling", 0o755), opening(f, "dangling", os.O_CREATE|os.O_EXCL),
			f.Symlink("f", "d/"), f.Link("f", "lf"))
		w.fails(syscall.ENOTEMPTY, f.RemoveDir("d"), f.Rename("e", "d"))
		w.fails(syscall.EINVAL, read(f, "f\x00"), errOf(f.Readlink("f")), f.RemoveDir("e/."), f.Rename("d", "d/x"),
			f.Copy("d", "d/x", true), f.Copy("f", "lf", false))
		w.fails(syscall.EPERM, f.Link("d", "new"))
		w.fails(syscall.ENAMETOOLONG, read(f, strings.Repeat("./", 3000)), f.MkdirAll(strings.Repeat("a/", 300), 0o755))
		w.ok(opening(f, "ld/", NoFollow), opening(f, "d//./", Directory), f.RemoveAll("gone/x"), f.MkdirAll("ld", 0o755), f.Rename("d/", "d"))
	})
}

func TestLinksLeadNoFurtherThanTheRules(t *testing.T) {
	things := []string{"secret", "ws/.git/config", "ws/d/e/", "ws/d/f", "ws/abs -> $/secret", "ws/rel -> ../secret", "ws/new -> ../planted",
		"ws/git -> .git", "ws/deep -> d/e"}
	bothWays(t, things, func(w *world) {
		defer w.unchanged()()
		f := w.open()
		w.denied("symbolic link", read(f, "abs"), read(f, "rel"), write(f, "new"), f.Chtimes("rel", time.Now(), time.Now()))
		w.denied(".git", write(f, "git/config"))
		w.reads(f, "deep/../f", "ws/d/f")
	})
}

func TestANewLinkMustStayInWhatIsWritable(t *testing.T) {
	bothWays(t, []string{"ws/d/", "ws/f", "ws/out -> ..", "ws/.git/", "other/"}, func(w *world) {
		f := w.open(entries(Entry{w.at("other"), Write}))
		w.denied("must be relative", f.Symlink(w.at("ws/f"), "l"), f.Symlink("later/../f", "l"))
		w.denied("may be written", f.Symlink("../..", "d/l"), f.Symlink(".git/hooks", "l"), f.Symlink("out", "l"), f.Symlink("out/x", "l"))
		w.ok(f.Symlink("../f", "d/l"), f.Symlink("not/yet", "dangling"), f.Symlink("self", "self"), f.RemoveDir(w.at("other")))
		w.reads(f, "d/l", "ws/f")
		w.denied("would redirect", f.Symlink("ws", w.at("other")), f.Rename("out", w.at("other")))
	})
}

func TestAMovedLinkMayNotComeToPointOutside(t *testing.T) {
	bothWays(t, []string{"ws/a/b/up -> ../../f", "ws/a/c/in -> f", "ws/a/c/abs -> /usr/bin/python3", "ws/f"}, func(w *world) {
		f := w.open()
		check := w.unchanged()
		w.denied("may be written", f.Rename("a/b/up", "up"), f.Link("a/b/up", "up"), f.Rename("a/b", "b"), f.Copy("a/b", "b", true))
		check()
		w.ok(f.Rename("a/b", "a/b2"), f.Rename("a/c", "c"), f.Rename("a", "c/a"))
	})
}

func TestWhatIsProtectedCannotBeMovedOrRemoved(t *testing.T) {
	things := []string{"ws/repo/a", "ws/repo/sub/.git/config", "ws/keys/k.pem", "ws/plain/x.key", "ws/conf/", "ws/f", "outside"}
	bothWays(t, things, func(w *world) {
		defer w.unchanged()()
		f := w.open(globs("**/*.pem", "vault/*.key"), entries(Entry{w.at("ws/conf/absent"), Deny}))
		w.denied("beneath it", f.Rename("repo", "x"), f.RemoveAll("repo"), f.Rename("keys", "x"), f.RemoveAll("keys"),
			f.Rename("plain", "vault"), f.Rename("conf", "x"), f.RemoveDir("conf"))
		w.denied("", f.Link("repo/sub/.git/config", "x"), f.Link("keys/k.pem", "x"), f.Link("f", ".envrc"), f.Link("../outside", "x"),
			f.Rename("f", "../outside"), f.Copy("repo", "x", true), f.Copy("plain", "vault", true))
		w.denied("workspace itself", f.RemoveAll(w.ws))
		w.denied("", f.Link("f", "x.pem"), w.open(readOnlyPreset).Link("f", "x"))
	})
}

func TestCopyAndRemoveAllWorkOnTrees(t *testing.T) {
	bothWays(t, []string{"ws/a/d é/f", "ws/a/l -> d é/f", "ws/a/k.pem", "ws/b/kept", "ws/keep/f"}, func(w *world) {
		f := w.open(globs("a/*.pem"))
		w.ok(f.Copy("a", "b", true), f.Link("b/kept", "b/hard"))
		w.lists(f, "b", "d é", "hard", "kept", "l")
		w.reads(f, "b/l", "ws/a/d é/f")
		w.fails(syscall.EINVAL, f.Copy("b/kept", "b/hard", false))
		w.ok(f.Symlink("../keep", "b/away"), f.RemoveAll("b"))
		w.lists(f, ".", "a", "keep")
		w.lists(f, "keep", "f")
	})
}

func TestAFIFOIsNeverOpened(t *testing.T) {
	bothWays(t, []string{"ws/d/", "ws/f"}, func(w *world) {
		w.ok(unix.Mkfifo(w.at("ws/d/pipe"), 0o644))
		f := w.open()
		w.denied("regular file", read(f, "d/pipe"), write(f, "d/pipe"), f.Copy("d/pipe", "x", false), f.Copy("f", "d/pipe", false), f.Copy("d", "x", true))
		w.fails(syscall.ENOTDIR, errOf(f.ReadDir("d/pipe")), read(f, "d/pipe/x"))
		w.ok(f.RemoveAll("d"))
	})
}

func TestCreatedFilesHaveNoSpecialBits(t *testing.T) {
	w := newWorld(t, "ws/program")
	special := fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky
	f := w.open()
	w.ok(os.Chmod(w.at("ws/program"), fs.ModeSetuid|0o700), f.Copy("program", "copy", false),
		f.WriteFile("file", nil, special|0o7700), f.Mkdir("dir", special|0o7700))
	for _, name := range []string{"copy", "file", "dir"} {
		if info, err := os.Stat(w.at("ws/" + name)); err != nil || info.Mode()&^fs.ModeDir != 0o700 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestAFileReadsWritesAndKeepsTimes(t *testing.T) {
	w := newWorld(t)
	f := w.open()
	file, err := f.OpenFile("f", os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	w.ok(err)
	w.ok(errOf(file.Write([]byte("abc"))), file.SetAppend(false), errOf(file.Seek(0, io.SeekStart)), errOf(file.Write([]byte("X"))),
		errOf(file.WriteAt([]byte("Y"), 2)), file.SetAppend(true), errOf(file.Write([]byte("de"))), file.Truncate(4), file.Sync())
	buffer := make([]byte, 8)
	if n, err := file.ReadAt(buffer, 1); string(buffer[:n]) != "bYd" || err != io.EOF { //nolint:errorlint // it must be bare
		t.Errorf("read %q, %v", buffer[:n], err)
	}
	w.reads(f, "f", "XbYd")

	then := time.Unix(1e9, 0)
	w.ok(file.Chtimes(time.Time{}, then), f.Chtimes("f", time.Now(), time.Time{}))
	got, err := file.Stat()
	w.ok(err)
	want, err := os.Stat(w.at("ws/f"))
	w.ok(err)
	if !got.ModTime().Equal(then) || got.Name() != "f" || got.Mode() != want.Mode() || *got.Sys().(*syscall.Stat_t) != *want.Sys().(*syscall.Stat_t) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAReadOnlyHandleChangesNothing(t *testing.T) {
	w := newWorld(t, "ws/f")
	defer w.unchanged()()
	for _, name := range []string{"f", ".", "/"} {
		file, err := w.open().OpenFile(name, os.O_RDONLY, 0)
		w.ok(err)
		w.ok(file.SetAppend(true))
		w.fails(syscall.EBADF, errOf(file.Write([]byte("x"))), errOf(file.WriteAt([]byte("x"), 0)), file.Truncate(0))
		w.denied("not open for writing", file.Chtimes(time.Now(), time.Now()))
	}
}

func TestADirectoryIsReadInPagesAndRewinds(t *testing.T) {
	w := newWorld(t)
	for i := range 1200 {
		w.ok(os.Symlink("x", w.at(fmt.Sprintf("ws/%d.%s", i, []string{"txt", "pem"}[i%2]))))
	}
	dir, err := w.open(globs("*.pem")).OpenFile(".", Directory, 0)
	w.ok(err)
	for _, want := range []int{600, 601} {
		seen := map[string]bool{}
		page, err := dir.ReadDir(7)
		for ; err == nil; page, err = dir.ReadDir(7) {
			for _, e := range page {
				info, err := e.Info()
				w.ok(err)
				seen[e.Name()] = true
				if e.(interface{ Ino() uint64 }).Ino() != info.Sys().(*syscall.Stat_t).Ino || e.Type() != info.Mode().Type() {
					t.Fatalf("%v disagrees with its info", e)
				}
			}
		}
		if w.fails(io.EOF, err); len(seen) != want {
			t.Errorf("%d entries, want %d", len(seen), want)
		}
		w.plant("ws/new")
		w.ok(errOf(dir.Seek(0, io.SeekStart)))
	}
}

func (w *world) overLimit(setting string, errs ...error) {
	w.Helper()
	for i, err := range errs {
		if limit, ok := err.(*LimitError); !ok || !strings.Contains(limit.Error(), setting) { //nolint:errorlint // it is returned bare
			w.Errorf("step %d: got %v, want %s", i+1, err, setting)
		}
	}
}

func TestLimitsStopAnOperationBeforeItChangesAnything(t *testing.T) {
	w := newWorld(t, "ws/f", "ws/tree/long name", "ws/many/a/", "ws/many/b/")
	f := w.open(limits(Limits{OpenFiles: 2, WrittenBytes: 10, CreatedFiles: 2}))
	file, err := f.OpenFile("f", os.O_RDWR, 0)
	w.ok(err)
	check := w.unchanged()
	one := []byte("x")
	w.ok(errOf(file.Seek(1<<30, io.SeekStart)))
	w.overLimit("limits.written_bytes", errOf(file.Write(one)), errOf(file.WriteAt(one, 1<<40)), errOf(file.WriteAt(one, math.MaxInt64)),
		file.Truncate(15), f.WriteFile("f", make([]byte, 11), 0o644), f.Copy("tree", "new", true))
	w.overLimit("limits.created_files", f.Copy("many", "new", true))
	check()

	w.ok(file.Truncate(11), write(f, "a"), f.Mkdir("b", 0o755))
	w.overLimit("limits.written_bytes", errOf(file.WriteAt(one, 0)))
	w.overLimit("limits.created_files", opening(f, "c", os.O_CREATE), f.Mkdir("c", 0o755), f.Symlink("f", "c"), f.Link("f", "c"))
	w.ok(opening(f, "a", os.O_CREATE), errOf(f.OpenFile(".", Directory, 0)))
	w.overLimit("limits.open_files", read(f, "f"))
	w.ok(file.Close(), read(f, "f"))
}

func TestALargeListingCountsAsSeveralOpenFiles(t *testing.T) {
	w := newWorld(t, "ws/f")
	for i := range 3000 {
		w.ok(os.Link(w.at("ws/f"), w.at(fmt.Sprintf("ws/%0250d", i))))
	}
	f := w.open(limits(Limits{OpenFiles: 3}))
	first, err := f.OpenFile(".", Directory, 0)
	w.ok(err)
	second, err := f.OpenFile(".", Directory, 0)
	w.ok(err, errOf(first.ReadDir(1)), errOf(first.Seek(0, io.SeekStart)), errOf(first.ReadDir(1)))
	w.overLimit("limits.open_files", errOf(second.ReadDir(1)))
	w.ok(first.Close(), errOf(second.ReadDir(1)), read(f, "f"))
}

func TestReadFileRefusesAHugeFile(t *testing.T) {
	w := newWorld(t, "ws/f")
	w.ok(os.Truncate(w.at("ws/f"), maxReadFile+1))
	w.fails(syscall.EFBIG, read(w.open(), "f"))
}

func TestCloseLeavesNoDescriptorOpen(t *testing.T) {
	bothWays(t, []string{"ws/d/e/f", "ws/l -> d/e", "ws/out -> $"}, func(w *world) {
		descriptors := func() (n int) {
			for fd := range 256 {
				if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil {
					n++
				}
			}
			return n
		}
		before := descriptors()
		f := w.open()
		file, err := f.OpenFile("l/f", os.O_RDONLY, 0)
		w.ok(err, f.Copy("d", "c", true), f.MkdirAll("c/x/y", 0o755), f.Symlink("d/e", "m"), f.Rename("c", "b"), f.RemoveAll("b"), opening(f, "/", 0))
		w.denied("", read(f, "out/x"))
		w.ok(f.Close())
		w.fails(fs.ErrClosed, errOf(file.Read(make([]byte, 1))), file.Close(), read(f, "l/f"))
		if after := descriptors(); after != before {
			w.Errorf("%d descriptors, were %d", after, before)
		}
	})
}

func TestLongOperationsEndWithTheContext(t *testing.T) {
	w := newWorld(t, "ws/d/f")
	defer w.unchanged()()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	f, err := New(ctx, w.open().config)
	w.ok(err)
	w.fails(context.Canceled, f.Copy("d", "e", true), f.RemoveAll("d"), f.Rename("d", "e"), errOf(f.ReadDir("d")))
}
