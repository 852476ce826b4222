//go:build unix

package sandboxfs

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestTheMostSpecificEntryDecides(t *testing.T) {
	bothWays(t, []string{"ws/ro/f", "ws/no/f", "ws/no/yes/f", "ws/nonsense", "ws/tie/f", "ws/both/f", "ws2/f"}, func(w *world) {
		f := w.open(entries(Entry{w.at("ws/ro"), Read}, Entry{w.at("ws/no"), Deny}, Entry{w.at("ws/no/yes"), Write},
			Entry{w.at("ws/tie"), Write}, Entry{w.at("ws/tie/"), Deny}, Entry{w.at("ws/tie"), Read},
			Entry{w.at("ws/both"), Write}, Entry{w.at("ws/both"), Read}))
		w.ok(read(f, "ro/f"), write(f, "no/yes/f"), write(f, "nonsense"), write(f, "both/f"))
		w.denied("read-only", write(f, "ro/f"), write(f, "RO"))
		w.denied("context denies", read(f, "no/f"), read(f, "tie/f"), read(f, "NO/f"))
		w.denied("outside the workspace", read(f, "../ws2/f"))
		w.lists(f, ".", "both", "no", "nonsense", "ro")
		w.lists(f, "no", "yes")
	})
}

func TestNoOperationWorksWithoutAContext(t *testing.T) {
	bothWays(t, []string{"ws/f", "ws/d/", "ws/l -> f"}, func(w *world) {
		defer w.unchanged()()
		f := w.open(func(c *Config) { c.Context = Context{} })
		w.denied("no entry", errOf(f.Canonicalize("f")), read(f, "f"), write(f, "f"), f.Mkdir("n", 0o755), f.MkdirAll("n/n", 0o755),
			errOf(f.Stat("f")), errOf(f.Lstat("l")), errOf(f.ReadDir("d")), f.Remove("f"), f.RemoveDir("d"), f.Unlink("f"), f.RemoveAll("d"),
			f.Copy("f", "n", false), f.Rename("f", "n"), f.Link("f", "n"), f.Symlink("f", "n"), errOf(f.Readlink("l")),
			f.Chtimes("f", time.Now(), time.Now()))
	})
}

func TestDenyGlobsCoverAllBeneathAMatch(t *testing.T) {
	things := []string{"ws/a/k.pem", "ws/a/ok", "ws/keys1/d/f", "ws/alias -> a/k.pem", "ws/.env -> conf", "ws/conf", "ws/abs/f", "ws/Upper", "via -> ws"}
	bothWays(t, things, func(w *world) {
		f := w.open(globs("**/*.pem", "keys?/", ".env", w.at("via/abs/**"), "[!a-z]pper"))
		w.denied("--deny '**/*.pem'", read(f, "a/k.pem"), read(f, "a/K.PEM"), write(f, "new.pem"))
		w.denied("deny glob", read(f, "keys1/d/f"), read(f, ".env"), read(f, "conf"), read(f, "abs/f"), read(f, "Upper"))
		w.denied("symbolic link", read(f, "alias"))
		w.lists(f, ".", "a", "alias")
		w.lists(f, "a", "ok")
	})
}

