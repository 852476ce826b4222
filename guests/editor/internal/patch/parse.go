// Package patch reads patches in the "*** Begin Patch" format, and applies
// their hunks to text. It touches no files.
package patch

import (
	"errors"
	"fmt"
	"strings"
)

// Grammar is the format in Lark syntax, for a model. Parse accepts a little more.
const Grammar = `start: "*** Begin Patch" NL (add | delete | update)+ "*** End Patch" NL?

add: "*** Add File: " TEXT NL ("+" TEXT? NL)*
delete: "*** Delete File: " TEXT NL
update: "*** Update File: " TEXT NL (move edits? | edits)
move: "*** Move to: " TEXT NL
edits: (anchor | line)+ ("*** End of File" NL)?
anchor: "@@" (" " TEXT)? NL
line: (" " | "-" | "+") TEXT? NL

TEXT: /[^\n]+/
NL: "\n"
`

// maxLines bounds a patch, and a file that is patched, so that both fit in memory.
const maxLines = 1_000_000

const (
	beginPatch    = "*** Begin Patch"
	endPatch      = "*** End Patch"
	endOfFile     = "*** End of File"
	moveTo        = "*** Move to:"
	byteOrderMark = "\uFEFF"
)

// An Action is what a patch does to a file, spelled as its header is.
type Action string

// The actions. A move is an update.
const (
	Add    Action = "*** Add File:"
	Delete Action = "*** Delete File:"
	Update Action = "*** Update File:"
)

// An Operation is the part of a patch that is about one file.
type Operation struct {
	Action  Action
	Path    string
	Content string // for Add
	MoveTo  string // for Update
	Hunks   []Hunk // for Update
}

// A Hunk is one run of changed lines, with their context.
type Hunk struct {
	patchLine int
	// anchors are lines that come before the hunk, outermost first.
	anchors []string
	// lines each begin with ' ', '-' or '+'.
	lines []string
	// gap counts the last lines that were wholly empty, and so may not be meant as context.
	gap      int
	atEnd    bool
	numbered bool // its header was that of a unified diff
}

type parser struct {
	lines []string
	at    int
}

// Parse reads a whole patch.
func Parse(text string) ([]Operation, error) {
	if strings.Count(text, "\n") > maxLines {
		return nil, errors.New("the patch has more than a million lines: send it in parts")
	}
	if trimmed := strings.TrimSpace(text); strings.Contains(trimmed, "\r") && !strings.Contains(trimmed, "\n") {
		return nil, errors.New("the lines of the patch end in CR alone: convert them to LF or CRLF")
	}
	p := parser{lines: strings.Split(strings.TrimPrefix(text, byteOrderMark), "\n")}
	for i, line := range p.lines {
		p.lines[i] = strings.TrimSuffix(line, "\r")
	}
	if err := p.unwrap(); err != nil {
		return nil, err
	}
	var operations []Operation
	for p.skipBlank(); p.at < len(p.lines); p.skipBlank() {
		operation, err := p.operation()
		if err != nil {
			return nil, err
		}
		operations = append(operations, operation)
	}
	if len(operations) == 0 {
		return nil, fmt.Errorf("the patch is empty: it needs a line that begins with %q, %q or %q", Add, Update, Delete)
	}
	return operations, nil
}

// unwrap leaves the parser with what is between the first and the last marker.
func (p *parser) unwrap() error {
	last := func() string {
		for len(p.lines) > p.at && isBlank(p.lines[len(p.lines)-1]) {
			p.lines = p.lines[:len(p.lines)-1]
		}
		if len(p.lines) == p.at {
			return ""
		}
		return strings.TrimSpace(p.lines[len(p.lines)-1])
	}
	p.skipBlank()
	// Models that learned the tool as a shell command wrap the patch in a here-document.
	if _, word, ok := strings.Cut(p.current(), "<<"); ok && len(p.lines) > p.at+1 {
		if word = strings.Trim(word, `'" `); word != "" && word == last() {
			p.at, p.lines = p.at+1, p.lines[:len(p.lines)-1]
		}
	}
	if first := strings.TrimSpace(p.current()); first != beginPatch {
		return fmt.Errorf("the first line of a patch must be %q, and it is %s", beginPatch, quote(first))
	}
	p.at++
	if last() != endPatch {
		return fmt.Errorf("the last line of a patch must be %q, and it is %s: was it cut short?", endPatch, quote(last()))
	}
	p.lines = p.lines[:len(p.lines)-1]
	return nil
}

