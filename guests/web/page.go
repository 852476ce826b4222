package main

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wasmhost/wasmhost/abi"
)

// footerRoom is more than any line that says how to go on.
const footerRoom = 80

// A page is a document as text. Its url and title are one line each.
type page struct{ url, title, text string }

func (p *page) heading(budget int) string {
	heading := "URL: " + brief(p.url, min(budget/4, maxURL)) + "\n"
	if p.title != "" {
		heading = "Title: " + brief(p.title, min(budget/8, 300)) + "\n" + heading
	}
	return heading + "\n"
}

func (p *page) read(offset, budget int) string {
	heading := p.heading(budget)
	text := cmp.Or(p.text, "[The page has no text. It may need JavaScript, which is not run.]")
	return heading + part(text, offset, budget-len(heading))
}

// part returns as much of text as fits, from offset, and says how to go on.
func part(text string, offset, budget int) string {
	start := runeStart(text, offset)
	if len(text)-start <= max(budget, utf8.UTFMax) {
		return text[start:]
	}
	end := runeStart(text, start+max(budget-footerRoom, utf8.UTFMax))
	if line := strings.LastIndexByte(text[start:end], '\n'); line > (end-start)/2 {
		end = start + line + 1
	}
	return fmt.Sprintf("%s\n[Shown to byte %d of %d. Go on with offset=%[2]d.]", text[start:end], end, len(text))
}

func (p *page) find(wanted string, offset, budget int) (string, error) {
	if len(wanted) > 1000 || strings.TrimSpace(wanted) == "" {
		return "", failure(abi.CodeInvalid, "find takes some text, of at most 1000 bytes")
	}
	out, around := p.heading(budget), min(budget/8, 120)
	text, needle := fold(p.text), fold(wanted)
	found := false
	for at := offset; ; found = true {
		i := strings.Index(text[at:], needle)
		if i < 0 {
			break
		}
		start := runeStart(p.text, max(at+i-around, at))
		end := runeStart(p.text, at+i+len(needle)+around)
		line := fmt.Sprintf("offset=%d: %s\n", start, brief(p.text[start:end], end-start))
		if found && len(out)+len(line)+footerRoom > budget {
			return out + fmt.Sprintf("[More matches. Go on with the same find and offset=%d.]", at), nil
		}
		// Matches that this line shows whole are not listed again.
		out, at = out+line, max(at+i+len(needle), end-len(needle)+1)
	}
	if !found {
		out += fmt.Sprintf("No match from offset %d to the end of the page, which has %d bytes.", offset, len(p.text))
	}
	return out, nil
}

// fold evens out case and line breaks, and moves no byte.
func fold(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return ' '
		}
		if r < utf8.RuneSelf {
			return unicode.ToLower(r)
		}
		if lower := unicode.ToLower(unicode.ToUpper(r)); utf8.RuneLen(lower) == utf8.RuneLen(r) {
			return lower
		}
		return r
	}, text)
}

func runeStart(text string, i int) int {
	if i >= len(text) {
		return len(text)
	}
	for i > 0 && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}

// brief returns text as one line, cut after limit bytes.
func brief(text string, limit int) string {
	text = strings.TrimSpace(text)
	end := runeStart(text, limit)
	line := strings.Join(strings.Fields(text[:end]), " ")
	if end < len(text) {
		line += "…"
	}
	return line
}
