package configfile

import (
	"fmt"
	"regexp"

	"github.com/wasmhost/wasmhost/internal/excerpt"
)

// ToolSuggest is the table of the install tools. docs/suggestions.md describes each key.
type ToolSuggest struct {
	Endpoint              string         `toml:"endpoint"`
	Discoverables         []Discoverable `toml:"discoverables"`
	DisabledTools         []ToolID       `toml:"disabled_tools"`
	ClientsWithoutPlugins []string       `toml:"clients_without_plugins"`
	OverHTTP              bool           `toml:"over_http"`
}

// A Discoverable is a configured suggestion.
type Discoverable struct {
	Type        ToolType `toml:"type"`
	ID          string   `toml:"id"`
	Name        string   `toml:"name"`
	Description string   `toml:"description"`
	Source      string   `toml:"source"`
	InstallURL  string   `toml:"install_url"`
}

// A ToolType is a kind of thing that can be suggested.
type ToolType string

// The types.
const (
	Plugin    ToolType = "plugin"
	Connector ToolType = "connector"
)

// A ToolID names something that can be suggested.
type ToolID struct {
	Type ToolType `toml:"type"`
	ID   string   `toml:"id"`
}

var (
	pluginID    = regexp.MustCompile(`^\w[\w-]*@\w[\w-]*$`)
	connectorID = regexp.MustCompile(`^\w[\w.-]*$`)
)

// Check reports whether the id has the form of its type.
func (t ToolID) Check() error {
	switch {
	case t.Type != Plugin && t.Type != Connector:
		return fmt.Errorf(`its type is %s, not "plugin" or "connector"`, excerpt.Quote(string(t.Type)))
	case t.Type == Plugin && !pluginID.MatchString(t.ID):
		return fmt.Errorf("%s is not the id of a plugin, which is NAME@MARKETPLACE", excerpt.Quote(t.ID))
	case t.Type == Connector && !connectorID.MatchString(t.ID):
		return fmt.Errorf("%s is not the id of a connector, which is letters, digits, _, . or -", excerpt.Quote(t.ID))
	}
	return nil
}
