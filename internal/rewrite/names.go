package rewrite

import (
	"strings"
	"unicode"
)

const functionNames = 1 // the id of that part of the name section

// nameSection rebuilds the name section from the guest's function names alone.
func (m *module) nameSection() []byte {
	list, n, err := m.guestNames()
	if err != nil {
		// The format says that a damaged name section does not spoil a module.
		list, n = nil, 0
	}
	for i, h := range m.helpers() {
		list = appendName(appendIndex(list, m.helperIndex(i)), h.name)
		n++
	}
	return appendSection(appendName(nil, "name"), functionNames, append(appendIndex(nil, n), list...))
}

func (m *module) guestNames() (list []byte, n int, err error) {
	defer catchRefusal(&err)
	for r := m.names; r != nil && r.left() > 0; {
		id, part := r.byte(), r.part()
		if id != functionNames {
			continue
		}
		n = part.count()
		last := -1
		for range n {
			i := part.index("function", len(m.funcs))
			if i <= last {
				part.invalid("names are out of order")
			}
			last = i
			list = appendName(appendIndex(list, m.shifted(i)), traceName(part.bytes(part.count())))
		}
		break
	}
	return list, n, nil
}

// traceName makes a name fit to print in a stack trace.
func traceName(name []byte) string {
	return strings.Map(func(c rune) rune {
		if c == unicode.ReplacementChar || !unicode.IsPrint(c) {
			return '?'
		}
		return c
	}, string(name[:min(len(name), traceNameBytes)]))
}
