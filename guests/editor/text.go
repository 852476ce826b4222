package main

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/wasmhost/wasmhost/guests/editor/internal/grep"
)

// sniffLength is how far into a file git looks to tell binary from text.
const sniffLength = 8000

var (
	byteOrderMark = []byte("\uFEFF")

	errBinary = errors.New("it is a binary file")
	errUTF16  = errors.New("it is UTF-16 text; convert it to UTF-8")
)

// checkText says why a file that begins with head cannot be used as text.
func checkText(head []byte) error {
	if grep.Count(head[:min(len(head), sniffLength)], 0) == 0 {
		return nil
	}
	if bytes.HasPrefix(head, []byte{0xFF, 0xFE}) || bytes.HasPrefix(head, []byte{0xFE, 0xFF}) {
		return errUTF16
	}
	return errBinary
}

func printable(text []byte) string { return strings.ToValidUTF8(string(text), "\uFFFD") }

// runeStart moves at back to the start of the character that it is in.
func runeStart(text []byte, at int) int {
	for i := at; i >= 0 && i > at-utf8.UTFMax; i-- {
		if i >= len(text) || utf8.RuneStart(text[i]) {
			return i
		}
	}
	return at
}

// clip returns the longest start of text that prints in limit bytes, and at
// least one character.
func clip(text []byte, limit int) []byte {
	if len(text) <= limit && utf8.Valid(text) {
		return text
	}
	end := 0
	for printed := 0; end < len(text); {
		character, size := utf8.DecodeRune(text[end:])
		if printed += utf8.RuneLen(character); printed > limit && end > 0 {
			break
		}
		end += size
	}
	return text[:end]
}
