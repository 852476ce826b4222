package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/textfile"
)

const (
	catalogFile    = "marketplace.json"
	catalogVersion = 1
	maxCatalog     = 32 << 20
	maxEntries     = 100_000
	maxProblems    = 10
)

// A catalog is what a marketplace offers.
type catalog struct {
	// name is the one that it gives itself.
	name    string
	entries []Entry
	// broken has what is wrong with each of the other entries.
	broken []brokenEntry
}

type brokenEntry struct {
	name string
	err  error
}

// document is a marketplace.json whose entries are not yet read.
type document struct {
	Format  int       `json:"format"`
	Name    string    `json:"name"`
	Plugins rawValues `json:"plugins"`
}

type rawValues []jsontext.Value

func (list *rawValues) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '[' {
		return cmp.Or(err, errors.New("it must be an array"))
	}
	for *list = (rawValues{}); decoder.PeekKind() != ']'; {
		value, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if *list = append(*list, value.Clone()); len(*list) > maxEntries {
			return fmt.Errorf("it has more than %d entries", maxEntries)
		}
	}
	_, err := decoder.ReadToken()
	return err
}

func withoutBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\uFEFF")) }

func parseDocument(text []byte) (d document, err error) {
	if text, err = textfile.Decode(text); err != nil {
		return d, fmt.Errorf("%s: %w", catalogFile, err)
	}
	// What is lax here is strict in each entry, where it costs only that one.
	err = json.Unmarshal(text, &d, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return d, fmt.Errorf("%s is not JSON: line %d: %s", catalogFile, textfile.Line(text, syntax.ByteOffset), textfile.JSONSlip(text, syntax))
	}
	switch {
	case d.Format > catalogVersion:
		return d, fmt.Errorf("%s has format %d, which is newer than this program: update wasmhost", catalogFile, d.Format)
	case err != nil:
		return d, fmt.Errorf("%s: %w", catalogFile, explainJSON(err))
	case d.Plugins == nil:
		return d, errors.New(catalogFile + ` has no "plugins" array`)
	}
	return d, nil
}

// explainJSON words a value of the wrong type without the names of Go types.
func explainJSON(err error) error {
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	place := "it"
	if wrong.JSONPointer != "" {
		place = excerpt.Quote(string(wrong.JSONPointer[1:]))
	}
	if wrong.Err != nil {
		return fmt.Errorf("%s: %w", place, wrong.Err)
	}
	kinds := map[jsontext.Kind]string{'"': "text", '0': "a number", '[': "an array", '{': "an object"}
	return fmt.Errorf("%s cannot be %s", place, cmp.Or(kinds[wrong.JSONKind], wrong.JSONKind.String()))
}

func parseCatalog(text []byte, m Marketplace) (*catalog, error) {
	if m.Kind == endpoint {
		return parseRecommendations(text)
	}
	d, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	c := &catalog{name: d.Name, entries: make([]Entry, 0, len(d.Plugins))}
	seen := make(map[string]bool, len(d.Plugins))
	for i, raw := range d.Plugins {
		entry, offered, err := parseEntry(raw, m)
		if err == nil && seen[entry.Name] {
			err = errors.New("an earlier entry has that name")
		}
		if err != nil {
			c.broken = append(c.broken, brokenEntry{entry.Name, fmt.Errorf("entry %d, %s, is left out: %w", i+1, excerpt.Quote(entry.Name), err)})
		} else if seen[entry.Name] = true; offered {
			c.entries = append(c.entries, entry)
		}
	}
	return c, nil
}

// problems returns what is wrong with the first few broken entries.
func (c *catalog) problems() (problems []error) {
	for i, broken := range c.broken {
		if i == maxProblems {
			return append(problems, fmt.Errorf("%d more entries are left out", len(c.broken)-i))
		}
		problems = append(problems, broken.err)
	}
	return problems
}
