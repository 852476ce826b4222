package main

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/wasmhost/wasmhost/abi/guest"
)

const listDescription = "Lists the files in a folder and beneath it, except those that git ignores. " +
	"A folder that is empty, or past the depth, is shown with a final slash."

type listInput struct {
	Path           string `json:"path,omitempty" jsonschema:"the folder; by default the workspace"`
	Glob           string `json:"glob,omitempty" jsonschema:"only files like *.go or src/**/*.{js,ts}; a leading ! leaves them out"`
	Depth          int    `json:"depth,omitempty" jsonschema:"how many levels to list: 1 is the folder's own entries; by default all"`
	IncludeIgnored bool   `json:"include_ignored,omitempty" jsonschema:"also list what git ignores"`
	From           string `json:"from,omitempty" jsonschema:"where the page begins, as the last page gave it"`
}

type listResult struct {
	Entries []listEntry `json:"entries"`
	Next    string      `json:"next,omitempty" jsonschema:"the from of the next page, if there is one"`
	Skipped skipped     `json:"skipped,omitzero" jsonschema:"what could not be read"`
}

type listEntry struct {
	Path string `json:"path"`
	Type string `json:"type" jsonschema:"file, folder, link or other"`
}

func (e listEntry) String() string {
	if e.Type == "folder" {
		return shown(e.Path) + "/\n"
	}
	return shown(e.Path) + "\n"
}

func (r listResult) Content() []guest.Part { return []guest.Part{guest.Text(r.String())} }

func (r listResult) String() string {
	var text strings.Builder
	for _, entry := range r.Entries {
		text.WriteString(entry.String())
	}
	if len(r.Entries) == 0 {
		text.WriteString("[no files]\n")
	}
	r.Skipped.write(&text)
	writeNext(&text, r.Next)
	return text.String()
}

func listFiles(call *guest.Call, in listInput) (listResult, error) {
	if in.Depth < 0 {
		return listResult{}, errors.New("depth cannot be negative: leave it out to list every level")
	}
	root := workspaceOf(call).name(unshown(in.Path))
	info, err := os.Stat(root)
	if err != nil {
		return listResult{}, cannot("list", root, err)
	}
	if !info.IsDir() {
		return listResult{}, cannot("list", root, errors.New("it is a file; use read_file"))
	}

	result := listResult{Entries: []listEntry{}}
	budget, used := call.Budget(maxListBytes), 0
	files := walk{
		root: root, glob: in.Glob, depth: in.Depth, includeIgnored: in.IncludeIgnored,
		from: unshown(in.From), skipped: &result.Skipped,
		visit: func(file string, kind fs.FileMode) bool {
			if used > budget {
				result.Next = shown(file)
				return false
			}
			entry := listEntry{Path: file, Type: typeName(kind)}
			result.Entries = append(result.Entries, entry)
			used += len(entry.String())
			return true
		},
	}
	if err := files.run(); err != nil {
		return listResult{}, err
	}
	fit(budget, len(result.Entries), func() int { return len(result.String()) }, func() int {
		dropped := result.Entries[len(result.Entries)-1]
		result.Entries, result.Next = result.Entries[:len(result.Entries)-1], shown(dropped.Path)
		return len(dropped.String())
	})
	return result, nil
}

func typeName(kind fs.FileMode) string {
	switch {
	case kind.IsRegular():
		return "file"
	case kind.IsDir():
		return "folder"
	case kind&fs.ModeSymlink != 0:
		return "link"
	}
	return "other"
}
