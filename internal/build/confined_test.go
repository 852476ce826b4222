package build_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

const (
	goMod     = "module example.test/plugin\ngo 1.24\n"
	emptyMain = "package main\nfunc main() {}\n"
	usesOther = "package main\nimport \"example.test/private\"\nfunc main() { println(private.Text) }\n"
	replaces  = goMod + "require example.test/private v0.0.0\nreplace example.test/private => "
)

// world has a private module beside the folder plugin, and no network.
func world(t *testing.T, files, links map[string]string) (dir string) {
	t.Setenv("GOPROXY", "off")
	dir = t.TempDir()
	testguest.WriteFiles(t, dir, map[string]string{
		"private/go.mod": "module example.test/private\ngo 1.24\n", "private/p.go": "package private\nconst Text = \"hidden\"\n",
		"private/main.txt": emptyMain, "plugin/go.mod": goMod, "plugin/main.go": emptyMain,
	})
	testguest.WriteFiles(t, dir, files)
	for link, target := range links {
		os.Remove(filepath.Join(dir, link))
		if err := os.Symlink(filepath.Join(dir, target), filepath.Join(dir, link)); err != nil {
			t.Skip(err)
		}
	}
	return dir
}

func TestAStrangersSourceCannotReachOutside(t *testing.T) {
	type files = map[string]string
	for name, c := range map[string]struct {
		files, links files
		want         string
	}{
		"replace":         {files{"plugin/go.mod": replaces + "../private\n", "plugin/main.go": usesOther}, nil, "from outside the source"},
		"replace by link": {files{"plugin/go.mod": replaces + "./in\n", "plugin/main.go": usesOther}, files{"plugin/in": "private"}, "from outside the source"},
		"replace as SDK": {files{
			"plugin/go.mod":  strings.ReplaceAll(replaces, "example.test/private", "github.com/wasmhost/wasmhost") + "../private\n",
			"plugin/main.go": strings.ReplaceAll(usesOther, "example.test/private", "github.com/wasmhost/wasmhost"),
		}, nil, "from outside the source"},
		"go.work":       {files{"plugin/go.work": "go 1.24\nuse .\nuse ../private\n", "plugin/main.go": usesOther}, nil, "no required module provides"},
		"linked go.mod": {nil, files{"plugin/go.mod": "private/go.mod"}, "no go.mod of its own"},
		"linked file":   {nil, files{"plugin/main.go": "private/main.txt"}, "from outside the source"},
		"linked embed":  {files{"plugin/main.go": "package main\nimport _ \"embed\"\n//go:embed t\nvar t string\nfunc main() {}\n"}, files{"plugin/t": "private/p.go"}, "cannot embed"},
		"assembly":      {files{"plugin/a.s": "#include \"../private/p.go\"\n"}, nil, "assembly"},
		"cgo":           {files{"plugin/main.go": "package main\nimport \"C\"\nfunc main() {}\n"}, nil, "build constraints exclude"},
		"toolchain":     {files{"plugin/go.mod": "module example.test/plugin\ngo 1.999.0\n"}, nil, "GOTOOLCHAIN=local"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := build.ConfinedGo(t.Context(), filepath.Join(world(t, c.files, c.links), "plugin"), "", "")
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAGoModAboveTheRootIsNotUsed(t *testing.T) {
	sub := filepath.Join(world(t, map[string]string{"plugin/sub/main.go": emptyMain}, nil), "plugin", "sub")
	if _, err := build.ConfinedGo(t.Context(), sub, sub, ""); err == nil || !strings.Contains(err.Error(), "no go.mod of its own") {
		t.Errorf("got %v", err)
	}
}

func TestBuildingRunsNothingAndChangesNothing(t *testing.T) {
	dir := world(t, map[string]string{
		"plugin/go.mod":    strings.Replace(replaces, "go 1.24\n", "go 1.24\ntoolchain go1.999.0\n", 1) + "./in\n",
		"plugin/main.go":   "//go:generate touch generated\n" + usesOther,
		"plugin/in/go.mod": "module example.test/private\n", "plugin/in/p.go": "package private\nconst Text = \"its own text\"\n",
		"plugin/.git/HEAD": "stamping would fail on this",
	}, nil)
	t.Setenv("GOFLAGS", "-toolexec=no-such-program -mod=mod -buildvcs=true")
	t.Setenv("GOTOOLCHAIN", "auto")
	state := func() string {
		names, _ := filepath.Glob(filepath.Join(dir, "plugin", "*"))
		text, _ := os.ReadFile(filepath.Join(dir, "plugin", "go.mod"))
		return strings.Join(names, " ") + string(text)
	}
	before := state()
	code, err := build.ConfinedGo(t.Context(), filepath.Join(dir, "plugin"), "", "")
	if err != nil || !bytes.Contains(code, []byte("its own text")) || state() != before {
		t.Errorf("%v, and the folder has %s", err, state())
	}
}

func TestModulesComeOnlyThroughTheUsersProxies(t *testing.T) {
	for proxies, want := range map[string]string{"https://a,direct": "https://a", "https://a|https://b|direct": "https://a|https://b", "https://a, direct": "https://a", "direct": "off", "off": "off"} {
		if got := build.WithoutDirect(proxies); got != want {
			t.Errorf("%s becomes %s", proxies, got)
		}
	}
}
