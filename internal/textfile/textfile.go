// Package textfile reads text as people's editors and shells save it, and
// names the slips that they make in JSON and TOML.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns UTF-8 with no byte order mark. It takes UTF-8, and UTF-16
// with a mark, which is what > writes in Windows PowerShell.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines(text) {
		// UTF-16 with no mark has a NUL in each ASCII character.
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d: it is not UTF-8 text: save it as UTF-8", number)
		}
	}
	return text, nil
}

// NewReader is like [Decode] for a stream, but leaves what is not UTF-8 as it is.
func NewReader(from io.Reader) io.Reader {
	return transform.NewReader(from, unicode.BOMOverride(transform.Nop))
}

// Line returns the number of the line that an offset is in.
func Line(text []byte, offset int64) int {
	return 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n"))
}
