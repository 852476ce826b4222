package patch

import "errors"

// A place is where the lines of a hunk apply.
type place struct {
	start int
	lines []string
}

// locate finds a hunk at or after line from, and says where the next may begin.
func (f finder) locate(hunk Hunk, from int) (_ place, next int, _ error) {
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
		case hunk.numbered && len(f.lines) > 0 && !hunk.atEnd:
			return place{}, 0, errors.New("line numbers do not place a hunk: add context lines")
		}
		return place{len(f.lines), added}, from, nil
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
				return place{len(f.lines), candidate}, from, nil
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
