package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"wasmhost": main})
}

// TestScripts runs testdata/*.txtar, each in a folder of its own, with a home
// in $WORK/home. $REPO is the repository.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Values[scriptT{}] = env.T()
			env.Setenv("REPO", testguest.Root())
			env.Setenv("WASMHOST_HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("WASMHOST_CACHE", testguest.CacheDir())
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// status N COMMAND... runs a command that must exit with N.
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				got := 0
				if err := ts.Exec(args[1], args[2:]...); err != nil {
					exit, ok := errors.AsType[*exec.ExitError](err)
					if !ok {
						ts.Fatalf("%v", err)
					}
					got = exit.ExitCode()
				}
				if strconv.Itoa(got) != args[0] {
					ts.Fatalf("the exit status is %d, not %s", got, args[0])
				}
			},
			// stamp MANIFEST FILE writes a tiny module with the manifest in a JSON file.
			"stamp": func(ts *testscript.TestScript, _ bool, args []string) {
				var manifest abi.Manifest
				ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &manifest))
				ts.Check(os.WriteFile(ts.MkAbs(args[1]), testguest.Stamped(scriptT{t, ts}, manifest), 0o644))
			},
			// copydir FROM TO copies a folder.
			"copydir": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(args[0])))
			},
			// website DIR serves a folder at $SITE.
			"website": func(ts *testscript.TestScript, _ bool, args []string) {
				server := httptest.NewServer(http.FileServer(http.Dir(ts.MkAbs(args[0]))))
				ts.Defer(server.Close)
				ts.Setenv("SITE", server.URL)
			},
			// usego lets the script build Go source, from the caches that the tests have.
			"usego": func(ts *testscript.TestScript, _ bool, _ []string) {
				for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOPROXY"} {
					value, err := exec.Command("go", "env", name).Output()
					ts.Check(err)
					ts.Setenv(name, strings.TrimSpace(string(value)))
				}
			},
			// block PAGE LANGUAGE FILE writes the first code in that language of a page of the manual.
			"block": func(ts *testscript.TestScript, _ bool, args []string) {
				block := regexp.MustCompile("(?s)```" + args[1] + "\n(.*?)```").FindStringSubmatch(ts.ReadFile(args[0]))[1]
				ts.Check(os.WriteFile(ts.MkAbs(args[2]), []byte(block), 0o644))
			},
			// toolchain LANGUAGE lets the script build Rust or C, or skips it.
			"toolchain": func(ts *testscript.TestScript, _ bool, args []string) {
				testguest.Toolchain(scriptT{t, ts}, build.Language(args[0]))
				home, _ := os.UserHomeDir()
				ts.Setenv("CARGO_HOME", cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(home, ".cargo")))
				ts.Setenv("CARGO_TARGET_DIR", filepath.Join(cmp.Or(testguest.CacheDir(), ts.Getenv("WORK")), "cargo-scripts"))
				ts.Setenv("RUSTUP_HOME", cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")))
			},
			// guest PATH FILE writes a guest of the repository, built and compiled.
			"guest": func(ts *testscript.TestScript, _ bool, args []string) {
				t := scriptT{t, ts}
				testguest.Load(t, args[0])
				ts.Check(os.WriteFile(ts.MkAbs(args[1]), testguest.Code(t, args[0]), 0o644))
			},
		},
	})
}

// scriptT fails the script, which runs on a goroutine of its own, instead of the test.
type scriptT struct {
	testing.TB
	script *testscript.TestScript
}

func (t scriptT) Fatalf(format string, values ...any) { t.script.Fatalf(format, values...) }

func (t scriptT) Skipf(format string, values ...any) {
	t.script.Value(scriptT{}).(testscript.T).Skip(fmt.Sprintf(format, values...))
}

func TestTheFirstCommandOfTheREADME(t *testing.T) {
	testguest.Load(t, "guests/editor")
	command := exec.Command("wasmhost", "call", "--load", "./guests/editor", "--allow", "read", "editor.search", "pattern=func main")
	command.Dir = testguest.Root()
	command.Env = append(command.Environ(), "WASMHOST_HOME="+t.TempDir(), "WASMHOST_CACHE="+testguest.CacheDir())
	output, err := command.CombinedOutput()
	if err != nil || !regexp.MustCompile(`(?m)^cmd/wasmhost/main.go:\d+:func main\(\) \{$`).Match(output) {
		t.Errorf("%v: %s", err, output)
	}
}

func TestEveryCommandHasAnExampleInItsHelp(t *testing.T) {
	for commands := rootCommand().Commands(); len(commands) > 0; commands = commands[1:] {
		if commands = append(commands, commands[0].Commands()...); !commands[0].HasSubCommands() && commands[0].Example == "" {
			t.Errorf("%s has none", commands[0].CommandPath())
		}
	}
}
