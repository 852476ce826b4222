package main

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/wasmhost/wasmhost/abi/guest"
)

const (
	maxPage = 64 << 10
	// maxLine is how much of a matching line a search shows.
	maxLine = 300
)

// room is what a page may hold, less the line that says how to go on.
func room(call *guest.Call) int { return max(call.Budget(maxPage)-64, utf8.UTFMax) }

// pageText is what the model reads of a page.
func pageText(text, empty string, next int) []guest.Part {
	if next > 0 {
		text += fmt.Sprintf("\n[more: call again with offset=%d]", next)
	}
	if text == "" {
		text = empty
	}
	return []guest.Part{guest.Text(text)}
}

// A pager keeps the entries of one page. One always fits, so that paging goes on.
type pager struct {
	offset, room, seen, next int
}

func (p *pager) takes(size int) bool {
	if p.seen++; p.seen <= p.offset || p.next > 0 {
		return false
	}
	if p.room -= size + 1; p.room < 0 && p.seen > p.offset+1 {
		p.next = p.seen - 1
	}
	return p.next == 0
}

func keysWith(prefix string) ([]string, error) {
	return notes.List(strings.TrimLeft(strings.TrimPrefix(prefix, "./"), "/"))
}

type listInput struct {
	Prefix string `json:"prefix,omitempty" jsonschema:"by default, all notes"`
	Offset uint32 `json:"offset,omitempty" jsonschema:"where the page begins, as the last page gave it"`
}

type listing struct {
	Paths []string `json:"paths"`
	Next  int      `json:"next,omitempty" jsonschema:"the offset of the next page, if there is one"`
}

func (l listing) Content() []guest.Part {
	return pageText(strings.Join(l.Paths, "\n"), "No notes.", l.Next)
}

func list(call *guest.Call, in listInput) (listing, error) {
	keys, err := keysWith(in.Prefix)
	page, paths := pager{offset: int(in.Offset), room: room(call)}, []string{}
	for _, key := range keys {
		if page.takes(len(key)) {
			paths = append(paths, key)
		}
	}
	return listing{paths, page.next}, err
}

type readInput struct {
	Path   string `json:"path"`
	Offset uint32 `json:"offset,omitempty" jsonschema:"where the page begins, as the last page gave it"`
}

type excerpt struct {
	Text string `json:"text"`
	Next int    `json:"next,omitempty" jsonschema:"the offset of the next page, if there is one"`
}

func (e excerpt) Content() []guest.Part {
	return pageText(e.Text, "The note has nothing there.", e.Next)
}

func read(call *guest.Call, in readInput) (excerpt, error) {
	key, err := keyOf(in.Path)
	if err != nil {
		return excerpt{}, err
	}
	value, found, err := notes.Get(key)
	if err == nil && !found {
		err = fmt.Errorf("there is no note %s: list_files_by_prefix shows those that there are", key)
	}
	text := string(value)
	start := runeStart(text, int(in.Offset))
	end := runeStart(text, start+room(call))
	if end == len(text) {
		return excerpt{Text: text[start:]}, err
	}
	return excerpt{text[start:end], end}, err
}

// runeStart returns the last place, at or before at, where text can be cut.
func runeStart(text string, at int) int {
	for at = min(at, len(text)); at > 0 && at < len(text) && !utf8.RuneStart(text[at]); {
		at--
	}
	return at
}

type searchInput struct {
	Query  string `json:"query" jsonschema:"plain text, within one line"`
	Prefix string `json:"prefix,omitempty" jsonschema:"only notes whose path starts with this"`
	Offset uint32 `json:"offset,omitempty" jsonschema:"where the page begins, as the last page gave it"`
}

type match struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

func (m match) String() string { return fmt.Sprintf("%s:%d:%s", m.Path, m.Line, m.Text) }

type matches struct {
	Matches []match `json:"matches"`
	Next    int     `json:"next,omitempty" jsonschema:"the offset of the next page, if there is one"`
}

func (m matches) Content() []guest.Part {
	lines := make([]string, len(m.Matches))
	for i, found := range m.Matches {
		lines[i] = found.String()
	}
	return pageText(strings.Join(lines, "\n"), "No matches.", m.Next)
}

func search(call *guest.Call, in searchInput) (matches, error) {
	query := strings.ToLower(in.Query)
	if query == "" || strings.Contains(query, "\n") {
		return matches{}, errors.New("the query must be one line of text")
	}
	keys, err := keysWith(in.Prefix)
	page, found := pager{offset: int(in.Offset), room: room(call)}, []match{}
	for ; len(keys) > 0 && err == nil && page.next == 0; keys = keys[1:] {
		var value []byte
		value, _, err = notes.Get(keys[0])
		number := 0
		for line := range strings.Lines(string(value)) {
			number++
			if at := strings.Index(strings.ToLower(line), query); at >= 0 {
				if m := (match{keys[0], number, around(strings.TrimRight(line, "\r\n"), at)}); page.takes(len(m.String())) {
					found = append(found, m)
				}
			}
		}
	}
	return matches{found, page.next}, err
}

// around returns a line, or of a long one the part near at.
func around(line string, at int) string {
	if len(line) <= maxLine {
		return line
	}
	start := runeStart(line, max(0, at-maxLine/3))
	return "…" + line[start:runeStart(line, start+maxLine)] + "…"
}