func TestAMalformedConfigIsRefused(t *testing.T) {
	for want, config := range map[string]Config{
		"close each [":      {Context: Context{DenyGlobs: []string{"a[b"}}},
		"give a pattern":    {Context: Context{DenyGlobs: []string{""}}},
		"part names with /": {Context: Context{DenyGlobs: []string{`secrets\notes`}}},
		"control character": {Context: Context{DenyGlobs: []string{"secrets\notes"}}},
		"space around it":   {Context: Context{DenyGlobs: []string{" .env"}}},
		"not expanded":      {Context: Context{DenyGlobs: []string{"~/.ssh"}}},
		"after a wildcard":  {Context: Context{DenyGlobs: []string{"*/../a"}}},
		"of its own":        {Context: Context{DenyGlobs: []string{"{/a,/b}"}}},
		"sandbox entry":     {Context: Context{Entries: []Entry{{"a", Read}}}},
		"write or deny":     {Context: Context{Entries: []Entry{{"/a", "all"}}}},
		"single file name":  {Context: Context{ReadOnlyNames: []string{"a/b"}}},
		"read-only path":    {Context: Context{ReadOnlyPaths: []string{"a"}}},
		"NUL":               {Context: Context{Forbidden: []string{"/a\x00"}}},
		"workspace \"a\"":   {Dir: "a"},
		"use read or write": {Guest: &Guest{Grants: []Entry{{".", Deny}}}},
		"invalid path":      {Guest: &Guest{Grants: []Entry{{"", Read}}}},
		"joined path":       {Guest: &Guest{Joined: []Entry{{"a", Read}}}},
		"negative":          {Limits: Limits{OpenFiles: -1}},
	} {
		if _, err := New(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Preset("all").Context("/ws"); err == nil {
		t.Error("an unknown preset was accepted")
	}
}

func TestWithLeavesTheOriginalAlone(t *testing.T) {
	original := Context{Entries: make([]Entry, 1, 4), DenyGlobs: []string{"a"}}
	first := original.With(Entry{"/a", Read})
	original.With(Entry{"/b", Write})
	original.Clone().DenyGlobs[0] = "b"
	if first.Entries[1].Path != "/a" || original.DenyGlobs[0] != "a" {
		t.Errorf("copies share memory: %v, %v", first, original)
	}
}

func TestNewAllocatesOnlyTheFS(t *testing.T) {
	context, _ := WorkspaceWrite.Context("/ws")
	context.DenyGlobs = []string{"**/*.pem"}
	config, ctx := Config{Dir: "/ws", Context: context, Guest: &Guest{Grants: []Entry{{".", Read}}}}, t.Context()
	if n := testing.AllocsPerRun(10, func() { f, _ := New(ctx, config); _ = f.Close() }); n > 1 {
		t.Errorf("%v allocations", n)
	}
}

func TestOpenFlagsDecideWhatIsAWrite(t *testing.T) {
	bothWays(t, []string{"ws/f"}, func(w *world) {
		defer w.unchanged()()
		f := w.open(func(c *Config) { c.Context, _ = ReadOnly.Context(w.ws) })
		for _, flag := range []int{os.O_WRONLY, os.O_RDWR, os.O_TRUNC, os.O_CREATE, os.O_APPEND} {
			w.denied("--sandbox workspace-write", opening(f, "f", flag), opening(f, "new", flag))
		}
		w.reads(f, "f", "ws/f")
	})
}

func TestProtectedNamesAreReadOnlyAtAnyDepthInAnySpelling(t *testing.T) {
	bothWays(t, []string{"ws/.git/config", "ws/a/b/"}, func(w *world) {
		defer w.unchanged()()
		f := w.open(entries(Entry{w.at("ws/.git"), Write}))
		w.reads(f, ".git/config", "ws/.git/config")
		w.denied("no flag allows it", write(f, ".git/config"), f.Remove(".git/config"), f.MkdirAll("new/.git/hooks", 0o755))
		for _, name := range []string{".git", ".agents", ".codex", ".claude", ".cursor", ".vscode", ".mcp.json", ".envrc", ".GIT", ".g\u200cit", ".vſcode"} {
			w.denied("always read-only", write(f, "a/b/"+name), f.Mkdir("a/"+name, 0o755), f.Symlink("b", "a/"+name), f.Rename("a/b", "a/"+name))
		}
	})
}

func TestAWorkspaceBeneathAProtectedNameIsWritable(t *testing.T) {
	w := newWorld(t, ".claude/tree/")
	w.ws = w.at(".claude/tree")
	w.ok(write(w.open(), "f"), write(w.open(joined(Entry{w.top, Write})), "f"))
}

func TestProtectionIgnoresUnicodeNormalisation(t *testing.T) {
	bothWays(t, []string{"ws/mes données/é ü.txt"}, func(w *world) {
		f := w.open(entries(Entry{w.at("ws/caf\u00e9"), Deny}), globs("cl\u00e9?"))
		w.denied("den", write(f, "cafe\u0301"), write(f, "CAF\u00c9"), write(f, "cle\u0301s"))
		w.reads(f, "mes données/é ü.txt", "ws/mes données/é ü.txt")
	})
}

func TestAProtectedNameThatIsALinkProtectsItsTarget(t *testing.T) {
	things := []string{"ws/.git -> hop", "ws/hop -> store/git", "ws/store/git/config", "ws/.envrc -> later", "ws/sub/.vscode -> ../shared", "ws/shared/f"}
	bothWays(t, things, func(w *world) {
		defer w.unchanged()()
		f := w.open()
		w.reads(f, ".git/config", "ws/store/git/config")
		w.denied("", write(f, ".git/config"), write(f, "store/git/config"), f.Remove(".git"), f.Remove("hop"), f.Rename("store", "x"),
			write(f, "later"), write(f, "sub/.vscode/f"), f.MkdirAll("sub/.vscode/a/b", 0o755))
	})
}

func TestReadOnlyAndForbiddenPathsBeatEntries(t *testing.T) {
	bothWays(t, []string{"ws/real/t.wasm", "ws/tools -> real", "ws/home/key", "out/t.wasm"}, func(w *world) {
		defer w.unchanged()()
		f := w.open(entries(Entry{w.at("ws/home/key"), Write}, Entry{w.at("ws/real/t.wasm"), Write}), func(c *Config) {
			c.Context.ReadOnlyPaths = []string{w.at("ws/tools/t.wasm"), w.at("out/t.wasm"), w.at("ws/soon/t.wasm")}
			c.Context.Forbidden = []string{w.at("ws/home")}
		})
		w.ok(read(f, "tools/t.wasm"))
		w.denied("no flag allows it", write(f, "real/t.wasm"), f.Remove("tools"), f.Rename("real", "x"), f.Symlink("real", "soon"), read(f, "home/key"))
		w.denied("outside", read(f, w.at("out/t.wasm")))
	})
}

func TestGrantsNarrowTheContext(t *testing.T) {
	bothWays(t, []string{"ws/docs/f", "ws/out/", "ws/f", "ws/wide -> .", "other/f"}, func(w *world) {
		f := w.open(grants(Entry{"docs", Read}, Entry{"out", Write}, Entry{"out/x", Read}, Entry{"wide", Write}, Entry{w.at("other"), Read}))
		w.ok(read(f, "docs/f"), write(f, "out/x"))
		w.denied("--allow write", write(f, "docs/f"))
		w.denied("--allow read", read(f, "f"), read(f, "wide/f"), read(f, w.at("other/f")))
		w.lists(f, ".", "docs", "out", "wide")
		w.denied("is a link", read(w.open(grants(Entry{"wide/f", Read})), "wide/f"))

		f = w.open(func(c *Config) { c.Guest = &Guest{Grants: []Entry{{".", Write}}, ReadOnly: true} })
		w.ok(read(f, "f"))
		w.denied("declared itself read-only", write(f, "f"))

		f = w.open(func(c *Config) { c.Guest = &Guest{Hint: func(g string) string { return "wasmhost grant p " + g }} })
		w.denied("wasmhost grant p read", read(f, "f"))
		w.denied("--sandbox workspace-write and --allow write", write(w.open(readOnlyPreset, grants()), "f"))
	})
}

func TestJoinedPathsWidenTheContextButNotPastItsProtections(t *testing.T) {
	bothWays(t, []string{"ws/.git/f", "ws/no/f", "ws/out/", "ws/f", "data/f", "data/.git/f", "data/k.pem"}, func(w *world) {
		f := w.open(entries(Entry{w.at("ws/no"), Deny}), globs("/**/*.pem"),
			joined(Entry{w.at("data"), Write}, Entry{w.at("ws/f"), Read}, Entry{w.at("ws/no/f"), Read}, Entry{w.at("ws/.git/f"), Write}))
		w.ok(write(f, w.at("data/f")), write(f, "f"))
		w.denied("", read(f, "no/f"), write(f, ".git/f"), write(f, w.at("data/.git/f")), read(f, w.at("data/k.pem")))

		f = w.open(readOnlyPreset, joined(Entry{w.at("ws/out"), Write}, Entry{w.top, Write}))
		w.ok(write(f, "out/f"))
		w.denied("read-only", write(f, "f"))
	})
}

func TestTheWayDownIsVirtual(t *testing.T) {
	bothWays(t, []string{"ws/f", "beside/f"}, func(w *world) {
		f := w.open(grants())
		for dir := w.ws; dir != "/"; dir = filepath.Dir(dir) {
			w.lists(f, filepath.Dir(dir), filepath.Base(dir))
			if info, err := f.Stat(dir); err != nil || !info.IsDir() || info.Sys() != nil || info.ModTime().Unix() != 0 {
				w.Errorf("%s: %v, %v", dir, info, err)
			}
		}
		_, err := f.ReadDir(".")
		w.denied("--allow read", err)
		w.fails(syscall.EEXIST, f.Mkdir(w.top, 0o755))
		w.denied("", f.Chtimes(w.top, time.Now(), time.Now()), f.Remove("."), f.Copy(w.top, "x", true))
	})
}

func TestAWorkspaceWorksThroughALink(t *testing.T) {
	bothWays(t, []string{"ws/f", "links/my ws -> ../ws", "links/other -> ../ws"}, func(w *world) {
		real := w.ws
		w.ws = w.at("links/my ws")
		f := w.open(grants(Entry{".", Write}))
		for _, name := range []string{"f", w.ws + "/f", real + "/f", w.at("links/./my ws/f")} {
			if got, err := f.Canonicalize(name); got != real+"/f" {
				w.Errorf("%s is %q, %v", name, got, err)
			}
		}
		w.lists(f, w.at("links"), "my ws")
		w.denied("outside", read(f, w.at("links/other/f")))
	})
}

func TestWithNoWorkspaceDenialsNameTheFlag(t *testing.T) {
	w := newWorld(t, "data/f", "other")
	w.ws = ""
	f := w.open(joined(Entry{w.at("data"), Read}))
	w.denied("--workspace", read(f, "f"), read(f, w.at("other")))
	w.ok(read(f, w.at("data/f")), opening(f, "/", Directory))
}

func TestRootShowsTheWorkspaceAsSlash(t *testing.T) {
	bothWays(t, []string{"ws/a/f", "ws/l -> $/ws/a/f", "ws/up -> ../secret", "ws/no/", "secret", "data/f"}, func(w *world) {
		f := w.open(asRoot, entries(Entry{w.at("ws/no"), Deny}), joined(Entry{w.at("data"), Read}))
		for _, name := range []string{"/a/f", "a/f", "/../../a/f", "/l"} {
			if got, err := f.Canonicalize(name); got != "/a/f" {
				w.Errorf("%s is %q, %v", name, got, err)
			}
		}
		w.lists(f, "/", "a", "l", "up")
		w.lists(f, w.top, "data", "ws")
		w.reads(f, w.at("data/f"), "data/f")
		w.fails(syscall.ENOENT, read(f, "../secret"), read(f, w.at("secret")))
		w.denied("symbolic link", read(f, "/up"))
		w.denied(`denies "/no"`, read(f, "/no/f"))
	})
}

func TestADenialSaysNothingOfWhatIsHidden(t *testing.T) {
	w := newWorld(t, "ws/f", "ws/out -> ../hidden/x", "ws/back -> ../hidden/x/../../ws/f")
	probe := func() (all string) {
		f := w.open(grants(Entry{".", Write}))
		for _, name := range []string{"out", "out/y", "back", "../hidden/x", "../hidden/x/y", w.at("hidden/x/../../ws/f")} {
			errs := []error{read(f, name), write(f, name), errOf(f.Stat(name)), f.MkdirAll(name, 0o755), f.Copy(name, "n", true)}
			w.denied("", errs...)
			for _, err := range errs {
				if all += err.Error(); !strings.Contains(name, "hidden") && strings.Contains(err.Error(), "hidden") {
					t.Errorf("the target shows in: %v", err)
				}
			}
		}
		return all
	}
	want := probe()
	for _, thing := range []string{"hidden/x", "hidden/x/y", "hidden/x -> ../ws/f", "hidden/x -> x"} {
		w.ok(os.RemoveAll(w.at("hidden")))
		w.plant(thing)
		if got := probe(); got != want {
			t.Errorf("with %s:\n%s\nwant\n%s", thing, got, want)
		}
	}
}

func TestADenialKeepsAGuestsPathAsText(t *testing.T) {
	w := newWorld(t)
	err := read(w.open(grants()), "/x/$(it's)\x1b[2J\n")
	w.denied(`--allow 'read:/x/$(it'\''s)\x1b[2J\n'`, err)
	if strings.ContainsAny(err.Error(), "\x1b\n") {
		t.Errorf("control characters in %q", err)
	}
}

func TestObserveSeesEachOutcome(t *testing.T) {
	w := newWorld(t, "ws/f", "ws/link -> f")
	var events []Event
	f := w.open(func(c *Config) { c.Observe = func(e Event) { events = append(events, e) } })
	w.ok(f.Copy("link", "g", false))
	err := write(f, ".envrc")
	for i := range events {
		events[i].Resolved = path.Base(events[i].Resolved)
	}
	if !slices.Equal(events, []Event{{"copy", "link", Read, nil, "f"}, {"copy", "g", Write, nil, "g"}, {"write", ".envrc", Write, err, ".envrc"}}) {
		t.Errorf("events: %v", events)
	}
}
