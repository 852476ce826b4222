package configfile

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/grant"
	"github.com/wasmhost/wasmhost/internal/units"
	"github.com/wasmhost/wasmhost/registry"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

// The types below check a value as it is decoded, so that the error has its
// line. They are structs because the decoder fills a bare number or string
// without asking.

// A Size is written as "256MiB".
type Size struct{ Value int64 }

func (s *Size) UnmarshalText(text []byte) (err error) {
	s.Value, err = units.ParseBytes(string(text))
	return at(text, err)
}

// A Duration is written as "30s".
type Duration struct{ Value time.Duration }

func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Value, err = units.ParseDuration(string(text))
	return at(text, err)
}

// A Count is a whole number above zero.
type Count struct{ Value int }

func (c *Count) UnmarshalText(text []byte) (err error) {
	if c.Value, err = strconv.Atoi(strings.ReplaceAll(string(text), "_", "")); err != nil || c.Value < 1 {
		return at(text, fmt.Errorf("%q is not a whole number above zero", text))
	}
	return nil
}

// A Setting is text, or a number or boolean taken as it is written.
type Setting struct{ Value string }

func (s *Setting) UnmarshalText(text []byte) error {
	s.Value = string(text)
	return nil
}

// A Grant is one grant, or "requested".
type Grant struct{ Value string }

func (g *Grant) UnmarshalText(text []byte) (err error) {
	if g.Value = strings.TrimSpace(string(text)); g.Value != grant.Requested {
		_, err = grant.Parse(g.Value)
	}
	return at(text, err)
}

// A Preset names a sandbox preset.
type Preset struct{ Value sandboxfs.Preset }

func (p *Preset) UnmarshalText(text []byte) error {
	// An empty mode, such as a template leaves, must not become the wider one.
	if p.Value = sandboxfs.Preset(text); p.Value == "" {
		return at(text, fmt.Errorf("it is empty: write %q or %q", sandboxfs.ReadOnly, sandboxfs.WorkspaceWrite))
	}
	_, err := p.Value.Context("")
	return at(text, err)
}

// A SearchMode names a mode of web search.
type SearchMode struct{ Value registry.WebSearchMode }

func (m *SearchMode) UnmarshalText(text []byte) error {
	switch m.Value = registry.WebSearchMode(text); m.Value {
	case registry.WebSearchDisabled, registry.WebSearchCached, registry.WebSearchLive:
		return nil
	}
	return at(text, fmt.Errorf(`%q is not a search mode: write "live", "cached" or "disabled"`, text))
}

// A Truncation is written as "10000 tokens", "40000 bytes" or "none".
type Truncation struct{ Value abi.Truncation }

func (t *Truncation) UnmarshalText(text []byte) error {
	if t.Value = (abi.Truncation{}); string(text) == "none" {
		return nil
	}
	var count Count
	if words := strings.Fields(string(text)); len(words) == 2 && count.UnmarshalText([]byte(words[0])) == nil {
		t.Value = abi.Truncation{Unit: abi.Unit(words[1]), Limit: count.Value}
	}
	if t.Value.Unit != abi.UnitTokens && t.Value.Unit != abi.UnitBytes {
		return at(text, fmt.Errorf(`%q is not a truncation policy: write "10000 tokens", "40000 bytes" or "none"`, text))
	}
	return nil
}

// at gives an error the place of text, which the decoder does by itself only for strings.
func at(text []byte, err error) error {
	if err == nil {
		return nil
	}
	return unstable.NewParserError(text, "%v", err)
}
