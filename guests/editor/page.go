package main

import (
	"fmt"
	"strconv"
	"strings"
)

// The most that one response holds, when the host's budget allows it.
const (
	maxReadBytes = 64 << 10
	maxListBytes = 32 << 10
)

// fit drops entries from the end of a page until its text, notes included, is
// within the budget. One entry always stays, so that paging makes progress.
func fit(budget, entries int, size func() int, dropLast func() (freed int)) {
	for excess := size() - budget; excess > 0 && entries > 1; excess = size() - budget {
		for ; excess > 0 && entries > 1; entries-- {
			excess -= dropLast()
		}
	}
}

// writeNext says how to get the page that begins at a cursor, if there is one.
func writeNext(text *strings.Builder, cursor string) {
	if cursor != "" {
		fmt.Fprintf(text, "[more: repeat the call with from=%s]\n", strconv.Quote(cursor))
	}
}

// skipped counts what a walk could not read.
type skipped struct {
	Count int    `json:"count"`
	First string `json:"first" jsonschema:"what went wrong with the first one"`
}

func (s *skipped) add(err error) {
	if s.Count++; s.Count == 1 {
		s.First = err.Error()
	}
}

func (s skipped) write(text *strings.Builder) {
	if s.Count > 0 {
		fmt.Fprintf(text, "[skipped %d unreadable; the first: %s]\n", s.Count, s.First)
	}
}
