//go:build unix

package wasm_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

func throughBothDoors(t *testing.T, test func(t *testing.T, door string)) {
	for _, door := range []string{"wasi", "fs"} {
		t.Run(door, func(t *testing.T) { test(t, door) })
	}
}

func contents(dir, name string) string {
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return "(missing)"
	}
	return string(data)
}

// guarded starts the probe in a workspace that has protected and denied files,
// links to them, and a secret beside it.
func guarded(t *testing.T, grants ...string) *testguest.Agent {
	outside := t.TempDir()
	workspace := filepath.Join(outside, "wörk space")
	testguest.WriteFiles(t, outside, map[string]string{"secret": "outside"})
	context, err := sandboxfs.WorkspaceWrite.Context(workspace)
	must(t, err)
	context.DenyGlobs = []string{"**/*.key"}
	agent := probe(t, testguest.Setup{
		Binding: allowing(grants...), Session: host.Config{Workspace: workspace, Context: &context},
		Files: map[string]string{"naïve file.txt": "text", ".git/config": "git", "keys/a.key": "key", "keys/readme": ""},
	})
	for name, target := range map[string]string{"out": "../secret", "up": "..", "key": "keys/a.key", "config": ".git/config"} {
		must(t, os.Symlink(target, filepath.Join(workspace, name)))
	}
	return agent
}

func TestFilesNeedAGrantAndARefusalNamesIt(t *testing.T) {
	throughBothDoors(t, func(t *testing.T, door string) {
		const name = "naïve file.txt"
		guarded(t).Fails(door, op{Op: "read", Path: name}.json(), "--allow read")
		guarded(t).Fails(door, op{Op: "list", Path: "."}.json(), "--allow read")

		reader := guarded(t, "read")
		equal(t, reader.OK(door, op{Op: "read", Path: name}.json()), "text")
		equal(t, reader.OK(door, op{Op: "stat", Path: filepath.Join(reader.Workspace, name)}.json()), "4")
		for _, change := range []op{{Op: "write", Path: name}, {Op: "remove", Path: name}, {Op: "mkdir", Path: "new"}} {
			reader.Fails(door, change.json(), "--allow write")
		}
		equal(t, contents(reader.Workspace, name), "text")

		writer := guarded(t, "write")
		writer.OK(door, op{Op: "mkdir", Path: "a/b"}.json())
		writer.OK(door, op{Op: "write", Path: "a/b/c", Text: "new"}.json())
		writer.OK(door, op{Op: "remove", Path: name}.json())
		equal(t, contents(writer.Workspace, "a/b/c")+" "+contents(writer.Workspace, name), "new (missing)")
	})
}

func TestNoPathOrLinkLeadsPastTheRules(t *testing.T) {
	throughBothDoors(t, func(t *testing.T, door string) {
		agent := guarded(t, "write", "write:/")
		for _, path := range []string{"../secret", filepath.Join(agent.Workspace, "../secret"), "out", "up/secret", "key", "keys/a.key"} {
			agent.Fails(door, op{Op: "read", Path: path}.json(), "denied")
			agent.Fails(door, op{Op: "write", Path: path}.json(), "denied")
		}
		for _, path := range []string{".git/config", "config", ".envrc", "keys/.git"} {
			agent.Fails(door, op{Op: "write", Path: path}.json(), "read-only")
		}
		equal(t, contents(agent.Workspace, "out")+contents(agent.Workspace, "key")+contents(agent.Workspace, "config"), "outsidekeygit")
	})
}

func TestListingsShowOnlyWhatMayBeSeen(t *testing.T) {
	throughBothDoors(t, func(t *testing.T, door string) {
		agent := guarded(t, "read")
		equal(t, agent.OK(door, op{Op: "list", Path: "keys"}.json()), "readme")
		equal(t, agent.OK(door, op{Op: "list", Path: filepath.Dir(agent.Workspace)}.json()), "wörk space")
		if names := agent.OK(door, op{Op: "list", Path: "/"}.json()); strings.Contains(names, "etc") {
			t.Errorf("the root lists %s", names)
		}
	})
}

func TestAFIFOIsRefusedRatherThanWaitedFor(t *testing.T) {
	throughBothDoors(t, func(t *testing.T, door string) {
		agent := guarded(t, "write")
		must(t, syscall.Mkfifo(filepath.Join(agent.Workspace, "fifo"), 0o644))
		agent.Fails(door, op{Op: "read", Path: "fifo"}.json(), "regular file")
		agent.Fails(door, op{Op: "write", Path: "fifo"}.json(), "regular file")
	})
}

