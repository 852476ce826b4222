package host

import (
	"encoding/json"

	"github.com/wasmhost/wasmhost/registry"
)

// A history only grows and its items are strings, so a copy of the slice
// header is frozen.
type history struct{ items []string }

func (h history) Len() int { return len(h.items) }

func (h history) At(index int) string { return h.items[index] }

// History returns the conversation so far, frozen.
func (s *Session) History() registry.History {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.history
}

// Append adds items to the history, such as a message of the user. It runs no
// call. If an item is malformed, it adds none.
func (s *Session) Append(items ...json.RawMessage) error {
	calls := make([]*callItem, len(items))
	for i, item := range items {
		var err error
		if calls[i], err = decodeItem(item); err != nil {
			return malformed(i, err)
		}
	}
	for i, item := range items {
		s.record(item, calls[i])
	}
	return nil
}

// record appends an item. If that is a call, it reports whether the id was
// used before.
func (s *Session) record(item json.RawMessage, call *callItem) (repeated bool) {
	text := string(item)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.history.items = append(s.history.items, text)
	if call != nil {
		repeated, s.callIDs[call.id] = s.callIDs[call.id], true
	}
	return repeated
}
