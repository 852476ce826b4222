package trial_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/internal/trial"
)

var engine = sync.OnceValues(func() (*wasm.Engine, error) { return trial.NewEngine(wasm.Config{CacheDir: trial.CacheDir()}) })

func errand(t *testing.T) *wasm.Module {
	e, err := engine()
	if err != nil {
		t.Fatal(err)
	}
	module, err := e.Load(t.Context(), testguest.Code(t, "internal/trial/testdata/errand"))
	if err != nil {
		t.Fatal(err)
	}
	return module
}

type outcome struct {
	ok        bool
	text, log string
	usage     wasm.Usage
}

// run does the steps in a new workspace. Nil grants are the manifest's.
func run(t *testing.T, module *wasm.Module, steps string, allow []string) (o outcome) {
	t.Helper()
	// A workspace is often reached through a link, as every temporary folder of macOS is.
	resolved, _ := filepath.EvalSymlinks(t.TempDir())
	workspace := resolved + "-link"
	if err := os.Symlink(resolved, workspace); err != nil {
		t.Skip(err)
	}
	opened, err := trial.Open(module, trial.World{
		Workspace: workspace, Allow: allow, Secrets: map[string]string{"TOKEN": "a-test-token"},
		Files: map[string]string{"a": "A", "d/b": "B", "d/e/c": "C", "d/listed": "", "d/e/listed": ""},
		HTTP: func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(""))}, nil
		},
		Trace: func(trace wasm.Trace) {
			if trace.Usage != nil {
				o.usage = *trace.Usage
			}
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Session.Close()
	for link, target := range map[string]string{"to-b": "d/b", "to-e": "d/e"} {
		if err := os.Symlink(target, filepath.Join(workspace, link)); err != nil {
			t.Skip(err)
		}
	}
	result, _, err := opened.Call(t.Context(), "steps", steps)
	if err != nil {
		t.Fatal(err)
	}
	o.ok, o.text, o.log = result.Success, strings.NewReplacer(workspace, "", resolved, "").Replace(result.Text()), opened.Log()
	return o
}

func TestATraceEndsWithTheGrantsThatWereUsed(t *testing.T) {
	module := errand(t)
	var many strings.Builder
	for i := range 40 {
		fmt.Fprintf(&many, "write d/e/%d\n", i)
	}
	for steps, want := range map[string]string{
		"log nothing":                   "",
		"read a\nread ./d/../a":         "read:a",
		"read d/b\nlist d":              "read:d",
		"list .\nread a":                "read",
		"stat d\nread d/e/c":            "read:d/e/c",
		"read a\nwrite a":               "write:a",
		"fs_mkdir d/x/y/z":              "write:d/x",
		"canonicalize a":                "read:a",
		"read no/such/file":             "read:no",
		"read missing":                  "read:missing",
		"mkdir d/e\nwrite d/e/new":      "write:d/e/new",
		"write d/tmp\nrename d/tmp d/b": "write:d",
		"copy a d/new":                  "read:a write:d/new",
		"read to-b":                     "read:d/b read:to-b",
		many.String():                   "write:d/e",
		strings.ReplaceAll(many.String(), "write", "stat") + "read d/e/c": "read:d/e",
		"history\ncount":                      "history storage",
		"GET https://api.example.com/a?b=c":   "net:api.example.com",
		"GET https://api.example.com/private": "net:api.example.com secret:TOKEN@api.example.com",
	} {
		if got := run(t, module, steps, nil); strings.Join(got.usage.Used, " ") != want || len(got.usage.Refused) > 0 {
			t.Errorf("%.60q: got %+v, want %s", steps, got, want)
		}
	}
}

func TestATraceEndsWithTheGrantsThatWereRefused(t *testing.T) {
	got := run(t, errand(t), "read a\nwrite d/b\nhistory\ncount\nGET https://other.example.com/", []string{"read:a"}).usage
	if !slices.Equal(got.Used, []string{"read:a"}) || !slices.Equal(got.Refused, []string{"history", "net:other.example.com", "storage", "write:d/b"}) {
		t.Errorf("got %+v", got)
	}
}

func TestTheGrantsOfATraceSufficeAndNoneIsSpare(t *testing.T) {
	module, random := errand(t), rand.New(rand.NewPCG(1, 2))
	verbs := strings.Fields("read read stat list write write mkdir fs_mkdir canonicalize remove rename copy")
	paths := strings.Fields("a d d/b d/e d/e/c new d/new new/deep d/e/../b to-b to-e/c to-e/new")
	pick := func(words []string) string { return words[random.IntN(len(words))] }
	for range 200 {
		steps := ""
		for range 1 + random.IntN(4) {
			steps += fmt.Sprintln(pick(verbs), pick(paths), pick(paths))
		}
		free := run(t, module, steps, nil)
		used := append([]string{}, free.usage.Used...)
		if confined := run(t, module, steps, used); confined.text != free.text {
			t.Errorf("%q with %q gives %q, not %q", steps, used, confined.text, free.text)
		}
		for i := range used {
			if less := run(t, module, steps, slices.Delete(slices.Clone(used), i, i+1)); len(less.usage.Refused) == 0 && less.text == free.text && free.ok {
				t.Errorf("%q does not need %s of %q", steps, used[i], used)
			}
		}
	}
}

func TestATraceEndsWithTheTimeAndThePeakOfThatCall(t *testing.T) {
	module := errand(t)
	large, small := run(t, module, "grow", nil).usage, run(t, module, "log nothing", nil).usage
	if large.PeakMemory < 20<<20 || small.PeakMemory <= 0 || small.PeakMemory >= 20<<20 || large.Time <= 0 {
		t.Errorf("got %+v, and then %+v", large, small)
	}
}

func TestATrapOrAPanicNamesTheGuestsOwnFunctions(t *testing.T) {
	module := errand(t)
	for steps, innermost := range map[string]string{"trap": "main.readFarAway", "panic": "main.giveUp"} {
		got := run(t, module, steps, nil)
		if _, callers, _ := strings.Cut(got.log, innermost); !strings.Contains(callers, "main.steps") || got.usage.PeakMemory == 0 {
			t.Errorf("%s: got %+v", steps, got)
		}
	}
}
