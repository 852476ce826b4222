package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/wasmhost/wasmhost/internal/testguest"
)

// A reader works in an empty folder, with no network.
type reader struct {
	t    *testing.T
	dir  string
	vars []string
}

func newReader(t *testing.T) *reader {
	t.Parallel()
	return &reader{t, t.TempDir(), []string{
		"WASMHOST_HOME=" + t.TempDir(), "WASMHOST_CACHE=" + testguest.CacheDir(), "GOPROXY=off", "CLONE=" + testguest.Root(),
	}}
}

// types runs a line in a shell, and returns its stdout followed by its stderr.
func (r *reader) types(line string) string {
	r.t.Helper()
	var stderr bytes.Buffer
	command := exec.Command(testguest.Program(r.t, "sh"), "-c", line)
	command.Dir, command.Stderr = r.dir, &stderr
	command.Env = append(command.Environ(), r.vars...)
	stdout, err := command.Output()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s%s", line, err, stdout, &stderr)
	}
	return string(stdout) + stderr.String()
}

var codeBlock = regexp.MustCompile("(?ms)^```(\\w+) ?(\\S*)\n(.*?)^```$")

// follows saves each block of a page that names a file, and types each command
// of its console blocks, whose output must be as shown. Three dots stand for any text.
func (r *reader) follows(page string) {
	text, err := os.ReadFile(filepath.Join(testguest.Root(), "docs", page))
	if err != nil {
		r.t.Fatal(err)
	}
	typed := false
	for _, block := range codeBlock.FindAllStringSubmatch(string(text), -1) {
		if kind, file, body := block[1], block[2], block[3]; file != "" {
			testguest.WriteFiles(r.t, r.dir, map[string]string{file: body})
		} else if kind == "console" {
			for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(body, -1)[1:] {
				line, shown, _ := strings.Cut(step, "\n")
				want := strings.ReplaceAll(regexp.QuoteMeta(shown), `\.\.\.`, ".*")
				if got := r.types(line); !regexp.MustCompile(`(?s)\A` + want + `\z`).MatchString(got) {
					r.t.Errorf("%s printed\n%s\nand the page shows\n%s", line, got, shown)
				}
				typed = true
			}
		}
	}
	if !typed {
		r.t.Errorf("%s has no commands", page)
	}
}

func TestTheTutorialWorksAsWritten(t *testing.T) { newReader(t).follows("writing-a-tool.md") }

func TestANewProjectCanBeTestedFromGo(t *testing.T) {
	r := newReader(t)
	r.types("wasmhost new hello")
	// A workspace reads the go.mod of every module, even of those that no build has fetched.
	r.vars = append(r.vars, "GOPROXY="+os.Getenv("GOPROXY"))
	r.follows("testing.md")

	// The test's own package does not have this file, and its cached result must not outlive it.
	testguest.WriteFiles(t, r.dir, map[string]string{"hello/more_wasip1.go": "package main\nvar _ = nowhere\n"})
	if got := r.types("cd hello && ! go test ."); !strings.Contains(got, "undefined: nowhere") {
		t.Errorf("got %s", got)
	}
}

func TestAProjectNeedsNoCloneAndMovesToThePublishedSDK(t *testing.T) {
	r := newReader(t)
	// An empty module cache gets what building wasmhost downloaded, and nothing is looked up.
	proxy, published := "file://"+filepath.ToSlash(strings.TrimSpace(r.types("go env GOMODCACHE")))+"/cache/download", publishSDK(t)
	r.vars = append(r.vars, "GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw", "GOSUMDB=off", "GONOPROXY=none")
	r.types("wasmhost new hello && cd hello && GOPROXY=" + proxy + " go mod download")
	const sources = "cd hello && wasmhost test && GOOS=wasip1 GOARCH=wasm go list -deps -f '{{.Dir}}'"
	if got := r.types(sources); strings.Contains(got, testguest.Root()+"/") || !strings.Contains(got, "hello/sdk/abi/guest\n") {
		t.Errorf("it is built from %s", got)
	}

	// The tests of the SDK's libraries may need modules that are not here, hence -e.
	r.types("cd hello && rm -r sdk && grep -v 'remove this line' go.mod >less && mv less go.mod && GOPROXY=file://" + published + "," + proxy + " go mod tidy -e")
	if got := r.types(sources); !strings.Contains(got, "wasmhost@v0.1.0/abi/guest\n") {
		t.Errorf("it is built from %s", got)
	}
}

// publishSDK returns the folder of a module proxy that has the repository's SDK.
func publishSDK(t *testing.T) string {
	version, source, proxy := module.Version{Path: "github.com/wasmhost/wasmhost", Version: "v0.1.0"}, t.TempDir(), t.TempDir()
	goMod, err := os.ReadFile(filepath.Join(testguest.Root(), "go.mod"))
	testguest.WriteFiles(t, source, map[string]string{"go.mod": string(goMod)})
	for _, dir := range []string{"abi", "internal/infer"} {
		must(t, os.CopyFS(filepath.Join(source, dir), os.DirFS(filepath.Join(testguest.Root(), dir))))
	}
	var archive bytes.Buffer
	if err := errors.Join(err, zip.CreateFromDir(&archive, version, source)); err != nil {
		t.Fatal(err)
	}
	testguest.WriteFiles(t, filepath.Join(proxy, version.Path, "@v"), map[string]string{
		"v0.1.0.info": `{"Version": "v0.1.0"}`, "v0.1.0.mod": string(goMod), "v0.1.0.zip": archive.String(),
	})
	return filepath.ToSlash(proxy)
}
