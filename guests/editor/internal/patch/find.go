package patch

import (
	"hash/maphash"
	"math"
	"slices"
	"strings"
	"unicode"
)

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

// A finder looks for runs of lines in a file, without reading all of it for each.
type finder struct {
	lines
	seed maphash.Seed
	// index is sorted. Each entry has a line's key in its high half, and its number in the low.
	index []uint64
}

func newFinder(file lines) finder {
	f := finder{lines: file, seed: maphash.MakeSeed(), index: make([]uint64, len(file))}
	for i := range file {
		f.index[i] = f.key(file.text(i)) | uint64(i)
	}
	slices.Sort(f.index)
	return f
}

// key is the same for lines that are equal under any tolerance.
func (f finder) key(line string) uint64 { return maphash.String(f.seed, loosest(line)) << 32 }

// find returns the first line of want in the file, at or after from, or -1.
func (f finder) find(want []string, from int, atEnd bool) int {
	if atEnd {
		from = max(from, len(f.lines)-len(want))
	}
	// Only the places around the rarest line of want can match.
	var rarest []uint64
	offset := 0
	for i, line := range want {
		key := f.key(line)
		first, _ := slices.BinarySearch(f.index, key|uint64(from+i))
		end, _ := slices.BinarySearch(f.index, key|math.MaxUint32)
		if i == 0 || end-first < len(rarest) {
			rarest, offset = f.index[first:end], i
		}
	}
	for _, tolerance := range tolerances {
		run, next := newRun(want, tolerance), 0
		for _, entry := range rarest {
			start := int(uint32(entry)) - offset
			if start > next {
				run.matched, next = 0, start
			}
			for ; next < min(start+len(want), len(f.lines)); next++ {
				if run.advance(tolerance(f.text(next))); run.matched == len(want) {
					return next + 1 - len(want)
				}
			}
		}
	}
	return -1
}

// A run matches lines by Knuth-Morris-Pratt, which stays linear when many are alike.
type run struct {
	pattern  []string
	fallback []int
	matched  int
}

func newRun(want []string, tolerance func(string) string) *run {
	r := &run{pattern: make([]string, len(want)), fallback: make([]int, len(want))}
	for i, line := range want {
		if r.pattern[i] = tolerance(line); i > 0 {
			r.advance(r.pattern[i])
			r.fallback[i] = r.matched
		}
	}
	r.matched = 0
	return r
}

func (r *run) advance(line string) {
	for r.matched > 0 && r.pattern[r.matched] != line {
		r.matched = r.fallback[r.matched-1]
	}
	if r.pattern[r.matched] == line {
		r.matched++
	}
}
