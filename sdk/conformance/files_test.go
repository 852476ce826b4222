package conformance

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/internal/wasi"
	"github.com/wasmhost/wasmhost/registry"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

// smallMessages makes a modest list take several pages.
var smallMessages = wasm.Binding{Limits: wasm.Limits{Message: 64 << 10}}

func (s session) path(name string) string { return filepath.Join(s.Workspace, name) }

func (s session) hasFile(name, want string) {
	s.Helper()
	data, err := os.ReadFile(s.path(name))
	s.must(err)
	s.same("the file "+name, string(data), want)
}

func TestFilesAreReadAndWrittenInRanges(t *testing.T) {
	eachGuest(t, func(g guest) {
		s := g.start(testguest.Setup{}, "write")
		s.do(`{"op":"fs_write","path":"é","data":"00ff","mode":"new"}`, "{}")
		s.refuse(`{"op":"fs_write","path":"é","mode":"new"}`, "exists")
		s.do(`{"op":"fs_write","path":"é","data":"616263","mode":"append"}`, "{}")
		s.do(`{"op":"fs_write","path":"é","data":"5f","mode":"at","offset":3}`, "{}")
		s.hasFile("é", "\x00\xffa_c")
		s.do(`{"op":"fs_read","path":"é"}`, `{"data":"00ff615f63","eof":true}`)
		s.do(`{"op":"fs_read","path":"é","offset":1,"length":2}`, `{"data":"ff61","eof":false}`)
		s.do(`{"op":"fs_read","path":"é","offset":4294967297}`, `{"data":"","eof":true}`)
		s.do(`{"op":"fs_write","path":"é"}`, "{}")
		s.do(`{"op":"transfer","path":"é","to":"empty"}`, "{}")
		s.hasFile("empty", "")
		s.refuse(`{"op":"transfer","path":"missing","to":"é"}`, "not_found", "missing")
		s.refuse(`{"op":"fs_read"}`, "invalid")
	})
}

