package host

import (
	"fmt"
	"unicode/utf8"

	"github.com/wasmhost/wasmhost/abi"
)

// cut keeps budget bytes of the parts' text, half from each end, and puts a
// marker where the rest was. Images stay.
func cut(parts []abi.Part, budget int) []abi.Part {
	total := 0
	for _, part := range parts {
		if part.Type == abi.PartText {
			total += len(part.Text)
		}
	}
	if total <= budget {
		return parts
	}
	// What goes is from start to end, counted over all the text.
	start, end := budget-budget/2, total-budget/2
	var kept []abi.Part
	marked, markAt, gone, offset := -1, 0, 0, 0
	for _, part := range parts {
		if part.Type != abi.PartText {
			kept = append(kept, part)
			continue
		}
		text := part.Text
		from, to := max(start-offset, 0), min(end-offset, len(text))
		offset += len(text)
		if from < to {
			for back := 1; back < utf8.UTFMax && from > 0 && !utf8.RuneStart(text[from]); back++ {
				from--
			}
			for on := 1; on < utf8.UTFMax && to < len(text) && !utf8.RuneStart(text[to]); on++ {
				to++
			}
			part.Text, gone = text[:from]+text[to:], gone+to-from
			if marked < 0 {
				marked, markAt = len(kept), from
			} else if part.Text == "" {
				continue
			}
		}
		kept = append(kept, part)
	}
	text := kept[marked].Text
	kept[marked].Text = fmt.Sprintf("%s…[%d bytes cut]…%s", text[:markAt], gone, text[markAt:])
	return kept
}
