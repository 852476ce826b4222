package cases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/internal/trial"
)

// A Runner runs cases on one module.
type Runner struct {
	// Module is from an engine of [trial.NewEngine].
	Module *wasm.Module
	// Update makes what a call does the thing that is expected of it.
	Update bool
	Trace  func(wasm.Trace)
}

// A Report is the outcome of a case that could be run.
type Report struct {
	// Diff leads from what was expected to what happened. It is empty if they match.
	Diff string
	Log  string
}

// Run makes the call of a case in a temporary workspace.
func (r Runner) Run(ctx context.Context, c Case) (report Report, err error) {
	got, log, err := r.transcribe(ctx, c)
	if report.Log = log; err != nil {
		return report, fmt.Errorf("%s.toml: %w", c, err)
	}
	path := string(c) + ".expected"
	text, err := files.Read(path, maxFile)
	switch missing := errors.Is(err, os.ErrNotExist); {
	case missing && !r.Update:
		return report, fmt.Errorf("there is no %s: if this is right, run again with --update to write it\n%s", path, got)
	case err != nil && !missing:
		return report, fmt.Errorf("%s: %w", path, err)
	}
	if !utf8.Valid(text) && !r.Update {
		return report, fmt.Errorf("%s is not UTF-8: save it in that encoding, or write it again with --update", path)
	}
	// A transcript has no BOM, CR, or blanks around it or after a line, so an editor added any that are there.
	want := blankEnd.ReplaceAllString(unixLines(text), "")
	if want = strings.Trim(want, "\uFEFF\n"); want != "" {
		want += "\n"
	}
	if report.Diff = udiff.Unified(path, "the call", want, got); report.Diff != "" && r.Update {
		if len(got) > maxFile {
			return report, fmt.Errorf("%s: %w", path, files.TooLarge(maxFile))
		}
		return report, files.ReplaceWithMode(path, []byte(got), 0o644)
	}
	return report, nil
}

func (r Runner) transcribe(ctx context.Context, c Case) (text, log string, err error) {
	f, err := c.read()
	if err != nil {
		return "", "", err
	}
	world, err := f.world()
	if err != nil {
		return "", "", err
	}
	scratch, err := os.MkdirTemp("", "wasmhost-case-")
	if err != nil {
		return "", "", err
	}
	defer os.RemoveAll(scratch)
	if world.Workspace, err = filepath.EvalSymlinks(scratch); err != nil {
		return "", "", err
	}
	before, err := c.furnish(world.Workspace, f.Files)
	if err != nil {
		return "", "", err
	}

	t := transcript{workspace: world.Workspace}
	var unanswered error
	world.HTTP = func(request *http.Request) (*http.Response, error) {
		body, _ := io.ReadAll(request.Body) // it is in memory
		t.request(request, body)
		response, err := f.answer(request)
		unanswered = cmp.Or(unanswered, err)
		return response, err
	}
	world.Trace = r.Trace
	world.Hint = func(grant string) string {
		return fmt.Sprintf("%q among the manifest's needs, or in the case's allow", grant)
	}
	opened, err := trial.Open(r.Module, world)
	if err != nil {
		return "", "", err
	}
	defer opened.Session.Close()
	result, events, err := opened.Call(ctx, f.Tool, f.Input)
	if err := cmp.Or(context.Cause(ctx), err, unanswered); err != nil {
		return "", opened.Log(), err
	}
	after, err := readTree(world.Workspace)
	if err != nil {
		return "", opened.Log(), err
	}
	t.events(events)
	t.changes(before, after)
	t.result(result)
	return t.String(), opened.Log(), nil
}

// furnish fills a workspace from the folder of the case's name, and then with files.
func (c Case) furnish(workspace string, files map[string]string) (tree, error) {
	if info, err := os.Stat(string(c)); err == nil && info.IsDir() {
		if err := os.CopyFS(workspace, os.DirFS(string(c))); err != nil {
			return nil, err
		}
	}
	if err := trial.WriteFiles(workspace, files); err != nil {
		return nil, err
	}
	return readTree(workspace)
}

// A tree has what is at each path of a workspace.
type tree map[string]node

type node struct{ kind, contents string }

func readTree(dir string) (tree, error) {
	found := tree{}
	return found, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		name, n := filepath.ToSlash(path[len(dir)+1:]), node{kind: "folder"}
		if entry.Type() == os.ModeSymlink {
			n.kind = "link"
			n.contents, err = os.Readlink(path)
		} else if !entry.IsDir() {
			var data []byte
			data, err = files.Read(path, maxFile)
			n = node{"file", string(data)}
		}
		if found[name] = n; err != nil {
			return fmt.Errorf("%s in the workspace: %w", name, err)
		}
		return nil
	})
}