func TestAFileMayBeLargerThanAMessage(t *testing.T) {
	data := make([]byte, 5<<20+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	large := string(data)
	eachGuest(t, func(g guest) {
		s := g.start(testguest.Setup{
			Binding: wasm.Binding{Limits: wasm.Limits{Message: 2 << 20}},
			Files:   map[string]string{"large": large, "replace": large + "old", "append": "old", "at": "old"},
		}, "write")
		s.do(`{"op":"transfer","path":"large","to":"replace"}`, "{}")
		s.do(`{"op":"transfer","path":"large","to":"new","mode":"new"}`, "{}")
		s.do(`{"op":"transfer","path":"large","to":"append","mode":"append"}`, "{}")
		s.do(`{"op":"transfer","path":"large","to":"at","mode":"at","offset":1}`, "{}")
		s.refuse(`{"op":"transfer","path":"large","to":"append","mode":"new"}`, "exists")
		for name, before := range map[string]string{"replace": "", "new": "", "append": "old", "at": "o"} {
			s.hasFile(name, before+large)
		}
	})
}

func TestFoldersAreMadeListedCopiedAndRemoved(t *testing.T) {
	eachGuest(t, func(g guest) {
		s := g.start(testguest.Setup{Files: map[string]string{"a/file": "text"}}, "write")
		s.refuse(`{"op":"fs_mkdir","path":"a/b/c"}`, "not_found")
		s.do(`{"op":"fs_mkdir","path":"a/b/c","recursive":true}`, "{}")
		s.do(`{"op":"fs_list","path":"a/b/c"}`, `{"entries":[]}`)
		s.do(`{"op":"fs_copy","path":"a","to":"copy","recursive":true}`, "{}")
		s.do(`{"op":"fs_list","path":"copy"}`, `{"entries":["b directory","file file"]}`)
		s.hasFile("copy/file", "text")
		s.Fails("host", `{"op":"fs_remove","path":"a"}`)
		s.do(`{"op":"fs_remove","path":"a","recursive":true}`, "{}")
		s.do(`{"op":"fs_list","path":"."}`, `{"entries":["copy directory"]}`)
		if g.language != build.LanguageGo { // whose Copy is always recursive
			s.Fails("host", `{"op":"fs_copy","path":"copy","to":"again"}`)
		}
	})
}

func TestFilesAndLinksAreDescribed(t *testing.T) {
	eachGuest(t, func(g guest) {
		s := g.start(testguest.Setup{Files: map[string]string{"file": "text"}}, "read")
		g.must(os.Symlink("file", s.path("link")))
		g.must(os.Chtimes(s.path("file"), time.Time{}, time.UnixMilli(1_700_000_000_123)))
		s.do(`{"op":"fs_stat","path":"link"}`, `{"type":"file","size":4,"modified_ms":1700000000123}`)
		link, err := os.Lstat(s.path("link"))
		g.must(err)
		s.do(`{"op":"fs_stat","path":"link","no_follow":true}`, fmt.Sprintf(`{"type":"symlink","size":4,"modified_ms":%d}`, link.ModTime().UnixMilli()))
		g.must(os.Chtimes(s.path("file"), time.Time{}, time.UnixMilli(-1000)))
		s.do(`{"op":"fs_stat","path":"file"}`, `{"type":"file","size":4,"modified_ms":-1000}`)
		resolved, err := filepath.EvalSymlinks(s.path("file"))
		g.must(err)
		s.do(`{"op":"fs_canonicalize","path":"link"}`, encode(map[string]string{"path": wasi.GuestPath(resolved)}))
		s.do(`{"op":"fs_list","path":"."}`, `{"entries":["file file","link symlink"]}`)
		s.refuse(`{"op":"fs_write","path":"file"}`, "denied", "--allow write")
	})
}

func TestAFolderIsListedInPagesWhateverItsNames(t *testing.T) {
	dir := t.TempDir()
	var want []string
	for i := range 2000 {
		// Most names have a byte of Latin-1, where the file system takes that. It sorts after U+FFFD.
		name := fmt.Sprintf("%04d\xfc", i)
		if i%10 == 0 || os.WriteFile(filepath.Join(dir, name), nil, 0o644) != nil {
			name = name[:4]
			testguest.WriteFiles(t, dir, map[string]string{name: ""})
		}
		want = append(want, strings.ToValidUTF8(name, "\uFFFD")+" file")
	}
	eachGuest(t, func(g guest) {
		s := g.start(testguest.Setup{Binding: smallMessages, Session: host.Config{Workspace: dir}}, "read")
		s.do(`{"op":"fs_list","path":"."}`, `{"entries":`+encode(want)+"}")
	})
}

func TestEachEnvironmentHasItsOwnFiles(t *testing.T) {
	eachGuest(t, func(g guest) {
		var environments []registry.Environment
		for _, id := range []string{"first", "second"} {
			dir := g.TempDir()
			testguest.WriteFiles(g, dir, map[string]string{id: ""})
			context, err := sandboxfs.WorkspaceWrite.Context(dir)
			g.must(err)
			environments = append(environments, registry.Environment{ID: id, Dir: dir, Context: context})
		}
		s := g.start(testguest.Setup{Session: host.Config{Environments: environments}}, "read")
		s.do(`{"op":"fs_list","path":"."}`, `{"entries":["first file"]}`)
		s.do(`{"op":"fs_list","path":".","environment":"second"}`, `{"entries":["second file"]}`)
		s.refuse(`{"op":"fs_list","path":".","environment":"third"}`, "not_found", "third")
		g.same("the second", s.snapshot(host.Request{}).Environments[1].Cwd, wasi.GuestPath(environments[1].Dir))
	})
}

func TestTheStandardLibraryWorksInEachCallsWorkspace(t *testing.T) {
	eachGuest(t, func(g guest) {
		if !g.hasWASI() {
			g.Skip("the guest does not use WASI")
		}
		const copyFile = `{"op":"wasi","path":"a/in","to":"out","message":"one\ntwo\nunfinished"}`
		for _, text := range []string{"one workspace", "another"} {
			s := g.start(testguest.Setup{Files: map[string]string{"a/in": text}}, "write")
			s.do(copyFile, "{}")
			s.hasFile("out", text)
			g.same("the log", s.Log(), "one\ntwo\nunfinished\n")
		}
		g.start(testguest.Setup{Files: map[string]string{"a/in": ""}}, "read").Fails("host", copyFile, "--allow write")
	})
}
