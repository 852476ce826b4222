package main

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func patchOf(parts ...string) string {
	return "*** Begin Patch\n" + strings.Join(parts, "\n") + "\n*** End Patch\n"
}

// holds checks all that is in a folder. A link reads as "-> target", and an
// empty folder has a final slash.
func holds(t *testing.T, folder string, want tree) {
	t.Helper()
	got := tree{}
	must(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		must(t, err)
		file := filepath.Join(folder, name)
		switch {
		case entry.IsDir():
			if inside, err := os.ReadDir(file); len(inside) == 0 {
				got[name+"/"] = ""
				return err
			}
		case entry.Type().IsRegular():
			content, err := os.ReadFile(file)
			got[name] = string(content)
			return err
		default:
			target, err := os.Readlink(file)
			got[name] = "-> " + target
			return err
		}
		return nil
	}))
	if !maps.Equal(got, want) {
		t.Errorf("the folder holds\n%q, want\n%q", got, want)
	}
}

func TestAPatchAddsUpdatesMovesAndDeletes(t *testing.T) {
	agent := start(t, tree{"a": "\uFEFFone\r\ntwo", "b": "old\n", "c": "", "logo": "\x00\x01", "taken": "lost\n"}, "write")
	expect(t, agent, "apply_patch", map[string]string{patchOf(
		"*** Add File: new/é b.txt\n+hello",
		"*** Update File: "+agent.Workspace+"/a\n@@\n one\n-two\n+2\n+3",
		"*** Update File: b\n*** Move to: taken\n@@\n-old\n+new",
		"*** Update File: logo\n*** Move to: art/logo",
		"*** Delete File: c",
	): "added new/é b.txt\nupdated a\nmoved b to taken, replacing the file that was there\nmoved logo to art/logo\ndeleted c\n"})
	holds(t, agent.Workspace, tree{"new/é b.txt": "hello\n", "a": "\uFEFFone\r\n2\r\n3", "taken": "new\n", "art/logo": "\x00\x01"})
}

func TestEachOperationSeesThoseBeforeIt(t *testing.T) {
	agent := start(t, tree{"a": "A\n", "b": "B\n", "c": "C\n"}, "write")
	agent.OK("apply_patch", patchOf(
		"*** Update File: a\n*** Move to: swap", "*** Update File: b\n*** Move to: a", "*** Update File: swap\n*** Move to: b",
		"*** Update File: ./b\n-A\n+AA",
		"*** Delete File: c", "*** Add File: c/inside\n+1", "*** Update File: c/inside\n+2",
	))
	holds(t, agent.Workspace, tree{"a": "B\n", "b": "AA\n", "c/inside": "1\n2\n"})
}

func TestAPatchKeepsModes(t *testing.T) {
	agent := start(t, tree{"script": "a\n", "secret": "a\n"}, "write")
	must(t, os.Chmod(filepath.Join(agent.Workspace, "script"), 0o775))
	must(t, os.Chmod(filepath.Join(agent.Workspace, "secret"), 0o600))
	agent.OK("apply_patch", patchOf("*** Update File: script\n-a\n+b", "*** Update File: secret\n*** Move to: moved\n-a\n+b"))
	for name, want := range map[string]fs.FileMode{"script": 0o775, "moved": 0o600} {
		info, err := os.Stat(filepath.Join(agent.Workspace, name))
		if must(t, err); info.Mode() != want {
			t.Errorf("%s has mode %v, want %v", name, info.Mode(), want)
		}
	}
}

func TestAPatchUpdatesThroughALinkAndDeletesTheLinkItself(t *testing.T) {
	agent := start(t, tree{"dir/real": "a\n"}, "write")
	for link, target := range map[string]string{"link": "dir/real", "gone": "dir/real", "alias": "dir"} {
		must(t, os.Symlink(target, filepath.Join(agent.Workspace, link)))
	}
	agent.OK("apply_patch", patchOf("*** Update File: link\n+b", "*** Update File: alias/real\n+c", "*** Delete File: gone"))
	holds(t, agent.Workspace, tree{"dir/real": "a\nb\nc\n", "link": "-> dir/real", "alias": "-> dir"})
}

