package patch

import (
	"errors"
	"strings"
	"unicode"
)

// A place is where the lines of a hunk apply.
type place struct {
	start int
	lines []string
}

// tolerances make lines comparable, strictest first. A stricter match anywhere
// wins over a looser one that comes before it.
var tolerances = [...]func(string) string{
	func(line string) string { return line },
	func(line string) string { return strings.TrimRightFunc(line, unicode.IsSpace) },
	strings.TrimSpace,
	loosest,
}

// loosest also spells typographic punctuation as a model tends to type it.
func loosest(line string) string {
	return strings.TrimSpace(strings.Map(func(character rune) rune {
		switch {
		case character <= unicode.MaxASCII:
			return character
		case '‐' <= character && character <= '―', character == '−':
			return '-'
		case '‘' <= character && character <= '‛':
			return '\''
		case '“' <= character && character <= '‟':
			return '"'
		case unicode.IsSpace(character):
			return ' '
		case character == '\uFEFF':
			return -1
		}
		return character
	}, line))
}

// locate finds a hunk at or after line from, and says where the next may begin.
func (f lines) locate(hunk Hunk, from int) (_ place, next int, _ error) {
	for _, anchor := range hunk.anchors {
		at := f.find([]string{anchor}, from, false)
		if at < 0 {
			return place{}, 0, f.mismatch("its @@ line is", []string{anchor}, from, false)
		}
		from = at + 1
	}
	if added := hunk.lines[:len(hunk.lines)-hunk.gap]; len(expected(added)) == 0 {
		switch {
		case len(hunk.anchors) > 0 && !hunk.atEnd:
			return place{from, added}, from, nil
		case hunk.numbered && len(f) > 0 && !hunk.atEnd:
			return place{}, 0, errors.New("line numbers do not place a hunk: add context lines")
		}
		return place{len(f), added}, from, nil
	}

	// Empty context at the end of a hunk may stand for the file's last line end.
	trimmed := hunk.lines
	for len(trimmed) > 0 && trimmed[len(trimmed)-1] == " " {
		trimmed = trimmed[:len(trimmed)-1]
	}
	starts := []int{from}
	if len(hunk.anchors) > 0 {
		starts = append(starts, from-1) // the hunk may repeat its @@ line
	}
	for _, start := range starts {
		for _, candidate := range [][]string{hunk.lines, trimmed} {
			want := expected(candidate)
			if len(want) == 0 {
				return place{len(f), candidate}, from, nil
			}
			if at := f.find(want, start, hunk.atEnd); at >= 0 {
				return place{at, candidate}, at + len(want), nil
			}
		}
	}
	return place{}, 0, f.mismatch("its context and removed lines are", expected(trimmed), from, hunk.atEnd)
}

// expected returns the lines that a hunk takes the file to have.
func expected(hunkLines []string) (want []string) {
	for _, line := range hunkLines {
		if line[0] != '+' {
			want = append(want, line[1:])
		}
	}
	return want
}

// find returns the first line of want in the file, or -1.
func (f lines) find(want []string, from int, atEnd bool) int {
	if atEnd {
		from = max(from, len(f)-len(want))
	}
	for _, tolerance := range tolerances {
		if at := f.index(want, from, tolerance); at >= 0 {
			return at
		}
	}
	return -1
}

// index is Knuth-Morris-Pratt over lines, which stays linear when many are alike.
func (f lines) index(want []string, from int, tolerance func(string) string) int {
	pattern, fallback := make([]string, len(want)), make([]int, len(want))
	advance := func(matched int, line string) int {
		for matched > 0 && pattern[matched] != line {
			matched = fallback[matched-1]
		}
		if pattern[matched] == line {
			matched++
		}
		return matched
	}
	for i, line := range want {
		if pattern[i] = tolerance(line); i > 0 {
			fallback[i] = advance(fallback[i-1], pattern[i])
		}
	}
	for i, matched := from, 0; i < len(f); i++ {
		if matched = advance(matched, tolerance(f.text(i))); matched == len(pattern) {
			return i + 1 - matched
		}
	}
	return -1
}
