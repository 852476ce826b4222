package grep

import (
	"bytes"
	"errors"
	"io"
)

const (
	firstBufferBytes = 128 << 10
	maxBufferBytes   = 32 << 20
)

var errLongLine = errors.New("a line, with its context, is longer than 32 MiB")

// A Line is a match, or its context. Text lacks the line end, and is valid only
// until the function that got it returns.
type Line struct {
	Number  int
	Text    []byte
	Matches bool
}

// A Scanner searches one stream after another, in the same buffer.
type Scanner struct {
	Pattern *Pattern
	// Context is the number of lines to give before and after each match.
	Context int
	// Check sees the start of each stream, and may refuse it.
	Check func(head []byte) error

	buffer []byte
	// found has the next place of each needle in the window.
	found []int
}

// Scan gives yield the matches and their context, from line number first on,
// until it returns false.
func (s *Scanner) Scan(reader io.Reader, first int, yield func(Line) bool) error {
	if s.buffer == nil {
		s.buffer = make([]byte, firstBufferBytes)
	}
	if s.found == nil {
		s.found = make([]int, len(s.Pattern.needles))
	}
	at := position{Scanner: s, number: 1, wanted: first, yield: yield}
	for filled, isHead := 0, true; ; isHead = false {
		n, err := io.ReadFull(reader, s.buffer[filled:])
		atEnd := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !atEnd {
			return err
		}
		data := s.buffer[:filled+n]
		if isHead {
			if err := s.Check(data); err != nil {
				return err
			}
			data = bytes.TrimPrefix(data, []byte("\uFEFF"))
		}
		if atEnd {
			at.search(data)
			return nil
		}
		window := data[:bytes.LastIndexByte(data, '\n')+1]
		if !at.search(window) {
			return nil
		}

		// The unfinished line stays, and the lines that may become its context.
		at.moveTo(window, len(window))
		keep, _ := linesBefore(window, len(window), s.Context)
		at.offset -= keep
		if data = data[keep:]; len(data) > len(s.buffer)/2 {
			if len(s.buffer) < maxBufferBytes {
				s.buffer = make([]byte, 2*len(s.buffer))
			} else if len(data) == len(s.buffer) {
				return errLongLine
			}
		}
		filled = copy(s.buffer, data)
	}
}

// A position is how far the scan of one stream has come.
type position struct {
	*Scanner
	offset, number int // the start of a line in the window, and its number
	wanted         int // the first line that has yet to be given
	contextEnd     int // the last line that is context after a match
	yield          func(Line) bool
}

func (p *position) moveTo(window []byte, offset int) {
	p.number += Count(window[p.offset:offset], '\n')
	p.offset = offset
}

// search goes through a window of whole lines, and returns whether to go on.
func (p *position) search(window []byte) bool {
	for i := range p.found {
		p.found[i] = -1
	}
	for p.offset < len(window) {
		if p.number > p.contextEnd && len(p.found) > 0 {
			candidate := p.nextCandidate(window)
			if candidate == len(window) {
				break // most files end here, and their lines are never counted
			}
			p.moveTo(window, bytes.LastIndexByte(window[:candidate], '\n')+1)
		}
		text, next := lineAt(window, p.offset)
		matches := p.number+p.Context >= p.wanted && p.Pattern.expression.Match(text)
		if matches {
			p.contextEnd = p.number + p.Context
			start, count := linesBefore(window, p.offset, min(p.Context, p.number-p.wanted))
			for ; count > 0; count-- {
				line := Line{Number: p.number - count}
				if line.Text, start = lineAt(window, start); !p.yield(line) {
					return false
				}
			}
		}
		if p.wanted <= p.number && p.number <= p.contextEnd {
			if !p.yield(Line{p.number, text, matches}) {
				return false
			}
			p.wanted = p.number + 1
		}
		p.offset, p.number = next, p.number+1
	}
	return true
}

func (p *position) nextCandidate(window []byte) int {
	nearest := len(window)
	for i := range p.found {
		if p.found[i] < p.offset {
			p.found[i] = p.Pattern.needles[i].index(window, p.offset)
		}
		nearest = min(nearest, p.found[i])
	}
	return nearest
}

func lineAt(window []byte, start int) (text []byte, next int) {
	length := bytes.IndexByte(window[start:], '\n')
	if length < 0 {
		return window[start:], len(window)
	}
	return bytes.TrimSuffix(window[start:start+length], []byte{'\r'}), start + length + 1
}

// linesBefore goes back from the start of a line by up to limit lines.
func linesBefore(window []byte, offset, limit int) (start, count int) {
	for start = offset; count < limit && start > 0; count++ {
		start = bytes.LastIndexByte(window[:start-1], '\n') + 1
	}
	return start, count
}