func TestNothingIsReachedThroughALinkThatThePatchHasDeleted(t *testing.T) {
	agent := start(t, tree{"shared/a": "a\n", "shared/sub/b": "b\n"}, "write")
	must(t, os.Symlink("shared", filepath.Join(agent.Workspace, "config")))
	for _, operation := range []string{"*** Update File: config/a\n+x", "*** Delete File: config/sub/b"} {
		agent.Fails("apply_patch", patchOf("*** Delete File: config", operation), "No such file")
		holds(t, agent.Workspace, tree{"shared/a": "a\n", "shared/sub/b": "b\n", "config": "-> shared"})
	}
	expect(t, agent, "apply_patch", map[string]string{
		patchOf("*** Delete File: config", "*** Add File: config/a\n+A", "*** Add File: config/sub/b\n+B"): "deleted config\nadded config/a\nadded config/sub/b\n",
	})
	holds(t, agent.Workspace, tree{"shared/a": "a\n", "shared/sub/b": "b\n", "config/a": "A\n", "config/sub/b": "B\n"})
}

func TestAPatchThatFailsLateChangesNothing(t *testing.T) {
	files := tree{"src/a": "a\n", "src/b": "b\n", "src/c": "c\n", "src/binary": "\x00", "src/.envrc": "e\n", "top": "t\n"}
	agent := start(t, files, "read", "write:src")
	const fine = "*** Update File: src/a\n-a\n+A\n*** Delete File: src/b\n*** Add File: src/new/deep/file\n+n\n*** Update File: src/c\n*** Move to: src/d"
	for last, want := range map[string]string{
		"*** Update File: top\n-nothing":                   "cannot update top: hunk 1",
		"*** Update File: src/b\n+x":                       "cannot update src/b: No such file",
		"*** Update File: src/binary\n+x":                  "binary file",
		"*** Delete File: src/missing":                     "cannot delete src/missing",
		"*** Delete File: src":                             "it is a folder",
		"*** Add File: src/a/under\n+x":                    "cannot write src/a/under",
		"*** Add File: src/new\n+x":                        "cannot write src/new",
		"*** Add File: src/e\n*** Add File: src/e/f":       "cannot write src/e",
		"*** Update File: top\n+x":                         "--allow",
		"*** Delete File: top":                             "--allow",
		"*** Update File: src/a\n*** Move to: ../outside":  "--allow",
		"*** Update File: src/.envrc\n+x":                  "cannot write src/.envrc",
		"*** Delete File: src/.envrc":                      "cannot delete src/.envrc",
		"*** Add File: src/.git/hooks/pre-commit\n+exit 1": "cannot write src/.git/hooks/pre-commit",
	} {
		agent.Fails("apply_patch", patchOf(fine, last), want, "No file was changed")
		holds(t, agent.Workspace, files)
	}
}

func TestGrantsForSingleFilesAreEnoughToPatchThem(t *testing.T) {
	agent := start(t, tree{"a": "long line\n", "b": "b\n"}, "write:a", "write:b", "write:c")
	agent.OK("apply_patch", patchOf("*** Update File: a\n-long line\n+a", "*** Update File: b\n*** Move to: c"))
	holds(t, agent.Workspace, tree{"a": "a\n", "c": "b\n"})
}

func TestFilesAlreadyReplacedArePutBack(t *testing.T) {
	files := tree{"a": "a\n", "b": "b\n"}
	folder := files.write(t)
	t.Chdir(folder)
	drafts := []*draft{
		{path: "a", exists: true, changed: true, content: "A\n"},
		{path: "new", exists: true, changed: true},
		{path: "b", exists: true, changed: true, content: "B\n"},
		// Staging this one takes away what was staged for b, whose rename then fails.
		{path: "last", exists: true, changed: true, modeOf: "a"},
	}
	err := commit(drafts, func(string, string) error {
		staged, err := filepath.Glob(".patch-*")
		for _, name := range staged {
			if content, _ := os.ReadFile(name); string(content) == "B\n" {
				return os.Remove(name)
			}
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) || !strings.HasPrefix(err.Error(), "cannot write b") {
		t.Errorf("got %v", err)
	}
	holds(t, folder, files)
}