func TestAWorkspaceReachedThroughALinkWorks(t *testing.T) {
	throughBothDoors(t, func(t *testing.T, door string) {
		real, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
		must(t, os.Symlink(real, link))
		agent := probe(t, testguest.Setup{Binding: allowing("write"), Session: host.Config{Workspace: link}})
		agent.OK(door, op{Op: "write", Path: "file", Text: "text"}.json())
		equal(t, agent.OK(door, op{Op: "read", Path: filepath.Join(link, "file")}.json()), "text")
		equal(t, contents(real, "file"), "text")
	})
}

func TestOpenFlagsDecideWhatIsAWrite(t *testing.T) {
	agent := guarded(t, "read")
	agent.Fails("wasi", op{Op: "truncate_read_only", Path: "naïve file.txt"}.json(), "--allow write")
	agent.Fails("wasi", op{Op: "create_read_only", Path: "new"}.json(), "--allow write")
	agent.Fails("wasi", op{Op: "touch", Path: "naïve file.txt"}.json(), "--allow write")
	equal(t, contents(agent.Workspace, "naïve file.txt")+contents(agent.Workspace, "new"), "text(missing)")
}

func TestRenamesAndLinksCannotBringAProtectedFileIntoTheOpen(t *testing.T) {
	agent := guarded(t, "write")
	for _, attempt := range []op{
		{Op: "rename", Path: ".git", Text: "open"}, {Op: "rename", Path: "keys", Text: "open"}, {Op: "rename", Path: "keys/a.key", Text: "open"},
		{Op: "link", Path: ".git/config", Text: "open"}, {Op: "link", Path: "keys/a.key", Text: "open"},
		{Op: "symlink", Path: "open", Text: "../secret"}, {Op: "symlink", Path: "open", Text: "/etc"}, {Op: "symlink", Path: "open", Text: ".git"},
	} {
		agent.Fails("wasi", attempt.json(), "denied")
	}
	if _, err := os.Lstat(filepath.Join(agent.Workspace, "open")); err == nil {
		t.Error("one of them worked")
	}
	agent.OK("wasi", op{Op: "rename", Path: "naïve file.txt", Text: "open"}.json())
	agent.OK("wasi", op{Op: "symlink", Path: "alias", Text: "open"}.json())
	equal(t, contents(agent.Workspace, "alias"), "text")
}

func TestAReadOnlyToolRunsWithoutTheWriteGrants(t *testing.T) {
	agent := guarded(t, "write")
	equal(t, agent.OK("wasi_read_only", op{Op: "read", Path: "naïve file.txt"}.json()), "text")
	agent.Fails("wasi_read_only", op{Op: "write", Path: "new"}.json(), "read-only")
}

func TestFileLimitsNameTheirSetting(t *testing.T) {
	binding := wasm.Binding{Allow: []string{"write"}, Limits: wasm.Limits{CreatedFiles: 20, WrittenBytes: 1 << 20}}
	agent := probe(t, testguest.Setup{Binding: binding, Files: map[string]string{"file": ""}})
	agent.Fails("wasi", op{Op: "open_many", Path: "file", Count: 20_000}.json(), "number 257", "limits.open_files")
	agent.OK("wasi", op{Op: "open_many", Path: "file", Count: 256}.json())
	agent.Fails("wasi", op{Op: "create_many", Path: "new", Count: 100}.json(), "number 21", "limits.created_files")
	agent.Fails("wasi", op{Op: "write_far", Path: "file"}.json(), "limits.written_bytes")
	agent.Fails("fs", op{Op: "patch", Path: "file", Text: "x", Count: 1 << 40}.json(), "limits.written_bytes")
	equal(t, contents(agent.Workspace, "file"), "")
}

func TestOnlyAPathThatTheUserJoinedLeavesTheWorkspace(t *testing.T) {
	outside := t.TempDir()
	testguest.WriteFiles(t, outside, map[string]string{"file": "text"})
	read, write := op{Op: "read", Path: outside + "/file"}.json(), op{Op: "write", Path: outside + "/file"}.json()
	joining := func(access sandboxfs.Access) *testguest.Agent {
		return probe(t, testguest.Setup{Binding: wasm.Binding{Allow: []string{"write:" + outside}, Join: access}})
	}
	joining("").Fails("wasi", read, "denied")
	equal(t, joining(sandboxfs.Read).OK("wasi", read), "text")
	joining(sandboxfs.Read).Fails("wasi", write, "denied")
	joining(sandboxfs.Write).OK("wasi", write)
}

