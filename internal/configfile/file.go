// Package configfile reads config.toml.
package configfile

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/grant"
	"github.com/wasmhost/wasmhost/internal/units"
	"github.com/wasmhost/wasmhost/registry"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

// Version is the newest format that this program reads.
const Version = 1

// A File is config.toml. docs/config.md describes each key.
type File struct {
	Version   int        `toml:"version"`
	WebSearch SearchMode `toml:"web_search"`
	Features  struct {
		ImageGeneration     bool `toml:"image_generation"`
		StandaloneWebSearch bool `toml:"standalone_web_search"`
	} `toml:"features"`
	Provider struct {
		NamespaceTools  bool `toml:"namespace_tools"`
		Flat            bool `toml:"flat"`
		WebSearch       bool `toml:"web_search"`
		ImageGeneration bool `toml:"image_generation"`
	} `toml:"provider"`
	Model struct {
		Name            string     `toml:"name"`
		ReasoningEffort string     `toml:"reasoning_effort"`
		Images          bool       `toml:"images"`
		ToolSearch      bool       `toml:"tool_search"`
		Truncation      Truncation `toml:"truncation"`
	} `toml:"model"`
	Account struct {
		SignedIn bool   `toml:"signed_in"`
		Plan     string `toml:"plan"`
	} `toml:"account"`
	Sandbox struct {
		Mode  Preset   `toml:"mode"`
		Deny  []string `toml:"deny"`
		Read  []string `toml:"read"`
		Write []string `toml:"write"`
	} `toml:"sandbox"`
	Limits Limits `toml:"limits"`
	Engine struct {
		MemoryBudget   Size     `toml:"memory_budget"`
		IdleInstances  Count    `toml:"idle_instances"`
		IdleTimeout    Duration `toml:"idle_timeout"`
		PortableRewind bool     `toml:"portable_rewind"`
	} `toml:"engine"`
	Network struct {
		PrivateHosts []string `toml:"private_hosts"`
		CAFile       string   `toml:"ca_file"`
		Proxy        string   `toml:"proxy"`
	} `toml:"network"`
	Extensions map[string]Extension `toml:"extensions"`
}

// Limits is a table of limits, each zero unless it is set.
type Limits struct {
	Module       Size     `toml:"module"`
	Memory       Size     `toml:"memory"`
	Timeout      Duration `toml:"timeout"`
	Message      Size     `toml:"message"`
	Nesting      Count    `toml:"nesting"`
	Log          Size     `toml:"log"`
	OpenFiles    Count    `toml:"open_files"`
	WrittenBytes Size     `toml:"written_bytes"`
	CreatedFiles Count    `toml:"created_files"`
	Items        Count    `toml:"items"`
	Store        Size     `toml:"store"`
}

// An Extension is the table of one extension.
type Extension struct {
	Enabled  *bool              `toml:"enabled"`
	Load     string             `toml:"load"`
	Allow    []Grant            `toml:"allow"`
	Settings map[string]Setting `toml:"settings"`
	Secrets  map[string]string  `toml:"secrets"`
	Limits   Limits             `toml:"limits"`
}

// Defaults returns what an empty file means: a provider, model and account
// that open every default gate.
func Defaults() File {
	var f File
	f.WebSearch.Value = registry.WebSearchLive
	f.Features.ImageGeneration, f.Features.StandaloneWebSearch = true, true
	f.Provider.NamespaceTools, f.Provider.WebSearch, f.Provider.ImageGeneration = true, true, true
	f.Model.Images, f.Model.ToolSearch = true, true
	f.Model.Truncation.Value = abi.Truncation{Unit: abi.UnitTokens, Limit: 10_000}
	f.Account.SignedIn, f.Account.Plan = true, "api"
	return f
}

// The types below check a value as it is decoded, so that the error has its
// line. They are structs because the decoder fills a bare number or string
// without asking.

// A Size is written as "256MiB".
type Size struct{ Value int64 }

func (s *Size) UnmarshalText(text []byte) (err error) {
	s.Value, err = units.ParseBytes(string(text))
	return err
}

// A Duration is written as "30s".
type Duration struct{ Value time.Duration }

func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Value, err = units.ParseDuration(string(text))
	return err
}

// A Count is a whole number above zero.
type Count struct{ Value int }

func (c *Count) UnmarshalText(text []byte) (err error) {
	if c.Value, err = strconv.Atoi(strings.ReplaceAll(string(text), "_", "")); err != nil || c.Value < 1 {
		return fmt.Errorf("%q is not a whole number above zero", text)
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
	return err
}

// A Preset names a sandbox preset.
type Preset struct{ Value sandboxfs.Preset }

func (p *Preset) UnmarshalText(text []byte) error {
	p.Value = sandboxfs.Preset(text)
	_, err := p.Value.Context("")
	return err
}

// A SearchMode names a mode of web search.
type SearchMode struct{ Value registry.WebSearchMode }

func (m *SearchMode) UnmarshalText(text []byte) error {
	switch m.Value = registry.WebSearchMode(text); m.Value {
	case registry.WebSearchDisabled, registry.WebSearchCached, registry.WebSearchLive:
		return nil
	}
	return fmt.Errorf(`%q is not a search mode: write "live", "cached" or "disabled"`, text)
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
		return fmt.Errorf(`%q is not a truncation policy: write "10000 tokens", "40000 bytes" or "none"`, text)
	}
	return nil
}
