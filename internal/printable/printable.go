// Package printable keeps the text of others from acting on a terminal or a shell.
package printable

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
)

// sequence matches whole escape sequences, so that no "[31m" is left behind.
// Safety does not rest on it: every control character is removed anyway.
var sequence = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\))`)

// Text removes escape sequences, control characters but newline and tab, and
// the characters that reorder text or hide some in it.
func Text(text string) string {
	if strings.Contains(text, "\x1b") {
		text = sequence.ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && acts(r) {
			return -1
		}
		return r
	}, text)
}

func acts(r rune) bool {
	const firstTag, lastTag = 0xE0000, 0xE007F
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && (unicode.Is(unicode.Bidi_Control, r) || firstTag <= r && r <= lastTag)
}

// Line is like Text, and also turns each run of white space into one space, so
// that the text cannot pass for a line of ours.
func Line(text string) string { return strings.Join(strings.Fields(Text(text)), " ") }

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`)

// ShellWord returns text as one word that a POSIX shell takes literally.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(strings.NewReplacer("\n", " ", "\t", " ").Replace(Text(text)), "'", `'\''`) + "'"
}

// JSON escapes, in compact JSON text, what Text would remove. The value is the same.
func JSON(text string) string {
	if !strings.ContainsFunc(text, acts) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if !acts(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}
