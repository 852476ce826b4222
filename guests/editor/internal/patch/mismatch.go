package patch

import (
	"errors"
	"fmt"
	"strings"
)

const (
	// maxVotes bounds how many equal lines of a hunk count, and so the work.
	maxVotes = 8
	// shownAround is how many lines are shown on each side of a difference.
	shownAround = 3
)

// mismatch explains why want was not found at or after line from.
func (f finder) mismatch(subject string, want []string, from int, atEnd bool) error {
	if len(f.lines) == 0 {
		return fmt.Errorf("%s not in the file, which is empty", subject)
	}
	if atEnd {
		if at := f.find(want, from, false); at >= 0 {
			return fmt.Errorf("%s at line %d, not at the end of the file: remove %q", subject, at+1, endOfFile)
		}
	}
	if at := f.find(want, 0, false); at >= 0 {
		return fmt.Errorf("%s at line %d, but an earlier hunk or @@ line has passed line %d: "+
			"hunks go in the file's order, and do not overlap", subject, at+1, from)
	}

	start, found := f.nearest(want, from)
	if !found {
		return fmt.Errorf("%s not in the file, and nothing there is like %s: read the file again", subject, quote(want[0]))
	}
	differs := 0
	for differs < len(want)-1 && start+differs >= 0 && start+differs < len(f.lines) &&
		loosest(f.text(start+differs)) == loosest(want[differs]) {
		differs++
	}
	at := start + differs
	var message strings.Builder
	fmt.Fprintf(&message, "%s not in the file. The nearest lines are:\n", subject)
	for i := max(at-shownAround, 0); i < min(max(at, 0)+shownAround+1, len(f.lines)); i++ {
		fmt.Fprintf(&message, "%d\t%s\n", i+1, quote(f.text(i)))
	}
	switch {
	case at < 0:
		message.WriteString("Before the first line")
	case at >= len(f.lines):
		message.WriteString("After the last line")
	default:
		fmt.Fprintf(&message, "At line %d", at+1)
	}
	fmt.Fprintf(&message, " the patch expects %s", quote(want[differs]))
	return errors.New(message.String())
}

// nearest returns where want would begin if it lay over the lines most like it.
// That may be before the file's start.
func (f lines) nearest(want []string, from int) (start int, found bool) {
	offsets := map[string][]int{}
	for i, line := range want {
		if line = loosest(line); len(offsets[line]) < maxVotes {
			offsets[line] = append(offsets[line], i)
		}
	}
	// Each line votes for the starts that it agrees with. Long lines say more than "}".
	votes, best := make([]int32, len(f)+len(want)), int32(0)
	for i := range f {
		line := loosest(f.text(i))
		for _, offset := range offsets[line] {
			tally := &votes[i-offset+len(want)]
			if *tally += int32(min(len(line), 40)); *tally > best || *tally == best && start < from {
				start, best = i-offset, *tally
			}
		}
	}
	if best > 0 {
		return start, true
	}

	// No line is there whole, so take the one that begins and ends most like the first.
	first, most := loosest(want[0]), 0
	for i := range f {
		if shared := sharedEnds(first, loosest(f.text(i))); shared > most {
			start, most = i, shared
		}
	}
	return start, most > 0
}

func sharedEnds(a, b string) int {
	limit, prefix, suffix := min(len(a), len(b)), 0, 0
	for prefix < limit && a[prefix] == b[prefix] {
		prefix++
	}
	for prefix+suffix < limit && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	return prefix + suffix
}