func (p *parser) current() string {
	if p.at >= len(p.lines) {
		return ""
	}
	return p.lines[p.at]
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

func (p *parser) skipBlank() {
	for p.at < len(p.lines) && isBlank(p.current()) {
		p.at++
	}
}

func (p *parser) unexpected(expected string) error {
	return fmt.Errorf("line %d of the patch is %s: %s", p.at+1, quote(p.current()), expected)
}

func header(line string) (Operation, bool) {
	for _, action := range [...]Action{Add, Delete, Update} {
		if path, ok := strings.CutPrefix(line, string(action)); ok {
			return Operation{Action: action, Path: strings.TrimSpace(path)}, true
		}
	}
	return Operation{}, false
}

func (p *parser) operation() (Operation, error) {
	operation, ok := header(strings.TrimSpace(p.current()))
	if !ok {
		return operation, p.unexpected(fmt.Sprintf("expected %q, %q or %q, and a path", Add, Update, Delete))
	}
	if operation.Path == "" {
		return operation, p.unexpected("the path is missing")
	}
	p.at++
	var err error
	switch operation.Action {
	case Add:
		operation.Content, err = p.content()
	case Update:
		err = p.update(&operation)
	}
	if err != nil {
		return operation, fmt.Errorf("%s: %w", operation.Path, err)
	}
	return operation, nil
}

func (p *parser) content() (string, error) {
	var content strings.Builder
	for ; strings.HasPrefix(p.current(), "+"); p.at++ {
		content.WriteString(p.current()[1:])
		content.WriteByte('\n')
	}
	end := p.at
	p.skipBlank()
	if _, ok := header(strings.TrimSpace(p.current())); !ok && p.at < len(p.lines) {
		p.at = end
		return "", p.unexpected(`every line of a new file begins with "+", an empty one too`)
	}
	return content.String(), nil
}

func (p *parser) update(operation *Operation) error {
	if path, ok := strings.CutPrefix(p.current(), moveTo); ok {
		if operation.MoveTo = strings.TrimSpace(path); operation.MoveTo == "" {
			return p.unexpected("the path is missing")
		}
		p.at++
	}
	for p.at < len(p.lines) {
		// A header with a space before it is a context line here.
		if _, ok := header(p.current()); ok {
			break
		}
		hunk, err := p.hunk()
		if err != nil {
			return err
		}
		if len(hunk.lines) > 0 {
			operation.Hunks = append(operation.Hunks, hunk)
		}
	}
	if len(operation.Hunks) == 0 && operation.MoveTo == "" {
		return fmt.Errorf("the update is empty: give a hunk, or %q", moveTo)
	}
	return nil
}

// hunk reads one hunk. It has no lines if there were only empty ones.
func (p *parser) hunk() (Hunk, error) {
	hunk := Hunk{patchLine: p.at + 1}
	for ; strings.HasPrefix(p.current(), "@@"); p.at++ {
		anchor := strings.TrimPrefix(p.current()[2:], " ")
		if isLineRange(anchor) {
			hunk.numbered = true
		} else if !isBlank(anchor) {
			hunk.anchors = append(hunk.anchors, anchor)
		}
	}
	hasHeader, hasText := p.at >= hunk.patchLine, false
	for ; p.at < len(p.lines); p.at++ {
		line := p.current()
		if _, ok := header(line); ok || strings.HasPrefix(line, "@@") {
			break
		}
		switch {
		case line == "":
			hunk.lines, hunk.gap = append(hunk.lines, " "), hunk.gap+1 // a context line whose space was trimmed
		case line[0] == ' ' || line[0] == '-' || line[0] == '+':
			hunk.lines, hunk.gap, hasText = append(hunk.lines, line), 0, true
		case strings.TrimSpace(line) == endOfFile && hasText:
			hunk.atEnd = true
			p.at++
			p.skipBlank()
			if strings.HasPrefix(p.current(), "@@") || strings.HasPrefix(p.current(), "***") || p.at == len(p.lines) {
				return hunk, nil
			}
			return hunk, p.unexpected(fmt.Sprintf("no line of a hunk can follow %q", endOfFile))
		default:
			return hunk, p.unexpected(`a line of a hunk begins with " " (context), "-" (removed) or "+" (added)`)
		}
	}
	if !hasText {
		if hasHeader {
			return hunk, fmt.Errorf("the hunk at line %d of the patch has no lines", hunk.patchLine)
		}
		hunk.lines = nil
	}
	return hunk, nil
}

// isLineRange recognizes the "-3,4 +3,5 @@" of a unified diff.
func isLineRange(anchor string) bool {
	ranges, _, closed := strings.Cut(anchor, "@@")
	return closed && strings.HasPrefix(ranges, "-") && strings.Trim(ranges, "-+0123456789, ") == ""
}

// quote shows a line in a message, with its white space visible.
func quote(line string) string {
	if quoted := fmt.Sprintf("%.160q", line); quoted != fmt.Sprintf("%.161q", line) {
		return quoted + "…"
	}
	return fmt.Sprintf("%q", line)
}
