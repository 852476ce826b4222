// Package excerpt shortens text of others for use inside a message.
package excerpt

import (
	"strconv"
	"unicode/utf8"
)

// Clip returns text, or its first limit bytes or so and an ellipsis.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

// Quote returns the start of text in quotes, with control characters escaped.
func Quote(text string) string { return strconv.Quote(Clip(text, 100)) }