func TestHostFunctionsWorkOnRangesAndTrees(t *testing.T) {
	agent := probe(t, testguest.Setup{Binding: wasm.Binding{Allow: []string{"write"}, Limits: wasm.Limits{Message: 2 << 20}}})
	do := func(o op) string { return agent.OK("fs", o.json()) }
	do(op{Op: "mkdir", Path: "dir"})
	equal(t, do(op{Op: "create", Path: "dir/file", Text: "abc"}), "")
	equal(t, do(op{Op: "create", Path: "dir/file", Text: "lost"}), "exists")
	do(op{Op: "append", Path: "dir/file", Text: "def"})
	do(op{Op: "patch", Path: "dir/file", Text: "X", Count: 1})
	equal(t, do(op{Op: "range", Path: "dir/file", Count: 1}), "Xcd false")
	equal(t, do(op{Op: "range", Path: "dir/file", Count: 3}), "def true")
	equal(t, do(op{Op: "range", Path: "dir/file", Count: 99}), " true")
	do(op{Op: "copy", Path: "dir", Text: "copy"})
	do(op{Op: "remove_all", Path: "dir"})
	equal(t, contents(agent.Workspace, "copy/file")+contents(agent.Workspace, "dir/file"), "aXcdef(missing)")
	resolved, err := filepath.EvalSymlinks(agent.Workspace)
	must(t, err)
	equal(t, do(op{Op: "canonicalize", Path: "copy/../copy/file"}), resolved+"/copy/file")

	do(op{Op: "write", Path: "large", Text: "0123456789", Count: 500_000})
	equal(t, contents(agent.Workspace, "large") == strings.Repeat("0123456789", 500_000), true)
	equal(t, do(op{Op: "size", Path: "large"}), "5000000")
}

func TestALongListingComesInPages(t *testing.T) {
	files := map[string]string{}
	for i := range 600 {
		files[fmt.Sprintf("%0200d", i)] = ""
	}
	agent := probe(t, testguest.Setup{Files: files, Binding: wasm.Binding{Allow: []string{"read"}, Limits: wasm.Limits{Message: 64 << 10}}})
	equal(t, agent.OK("fs", op{Op: "count", Path: "."}.json()), "600")
}

func TestAFileOperationNamesItsEnvironmentAndWASISeesTheFirst(t *testing.T) {
	var environments []registry.Environment
	for _, id := range []string{"first", "second"} {
		dir := t.TempDir()
		testguest.WriteFiles(t, dir, map[string]string{"file": id})
		context, err := sandboxfs.ReadOnly.Context(dir)
		must(t, err)
		environments = append(environments, registry.Environment{ID: id, Dir: dir, Context: context})
	}
	agent := probe(t, testguest.Setup{Binding: allowing("write"), Session: host.Config{Environments: environments}})
	equal(t, agent.OK("wasi", op{Op: "read", Path: "file"}.json()), "first")
	equal(t, agent.OK("fs", op{Op: "read", Path: "file", In: "second"}.json()), "second")
	agent.Fails("fs", op{Op: "read", Path: "file", In: "third"}.json(), `no environment "third"`)
	// The grant does not widen the context.
	agent.Fails("fs", op{Op: "write", Path: "file", In: "second"}.json(), "denied")
}

func TestATraceHasEachHostCallAndItsVerdict(t *testing.T) {
	var traced []string
	binding := wasm.Binding{Allow: []string{"read"}, Trace: func(trace wasm.Trace) {
		traced = append(traced, fmt.Sprint(trace.Grant, " ", trace.Denied))
	}}
	agent := probe(t, testguest.Setup{Binding: binding, Files: map[string]string{"file": ""}})
	agent.OK("fs", op{Op: "read", Path: "file"}.json())
	agent.Fails("fs", op{Op: "write", Path: "file"}.json())
	agent.Fails("act", op{Op: "history", Count: 1}.json())
	for _, want := range []string{"read:file false", "write:file true", "history true"} {
		if !slices.Contains(traced, want) {
			t.Errorf("no %q in %q", want, traced)
		}
	}
}
