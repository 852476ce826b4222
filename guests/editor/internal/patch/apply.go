package patch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Apply returns text with the hunks applied. Lines that they do not add or
// remove keep their bytes. The byte order mark stays, as does the lack of a
// final line end, and an added line ends as its neighbour does.
func Apply(text string, hunks []Hunk) (string, error) {
	body, hasMark := strings.CutPrefix(text, byteOrderMark)
	count := strings.Count(body, "\n")
	if count > maxLines {
		return "", errors.New("it has more than a million lines, which is too many to patch")
	}
	if count == 0 && strings.Contains(body, "\r") {
		return "", errors.New("its lines end in CR alone: convert them to LF or CRLF")
	}
	file := slices.AppendSeq(make(lines, 0, count+1), strings.Lines(body))

	places := make([]place, len(hunks))
	finder, from := newFinder(file), 0
	for i, hunk := range hunks {
		var err error
		if places[i], from, err = finder.locate(hunk, from); err != nil {
			return "", fmt.Errorf("hunk %d (line %d of the patch): %w", i+1, hunk.patchLine, err)
		}
	}
	// A hunk that appends may come before others in the patch.
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(a.start, b.start) })

	result := file.rewrite(places, len(body))
	if hasMark {
		result = byteOrderMark + strings.TrimPrefix(result, byteOrderMark)
	}
	return result, nil
}

// lines are those of a file, each with its line end.
type lines []string

func splitEnd(line string) (text, end string) {
	text, ok := strings.CutSuffix(line, "\n")
	if ok {
		text = strings.TrimSuffix(text, "\r")
	}
	return text, line[len(text):]
}

func (f lines) text(i int) string {
	text, _ := splitEnd(f[i])
	return text
}

// endNear returns the end of line i, or of the nearest line that has one.
func (f lines) endNear(i int) string {
	for i = min(max(i, 0), len(f)-1); i >= 0; i-- {
		if _, end := splitEnd(f[i]); end != "" {
			return end
		}
	}
	return "\n"
}

func (f lines) rewrite(places []place, sizeHint int) string {
	var out strings.Builder
	out.Grow(sizeHint + sizeHint/16)
	// The end of a line is held back until it is known not to be the file's last.
	heldEnd := ""
	write := func(text string, near int) {
		out.WriteString(heldEnd)
		out.WriteString(text)
		heldEnd = f.endNear(near)
	}
	next := 0
	copyUpTo := func(end int) {
		for ; next < end; next++ {
			write(f.text(next), next)
		}
	}
	for _, place := range places {
		copyUpTo(place.start)
		replaced := next // the first removed line that no added one has stood in for
		for _, line := range place.lines {
			switch line[0] {
			case ' ':
				copyUpTo(next + 1)
				replaced = next
			case '-':
				next++
			case '+':
				write(line[1:], min(replaced, next-1))
				replaced++
			}
		}
	}
	copyUpTo(len(f))
	if len(f) == 0 || strings.HasSuffix(f[len(f)-1], "\n") {
		out.WriteString(heldEnd)
	}
	return out.String()
}
