package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/wasmhost/wasmhost/abi/guest"
	"github.com/wasmhost/wasmhost/guests/editor/internal/grep"
)

const searchDescription = "Finds the lines that match a regular expression, as path:line:text; context lines are path-line-text. " +
	"Skips binary files and those that git ignores."

const (
	maxContext    = 100
	maxMatchBytes = 400
)

type searchInput struct {
	Pattern        string `json:"pattern" jsonschema:"a regular expression in RE2 syntax, matched against one line at a time"`
	Path           string `json:"path,omitempty" jsonschema:"the file or folder to search; by default the workspace"`
	Glob           string `json:"glob,omitempty" jsonschema:"only files like *.go or src/**/*.{js,ts}; a leading ! leaves them out"`
	IgnoreCase     bool   `json:"ignore_case,omitempty" jsonschema:"match upper and lower case alike"`
	Literal        bool   `json:"literal,omitempty" jsonschema:"take the pattern as plain text"`
	Context        int    `json:"context,omitempty" jsonschema:"lines to show before and after each match, up to 100"`
	IncludeIgnored bool   `json:"include_ignored,omitempty" jsonschema:"also search what git ignores"`
	From           string `json:"from,omitempty" jsonschema:"where the page begins, as the last page gave it"`
}

type searchResult struct {
	Matches []foundLine `json:"matches"`
	Next    string      `json:"next,omitempty" jsonschema:"the from of the next page, if there is one"`
	Skipped skipped     `json:"skipped,omitzero" jsonschema:"what could not be read"`
}

type foundLine struct {
	Path    string `json:"path"`
	Line    int    `json:"line"`
	Text    string `json:"text"`
	Context bool   `json:"context,omitempty" jsonschema:"the line is near a match, and is not one"`
	Cut     bool   `json:"cut,omitempty" jsonschema:"the text is part of a long line, with … for the rest"`
}

func (l foundLine) cursor() string { return shown(l.Path) + ":" + strconv.Itoa(l.Line) }

func (l foundLine) String() string {
	separator := ":"
	if l.Context {
		separator = "-"
	}
	return shown(l.Path) + separator + strconv.Itoa(l.Line) + separator + l.Text + "\n"
}

func (r searchResult) Content() []guest.Part { return []guest.Part{guest.Text(r.String())} }

func (r searchResult) String() string {
	var text strings.Builder
	for _, line := range r.Matches {
		text.WriteString(line.String())
	}
	if len(r.Matches) == 0 {
		text.WriteString("[no matches]\n")
	}
	r.Skipped.write(&text)
	writeNext(&text, r.Next)
	return text.String()
}

func search(call *guest.Call, in searchInput) (searchResult, error) {
	if in.Context < 0 || in.Context > maxContext {
		return searchResult{}, fmt.Errorf("context is %d: give 0 to %d lines, or use read_file", in.Context, maxContext)
	}
	pattern, err := grep.Compile(in.Pattern, in.Literal, in.IgnoreCase)
	if err != nil {
		return searchResult{}, err
	}
	page := searchPage{
		scanner: grep.Scanner{Pattern: pattern, Context: in.Context, Check: checkText},
		budget:  call.Budget(maxListBytes),
		result:  searchResult{Matches: []foundLine{}},
	}
	if in.From != "" {
		colon := strings.LastIndexByte(in.From, ':')
		if page.fromLine, err = strconv.Atoi(in.From[colon+1:]); colon < 1 || err != nil {
			return searchResult{}, fmt.Errorf("from is %q: pass it as the last page gave it, as path:line", in.From)
		}
		page.fromFile = unshown(in.From[:colon])
	}

	root := workspaceOf(call).name(unshown(in.Path))
	info, err := os.Stat(root)
	switch {
	case err != nil:
		err = cannot("search", root, err)
	case info.IsDir():
		files := walk{
			root: root, glob: in.Glob, includeIgnored: in.IncludeIgnored,
			from: page.fromFile, skipped: &page.result.Skipped, visit: page.visit,
		}
		err = files.run()
	default:
		err = page.scan(root)
	}
	if err != nil {
		return searchResult{}, err
	}
	return page.finish(), nil
}

type searchPage struct {
	scanner      grep.Scanner
	fromFile     string
	fromLine     int
	budget, used int
	result       searchResult
}

func (p *searchPage) visit(file string, kind fs.FileMode) bool {
	if kind.IsRegular() {
		if err := p.scan(file); err != nil && !errors.Is(err, errBinary) {
			p.result.Skipped.add(err)
		}
	}
	return p.result.Next == ""
}

func (p *searchPage) scan(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return cannot("search", name, err)
	}
	defer file.Close()
	first := 1
	if name == p.fromFile {
		first = p.fromLine
	}
	if err := p.scanner.Scan(file, first, func(line grep.Line) bool { return p.add(name, line) }); err != nil {
		return cannot("search", name, err)
	}
	return nil
}

func (p *searchPage) add(file string, line grep.Line) bool {
	found := foundLine{Path: file, Line: line.Number, Context: !line.Matches}
	if p.used > p.budget {
		p.result.Next = found.cursor()
		return false
	}
	width := min(maxMatchBytes, p.budget/4)
	text, before, after := line.Text, "", ""
	if len(text) > width && line.Matches {
		if start := runeStart(text, max(p.scanner.Pattern.Index(text)-width/4, 0)); start > 0 {
			text, before = text[start:], "…"
		}
	}
	if clipped := clip(text, width); len(clipped) < len(text) {
		text, after = clipped, "…"
	}
	found.Text, found.Cut = before+printable(text)+after, len(text) < len(line.Text)
	p.result.Matches = append(p.result.Matches, found)
	p.used += len(found.String())
	return true
}

func (p *searchPage) finish() searchResult {
	result := p.result
	fit(p.budget, len(result.Matches), func() int { return len(result.String()) }, func() int {
		dropped := result.Matches[len(result.Matches)-1]
		result.Matches, result.Next = result.Matches[:len(result.Matches)-1], dropped.cursor()
		return len(dropped.String())
	})
	return result
}
