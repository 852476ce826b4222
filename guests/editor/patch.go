package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/wasmhost/wasmhost/abi/guest"
	"github.com/wasmhost/wasmhost/guests/editor/internal/patch"
)

const patchDescription = `Adds, updates, moves and deletes files. Either the whole patch applies, or nothing changes. The input is the patch itself:

*** Begin Patch
*** Add File: docs/new.md
+each line of the new file
*** Update File: src/old.py
*** Move to: src/renamed.py
@@ def greet():
     context line
-    removed line
+    added line
*** Delete File: unused.txt
*** End Patch

"*** Move to" is optional. Each hunk begins with @@, and may name a whole line that comes before it, such as that of its function. ` +
	`Give about three lines of context on each side, and put hunks in the file's order. ` +
	`"*** End of File" after a hunk ties it to the end. Paths are relative to the workspace.`

// The old and the new text of what a patch changes are in memory together.
const (
	maxPatchedFileBytes  = 16 << 20
	maxPatchedTotalBytes = 64 << 20
)

var errFolder = errors.New("it is a folder, and a patch changes only files")

type patchResult struct {
	Changes []change `json:"changes"`
}

type change struct {
	Action string `json:"action" jsonschema:"added, updated, moved or deleted"`
	Path   string `json:"path"`
	To     string `json:"to,omitempty" jsonschema:"where the file was moved"`
	// Replaced tells of a loss that the patch's author may not have meant.
	Replaced bool `json:"replaced,omitempty" jsonschema:"an add or a move took the place of a file"`
}

func (r patchResult) Content() []guest.Part {
	var text strings.Builder
	for _, c := range r.Changes {
		text.WriteString(c.Action + " " + shown(c.Path))
		if c.To != "" {
			text.WriteString(" to " + shown(c.To))
		}
		if c.Replaced {
			text.WriteString(", replacing the file that was there")
		}
		text.WriteByte('\n')
	}
	return []guest.Part{guest.Text(text.String())}
}

func applyPatch(call *guest.Call, text string) (patchResult, error) {
	operations, err := patch.Parse(text)
	if err != nil {
		return patchResult{}, unchanged(err)
	}
	p := plan{workspace: workspaceOf(call), byPath: map[string]*draft{}}
	result := patchResult{Changes: make([]change, len(operations))}
	for i, operation := range operations {
		if result.Changes[i], err = p.add(operation); err != nil {
			return patchResult{}, unchanged(err)
		}
	}
	return result, commit(p.drafts, call.FS().Copy)
}

func unchanged(err error) error { return fmt.Errorf("%w\nNo file was changed", err) }

// A plan is the files as a patch will leave them. Each operation sees the work
// of those before it.
type plan struct {
	workspace workspace
	drafts    []*draft
	byPath    map[string]*draft
	bytesRead int64
}

// A draft is what one path will hold.
type draft struct {
	path    string
	onDisk  fs.FileInfo // nil if nothing is there now
	exists  bool
	changed bool // if so, content is set
	content string
	// modeOf is the file on disk whose mode this one takes, if any.
	modeOf string
}

func (p *plan) add(operation patch.Operation) (change, error) {
	name := p.workspace.name(operation.Path)
	switch operation.Action {
	case patch.Add:
		replaced, err := p.write(name, operation.Content, "")
		return change{Action: "added", Path: name, Replaced: replaced}, err
	case patch.Delete:
		return change{Action: "deleted", Path: name}, p.remove(name)
	}

	file, content, err := p.read(name)
	if err == nil && len(operation.Hunks) > 0 {
		if err = checkText([]byte(content[:min(len(content), sniffLength)])); err == nil {
			content, err = patch.Apply(content, operation.Hunks)
		}
	}
	if err != nil {
		return change{}, cannot("update", name, err)
	}
	to := p.workspace.name(operation.MoveTo)
	if operation.MoveTo == "" || to == name {
		file.changed, file.content = true, content
		return change{Action: "updated", Path: name}, nil
	}
	modeOf := file.modeOf
	if err := p.remove(name); err != nil {
		return change{}, err
	}
	replaced, err := p.write(to, content, modeOf)
	return change{Action: "moved", Path: name, To: to, Replaced: replaced}, err
}

func (p *plan) read(name string) (*draft, string, error) {
	file, err := p.follow(name)
	switch {
	case err != nil:
		return nil, "", err
	case !file.exists:
		return nil, "", syscall.ENOENT
	case file.changed:
		return file, file.content, nil
	case file.onDisk.Size() > maxPatchedFileBytes:
		return nil, "", fmt.Errorf("it is larger than %d MiB, which is too large to patch", maxPatchedFileBytes>>20)
	}
	if p.bytesRead += file.onDisk.Size(); p.bytesRead > maxPatchedTotalBytes {
		return nil, "", fmt.Errorf("the patch's files hold more than %d MiB: send it in parts", maxPatchedTotalBytes>>20)
	}
	content, err := os.ReadFile(file.path)
	return file, string(content), err
}

func (p *plan) write(name, content, modeOf string) (replaced bool, _ error) {
	file, err := p.follow(name)
	if err != nil {
		return false, cannot("write", name, err)
	}
	replaced = file.exists
	file.exists, file.changed, file.content = true, true, content
	if modeOf != "" {
		file.modeOf = modeOf
	}
	return replaced, nil
}

// remove takes away a link itself, not what it leads to.
func (p *plan) remove(name string) error {
	file, err := p.entry(name)
	if err == nil && !file.exists {
		err = syscall.ENOENT
	}
	if err != nil {
		return cannot("delete", name, err)
	}
	file.exists, file.changed, file.content = false, true, ""
	return nil
}

// follow returns the draft of the file that a name leads to.
func (p *plan) follow(name string) (*draft, error) {
	file, err := p.entry(name)
	if err != nil || file.changed || file.onDisk == nil || file.onDisk.Mode()&fs.ModeSymlink == 0 {
		return file, err
	}
	target, err := filepath.EvalSymlinks(file.path)
	if err != nil {
		return nil, err
	}
	return p.entry(filepath.ToSlash(target))
}

// entry returns the one draft that all spellings of a path share.
func (p *plan) entry(name string) (*draft, error) {
	folder, isGone := p.resolveFolder(path.Dir(name))
	info, err := os.Lstat(name)
	switch {
	case isGone || isMissing(err):
		info = nil
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errFolder
	}
	name = p.workspace.name(path.Join(folder, path.Base(name)))
	file := p.byPath[name]
	if file == nil {
		file = &draft{path: name, onDisk: info, exists: info != nil}
		if info != nil && info.Mode().IsRegular() {
			file.modeOf = name
		}
		p.byPath[name], p.drafts = file, append(p.drafts, file)
	}
	return file, nil
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// resolveFolder follows the links in as much of a path as it can. Past one that
// the patch has taken away, what the disk still shows is gone.
func (p *plan) resolveFolder(folder string) (_ string, isGone bool) {
	parent := path.Dir(folder)
	if parent == folder {
		return folder, false
	}
	parent, isGone = p.resolveFolder(parent)
	name := path.Join(parent, path.Base(folder))
	if file := p.byPath[p.workspace.name(name)]; isGone || file != nil && file.changed {
		return name, true
	}
	// The parent is resolved already, and EvalSymlinks would walk it again.
	if info, err := os.Lstat(name); err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return name, false
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return filepath.ToSlash(resolved), false
	}
	return name, false
}
