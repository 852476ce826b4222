package main

import (
	"bytes"
	"strings"
)

// A writer holds back spaces, line breaks and markers until a word follows, so
// that empty elements leave nothing behind.
type writer struct {
	out    []byte
	breaks int
	space  bool
	// prefix starts the next line; marks stand before the next word.
	prefix, marks string
}

func (w *writer) lineBreak(lines int) { w.breaks = max(w.breaks, lines) }

func (w *writer) openMark(mark string) { w.marks += mark }

func (w *writer) closeMark(opening, closing string) {
	if strings.Contains(w.marks, opening) {
		w.marks = strings.Replace(w.marks, opening, "", 1)
	} else {
		w.out = append(w.out, closing...)
	}
}

func (w *writer) words(text []byte) {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c <= ' ':
			w.space = true
		case c == 0xc2 && i+1 < len(text) && text[i+1] == 0xa0: // a no-break space
			w.space, i = true, i+1
		default:
			if w.space || w.breaks > 0 || w.marks != "" {
				w.flush()
			}
			w.out = append(w.out, c)
		}
	}
}

func (w *writer) verbatim(text []byte) {
	if w.breaks > 0 {
		text = bytes.TrimPrefix(text, []byte("\n"))
	}
	if len(text) > 0 {
		w.flush()
		w.out = append(w.out, text...)
	}
}

func (w *writer) flush() {
	if len(w.out) > 0 && w.breaks > 0 {
		w.out = append(bytes.TrimSuffix(w.out, []byte("\n")), "\n\n"[:w.breaks]...)
	} else if len(w.out) > 0 && w.space {
		w.out = append(w.out, ' ')
	}
	w.out = append(append(w.out, w.prefix...), w.marks...)
	w.breaks, w.space, w.prefix, w.marks = 0, false, "", ""
}
