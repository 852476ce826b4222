package source

import (
	"bytes"
	"net/http"
	"net/http/cgi"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/internal/testguest"
)

// newRepository returns a repository's folder, which is named m.git, and a way to commit files to it.
func newRepository(t *testing.T) (dir string, commit func(tree)) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	dir = filepath.Join(t.TempDir(), "m.git")
	run(t, "", "git", "init", "--quiet", dir)
	run(t, dir, "git", "config", "uploadpack.allowFilter", "true")
	return dir, func(files tree) {
		testguest.WriteFiles(t, dir, files)
		run(t, dir, "git", "add", "--all")
		run(t, dir, "git", "-c", "user.name=test", "-c", "user.email=test@example.test", "commit", "--quiet", "--message=change")
	}
}

func TestARepositoryIsAMarketplaceAtAnyRef(t *testing.T) {
	dir, commit := newRepository(t)
	key, large := newKey(t), strings.Repeat(module, 50_000)
	commit(tree{catalogFile: listOf("m", entryOf("words", "./modules/wörds.wasm")), "modules/wörds.wasm": module})
	first := run(t, dir, "git", "rev-parse", "HEAD")
	run(t, dir, "git", "tag", "release/1")
	backend := &cgi.Handler{Path: testguest.Program(t, "git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(dir), "GIT_HTTP_EXPORT_ALL=1"}}
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if moved, found := strings.CutPrefix(r.URL.RequestURI(), "/moved"); found {
			http.Redirect(w, r, moved, http.StatusFound)
		} else {
			backend.ServeHTTP(w, r)
		}
	})
	c := newClient(t, Config{})
	for name, location := range (tree{"path": dir, "http": server + "/m.git", "tag": server + "/m.git#release/1", "commit": "git+" + server + "/m.git#" + first}) {
		if listing := must(c.AddMarketplace(t.Context(), location, name)); listing.Kind != Git || idsOf(listing.Entries) != "words@"+name {
			t.Errorf("got %+v", listing)
		}
	}
	commit(tree{"modules/wörds.wasm": large, "modules/wörds.wasm.minisig": sign(key, large, "words", "2.0.0")})
	wantModule(t, c, "words@path", large)
	wantModule(t, c, "words@tag", module)
	wantModule(t, c, "words@commit", module)
	if got := wantModule(t, c, "words@http", large).Signature; got == nil || got.Key != key.Public() {
		t.Errorf("got %+v", got)
	}
	wantRefusal(t, newClient(t, Config{Home: c.config.Home, MaxModule: 1024}), "words@http", "limits.module")
	wantError(t, second(c.AddMarketplace(t.Context(), server+"/m.git#nowhere", "x")), "git fetch failed")
	wantError(t, second(c.AddMarketplace(t.Context(), server+"/moved/m.git", "x")), "302")
}

func TestARepositoryCannotNameAFileOutsideItself(t *testing.T) {
	dir, commit := newRepository(t)
	outside := folder(t, tree{"m.wasm": module, "main.go": "package main\nfunc main() {}\n"})
	testguest.WriteFiles(t, dir, tree{"go.mod": "module m\ngo 1.24\n", "linked/README": "", "own/main.go": "package main\nfunc main() { println(\"its own text\") }\n"})
	for link, target := range (tree{"link.wasm": "m.wasm", "folder": ".", "linked/main.go": "main.go"}) {
		if err := os.Symlink(filepath.Join(outside, target), filepath.Join(dir, link)); err != nil {
			t.Skip(err)
		}
	}
	commit(tree{catalogFile: listOf("m", entryOf("up", "a/../../m.wasm"), entryOf("absolute", filepath.Join(outside, "m.wasm")), entryOf("url", "file://"+outside),
		entryOf("link", "link.wasm"), entryOf("through", "folder/m.wasm"), entryOf("source", "linked"), entryOf("option", "--help"), entryOf("own", "own"))})
	c := newClient(t, Config{})
	must(c.AddMarketplace(t.Context(), dir, ""))
	for name, want := range (tree{
		"up": "outside the repository", "absolute": "outside the repository", "url": "must have a host", "link": "links are not followed",
		"through": "does not exist", "source": "no Go source", "option": "does not exist",
	}) {
		wantRefusal(t, c, name+"@m", want)
	}
	commit(tree{".gitattributes": "*.go filter=change\n"})
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(folder(t, tree{"config": "[filter \"change\"]\nsmudge = sed s/own/changed/\n"}), "config"))
	if !bytes.Contains(must(c.Fetch(t.Context(), "own", "")).Code, []byte("its own text")) {
		t.Error("its own source, unfiltered, is not what was built")
	}
	commit(tree{"zeros": strings.Repeat("\x00", 1<<20)})
	wantRefusal(t, newClient(t, Config{Home: c.config.Home, MaxModule: 64 << 10}), "own@m", "expands past")
}

func TestARepositorysAddressAndRefStayText(t *testing.T) {
	for _, location := range []string{
		"--upload-pack=x.git", "git+ext::program", "fd::3.git", "ssh://-oProxyCommand=x/m.git", "me@-oProxyCommand=x:m", "git://git.test/m.git",
		"http://git.test/m.git", "https://me:token@git.test/m.git", "ssh://me:token@git.test/m.git", "m.git#--upload-pack=x", "m.git#a:refs/b", "m.git#a b", "m.git#*",
	} {
		if m, err := locate(location); err == nil {
			t.Errorf("%s is taken for %+v", location, m)
		}
	}
	for _, location := range []string{"git@git.test:acme/m", "ssh://git@git.test:22/m#v1.0", "https://git.test/m.git#main"} {
		if m := must(locate(location)); m.Kind != Git || m.Location != location || m.host().Hostname() != "git.test" {
			t.Errorf("%s is taken for %+v", location, m)
		}
	}
}
