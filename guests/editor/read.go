package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/wasmhost/wasmhost/abi/guest"
)

const readDescription = "Reads a text file, or a range of its lines. Each line comes after its number and a tab, " +
	"which are not part of the file. A note in brackets says how to get what did not fit."

const (
	maxLineBytes = 2000
	// noteBytes is room for the notes that go with one cut line.
	noteBytes = 200
)

type readInput struct {
	Path      string `json:"path" jsonschema:"the file, relative to the workspace or absolute"`
	StartLine int    `json:"start_line,omitempty" jsonschema:"the first line to read, counting from 1"`
	EndLine   int    `json:"end_line,omitempty" jsonschema:"the last line to read; by default the file's last"`
	StartByte int    `json:"start_byte,omitempty" jsonschema:"for a line that was cut: read only start_line, after this many of its bytes"`
}

type readResult struct {
	Path       string         `json:"path"`
	Lines      []numberedLine `json:"lines"`
	NextLine   int            `json:"next_line,omitempty" jsonschema:"the start_line of the next page, if the range did not fit"`
	TotalLines int            `json:"total_lines,omitempty" jsonschema:"given if the end of the file was reached"`
	NotUTF8    bool           `json:"not_utf8,omitempty" jsonschema:"some bytes are not UTF-8, and are shown as U+FFFD"`
}

type numberedLine struct {
	Line     int    `json:"line"`
	Text     string `json:"text"`
	NextByte int    `json:"next_byte,omitempty" jsonschema:"if the line was cut, the start_byte that reads on"`
}

func (l numberedLine) String() string {
	if l.NextByte > 0 {
		return fmt.Sprintf("%d\t%s [cut: read on with start_line=%[1]d start_byte=%[3]d]\n", l.Line, l.Text, l.NextByte)
	}
	return strconv.Itoa(l.Line) + "\t" + l.Text + "\n"
}

func (r readResult) Content() []guest.Part { return []guest.Part{guest.Text(r.String())} }

func (r readResult) String() string {
	if len(r.Lines) == 0 {
		return "[the file is empty]\n"
	}
	var text strings.Builder
	for _, line := range r.Lines {
		text.WriteString(line.String())
	}
	if r.NotUTF8 {
		text.WriteString("[the file is not UTF-8: \uFFFD stands for other bytes]\n")
	}
	if r.NextLine > 0 {
		fmt.Fprintf(&text, "[more: repeat the call with start_line=%d]\n", r.NextLine)
	}
	return text.String()
}

func readFile(call *guest.Call, in readInput) (readResult, error) {
	switch {
	case in.Path == "":
		return readResult{}, errors.New("path is empty: name a file")
	case in.StartLine < 0 || in.EndLine < 0 || in.StartByte < 0:
		return readResult{}, errors.New("start_line, end_line and start_byte cannot be negative: lines count from 1")
	case in.EndLine > 0 && in.EndLine < in.StartLine:
		return readResult{}, fmt.Errorf("end_line %d is before start_line %d: it is a line number, not a count", in.EndLine, in.StartLine)
	}
	name := workspaceOf(call).name(unshown(in.Path))
	file, err := os.Open(name)
	if err != nil {
		return readResult{}, cannot("read", name, err)
	}
	defer file.Close()
	result, err := readPage(file, in, call.Budget(maxReadBytes))
	if err != nil {
		if info, _ := file.Stat(); info != nil && info.IsDir() {
			err = errors.New("it is a folder; use list_files")
		}
		return readResult{}, cannot("read", name, err)
	}
	result.Path = name
	return result, nil
}

func readPage(file io.Reader, in readInput, budget int) (readResult, error) {
	reader := bufio.NewReaderSize(file, 64<<10)
	head, err := reader.Peek(sniffLength)
	if err != nil && !errors.Is(err, io.EOF) {
		return readResult{}, err
	}
	if err := checkText(head); err != nil {
		return readResult{}, err
	}
	if bytes.HasPrefix(head, byteOrderMark) {
		_, _ = reader.Discard(len(byteOrderMark)) // they are in the buffer
	}

	first, last, width := max(in.StartLine, 1), in.EndLine, max(budget-noteBytes, 1)
	if in.StartByte > 0 {
		last = first
	} else {
		width = min(width, maxLineBytes)
	}
	result := readResult{Lines: []numberedLine{}}
	var kept []byte
	for number, used := 1, 0; ; number++ {
		if _, err := reader.Peek(1); errors.Is(err, io.EOF) {
			if result.TotalLines = number - 1; first > max(result.TotalLines, 1) {
				return result, fmt.Errorf("start_line is %d, but the file has %d lines", first, result.TotalLines)
			}
			break
		}
		if last > 0 && number > last {
			break
		}
		if used > budget {
			result.NextLine = number
			break
		}
		keep := width + utf8.UTFMax
		if number < first {
			keep = 0
		}
		var length int
		if kept, length, err = readLine(reader, kept[:0], in.StartByte, keep); err != nil {
			return result, err
		}
		if number < first {
			continue
		}
		if in.StartByte > length {
			return result, fmt.Errorf("start_byte is %d, but line %d has %d bytes", in.StartByte, number, length)
		}
		text := clip(kept, width)
		line := numberedLine{Line: number, Text: printable(text)}
		if end := in.StartByte + len(text); end < length {
			line.NextByte = end
		}
		result.NotUTF8 = result.NotUTF8 || !utf8.Valid(text)
		result.Lines = append(result.Lines, line)
		used += len(line.String())
	}
	fit(budget, len(result.Lines), func() int { return len(result.String()) }, func() int {
		dropped := result.Lines[len(result.Lines)-1]
		result.Lines, result.NextLine = result.Lines[:len(result.Lines)-1], dropped.Line
		return len(dropped.String())
	})
	return result, nil
}

// readLine passes over a line of any length. It appends to kept up to keep of
// the bytes that follow the first skip, and returns the length less the line end.
func readLine(reader *bufio.Reader, kept []byte, skip, keep int) (_ []byte, length int, _ error) {
	for more := true; more; {
		var piece []byte
		var err error
		if piece, more, err = reader.ReadLine(); err != nil && !errors.Is(err, io.EOF) {
			return nil, 0, err
		}
		wanted := piece[min(max(skip-length, 0), len(piece)):]
		kept = append(kept, wanted[:min(len(wanted), keep-len(kept))]...)
		length += len(piece)
	}
	return kept, length, nil
}
