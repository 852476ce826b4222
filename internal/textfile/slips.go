package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmhost/wasmhost/internal/excerpt"
)

var trailingComma = regexp.MustCompile(`^,\s*[\]}]`)

// JSONSlip says what is wrong where a decoder stopped in text, and how to mend it.
func JSONSlip(text []byte, fault *jsontext.SyntacticError) string {
	rest := text[min(fault.ByteOffset, int64(len(text))):]
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return "it is empty"
	case errors.Is(fault, jsontext.ErrDuplicateName):
		return fmt.Sprintf("the key %s appears twice; merge the two", excerpt.Quote(fault.JSONPointer.LastToken()))
	case errors.Is(fault, io.ErrUnexpectedEOF):
		return "it ends too early: close each {, [ and quote"
	case trailingComma.Match(rest):
		return "JSON has no comma after the last item: remove it"
	case startsWith(rest, "//", "/*", "#"):
		return "JSON has no comments: remove it"
	case startsWith(rest, "'"):
		return `JSON has no single quotes: use "`
	case startsWith(rest, `\`):
		return `a backslash in a string starts an escape: write \\ for one, or / in a path`
	}
	if slip := pasted(rest); slip != "" {
		return slip
	}
	return fault.Err.Error()
}

// TOMLSlip is like [JSONSlip], for a decoder's message and its place, counted from 1.
func TOMLSlip(text []byte, line, column int, message string) string {
	lines := bytes.SplitAfterN(text, []byte("\n"), line+1)
	rest := lines[min(line, len(lines))-1]
	rest = rest[min(column-1, len(rest)):]
	if slip := pasted(rest); slip != "" {
		return slip
	}
	atValue := strings.HasSuffix(message, "at start of value")
	switch {
	case strings.Contains(message, "escape"):
		return `a backslash in double quotes starts an escape: put a Windows path in single quotes, or write it with /`
	case strings.Contains(message, "carriage return") || startsWith(rest, "\r") && !startsWith(rest, "\r\n"):
		return "a line ends in a carriage return alone: save the file with LF or CRLF"
	case startsWith(rest, "//", "/*", ";"):
		return "a comment starts with #"
	case strings.HasPrefix(message, "expected newline") && startsWith(rest, ","):
		return "no comma follows a value, except in [ ] and { }: remove it"
	case atValue && (len(bytes.TrimSpace(rest)) == 0 || startsWith(rest, "#")):
		return `the key has no value: give it one, or remove the line`
	case atValue && startsWith(bytes.ToLower(rest), "true", "false"):
		return "true and false are written in lower case"
	case atValue && !startsWith(rest, ",", "]", "}", "="):
		return "a string needs quotes around it"
	}
	return message
}

// pasted names what a word processor, a web page or a chat left at the start of text.
func pasted(text []byte) string {
	switch first, _ := utf8.DecodeRune(text); {
	case strings.ContainsRune("“”„‘’«»", first):
		return fmt.Sprintf(`%c is a typographic quote: use "`, first)
	case first > unicode.MaxASCII && (unicode.IsSpace(first) || !unicode.IsGraphic(first)):
		return fmt.Sprintf("there is an invisible character, %U: remove it, or type a plain space", first)
	case startsWith(text, "```"):
		return "``` is Markdown's: remove the lines that have it"
	}
	return ""
}

func startsWith(text []byte, starts ...string) bool {
	for _, start := range starts {
		if bytes.HasPrefix(text, []byte(start)) {
			return true
		}
	}
	return false
}
