package source

import (
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/internal/bm25"
)

// Search returns the entries that match a query, best first: those of that very
// name, those that share its words, and those whose name contains it. An empty
// query matches all.
func Search(entries []Entry, query string) []Entry {
	query = strings.ToLower(strings.TrimSpace(query))
	texts := make([]string, len(entries))
	var exact, partial []int
	for i, entry := range entries {
		texts[i] = entry.Name + " " + entry.Name + " " + entry.Description // a word of the name counts twice
		if name := strings.ToLower(entry.Name); name == query || strings.EqualFold(entry.ID(), query) {
			exact = append(exact, i)
		} else if strings.Contains(name, query) {
			partial = append(partial, i)
		}
	}
	order := slices.Concat(exact, bm25.New(texts).Search(query, len(entries)), partial)
	found, taken := make([]Entry, 0, min(len(order), len(entries))), make([]bool, len(entries))
	for _, i := range order {
		if !taken[i] {
			found, taken[i] = append(found, entries[i]), true
		}
	}
	return found
}
