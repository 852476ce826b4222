package cases_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/cases"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/internal/trial"
)

const errand = "internal/trial/testdata/errand"

var engine = sync.OnceValues(func() (*wasm.Engine, error) { return trial.NewEngine(wasm.Config{CacheDir: trial.CacheDir()}) })

func runner(t *testing.T) cases.Runner {
	e, err := engine()
	if err != nil {
		t.Fatal(err)
	}
	module, err := e.Load(t.Context(), testguest.Code(t, errand))
	if err != nil {
		t.Fatal(err)
	}
	return cases.Runner{Module: module}
}

func write(t *testing.T, toml, expected string) cases.Case {
	dir := t.TempDir()
	testguest.WriteFiles(t, dir, map[string]string{"it.toml": toml, "it.expected": expected})
	return cases.Case(filepath.Join(dir, "it"))
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestCasesPassHoweverAnEditorSavedThem(t *testing.T) {
	r := runner(t)
	found, err := cases.Find(filepath.Join(testguest.Root(), errand))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range found {
		if report, err := r.Run(t.Context(), c); err != nil || report.Diff != "" {
			t.Errorf("%s: %v\n%s", c.Name(), err, report.Diff)
		}
		toml, expected := read(t, string(c)+".toml"), read(t, string(c)+".expected")
		for name, saved := range map[string]cases.Case{
			"Windows":       write(t, "\uFEFF"+strings.ReplaceAll(toml, "\n", "\r\n"), "\uFEFF"+strings.ReplaceAll(expected, "\n", "\r\n")),
			"no last break": write(t, strings.TrimSpace(toml), strings.TrimSpace(expected)),
			"stray blanks":  write(t, "\n"+toml+"\n\n", "\n"+strings.ReplaceAll(expected, "\n", " \n")+"\n\n"),
		} {
			if _, err := os.Stat(string(c)); err == nil {
				if err := os.CopyFS(string(saved), os.DirFS(string(c))); err != nil {
					t.Fatal(err)
				}
			}
			if report, err := r.Run(t.Context(), saved); err != nil || report.Diff != "" {
				t.Errorf("%s, %s: %v\n%s", c.Name(), name, err, report.Diff)
			}
		}
	}
}

func TestADifferenceIsShownAndOnlyUpdateWritesIt(t *testing.T) {
	const old, now = "-- text --\nI\nII\n-- succeeded --\n", "-- text --\nI\n-- succeeded --\n"
	r, c := runner(t), write(t, "tool = 'steps'\ninput = 'count'", old)
	for _, step := range []struct {
		update, differs bool
		file            string
	}{{false, true, old}, {true, true, now}, {false, false, now}} {
		r.Update = step.update
		report, err := r.Run(t.Context(), c)
		if got := read(t, string(c)+".expected"); err != nil || strings.Contains(report.Diff, "\n I\n-II\n") != step.differs || got != step.file {
			t.Fatalf("%+v: %v, the diff is %q and the file %q", step, err, report.Diff, got)
		}
	}
}

func TestABrokenCaseNamesItsCauseAndUpdatesNothing(t *testing.T) {
	r := runner(t)
	r.Update = true
	const steps = "tool = 'steps'\n"
	for toml, want := range map[string]string{
		"":                                      "it names no tool",
		"tool = steps":                          "line 1",
		"tool = 'stepz'":                        "steps",
		"version = 2\nnews = 1":                 "upgrade wasmhost",
		"t\x00o\x00":                            "not UTF-8",
		steps + "argument = {}":                 "did you mean arguments",
		steps + "arguments = '{}'":              "it must be a table",
		steps + "arguments = {a = nan}":         "cannot be JSON",
		steps + "input = 'a'\n[arguments]\nb=1": "both arguments and input",
		steps + "[files]\ninput = 1":            "line 3",
		steps + "[files]\na.txt = 'x'":          "quotes around",
		steps + "[files]\n'../a' = ''":          "inside the workspace",
		steps + "allow = ['reed']":              "reed",
		steps + "settings = {colour = 'red'}":   "color",
		steps + "[[http]]\nurl = 'example.com'": "[[http]] number 1",
		steps + "input = 'GET https://api.example.com/a'\n[[http]]\nurl = 'https://api.example.com/b'": "no reply to GET https://api.example.com/a",
	} {
		c := write(t, toml, "kept")
		if _, err := r.Run(t.Context(), c); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "it.toml") {
			t.Errorf("%q: got %v, want %s", toml, err, want)
		}
		if got := read(t, string(c)+".expected"); got != "kept" {
			t.Errorf("%q wrote %q", toml, got)
		}
	}
}

func TestACaseDoesNotWriteThroughALinkInItsFolder(t *testing.T) {
	c := write(t, "tool = 'steps'\nfiles = {link = 'lost'}", "kept")
	testguest.WriteFiles(t, string(c), map[string]string{"other": ""})
	if err := os.Symlink(string(c)+".expected", filepath.Join(string(c), "link")); err != nil {
		t.Skip(err)
	}
	if _, err := runner(t).Run(t.Context(), c); err == nil || read(t, string(c)+".expected") != "kept" {
		t.Errorf("got %v", err)
	}
}
