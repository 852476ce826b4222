// Package suggest finds what a mistyped word was meant to be.
package suggest

import (
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// maxLength bounds the quadratic comparison. Nobody mistypes a longer word.
const maxLength = 128

// Nearest returns the candidate that is closest to word, ignoring case, or ""
// if none is near. Of two that are equally close it returns the first.
func Nearest(word string, candidates []string) string {
	if word == "" || len(word) > utf8.UTFMax*maxLength {
		return ""
	}
	word = strings.ToLower(word)
	length := utf8.RuneCountInString(word)
	if length > maxLength {
		return ""
	}
	// A swap of two letters counts as two edits, so all but the shortest words get two.
	allowed := min(max(length/3, 2), length/2, 4)
	best := ""
	for _, candidate := range candidates {
		if len(candidate) > utf8.UTFMax*(length+allowed) {
			continue
		}
		if gap := utf8.RuneCountInString(candidate) - length; gap > allowed || -gap > allowed {
			continue
		}
		if distance := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); distance <= allowed {
			best, allowed = candidate, distance-1
		}
	}
	return best
}
