package wasmhost

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/configfile"
	"github.com/wasmhost/wasmhost/internal/source"
	"github.com/wasmhost/wasmhost/internal/toolsuggest"
)

// ToolSuggest configures the two tools by which a model asks for a plugin or a
// connector. They need the features [registry.FeatureToolSuggest], FeatureApps
// and FeaturePlugins, and ask through [host.Client]. docs/suggestions.md has the details.
type ToolSuggest struct {
	// Endpoint is the URL of a list of recommendations, or empty.
	Endpoint string
	// Discoverables are candidates beside the plugins of the marketplaces.
	Discoverables []Discoverable
	// Disabled has the ids of those that are never suggested.
	Disabled []string
	// ConfigFile, if set, is the config.toml whose tool_suggest.disabled_tools
	// count too, and in which the user's answers are kept. Without one they last
	// as long as the host.
	ConfigFile string
	// ClientsWithoutPlugins names the clients that are offered only connectors.
	// If it is nil, that is "codex-tui".
	ClientsWithoutPlugins []string
	// OverHTTP offers the tools to the users of [Host.NewMCPSession], any of
	// whom can then install for all.
	OverHTTP bool
	// Wait is how long a step waits for lists that are not cached, by default 150 ms.
	Wait time.Duration
}

// A Discoverable is a plugin if its ID is NAME@MARKETPLACE, and otherwise a connector.
type Discoverable struct {
	ID, Name, Description string
	// Source is a connector's URL, or where a plugin is fetched from instead of its marketplace.
	Source string
	// InstallURL is a page for the user, such as where to get a token.
	InstallURL string
}

func toolID(id string) configfile.ToolID {
	if strings.Contains(id, "@") {
		return configfile.ToolID{Type: configfile.Plugin, ID: id}
	}
	return configfile.ToolID{Type: configfile.Connector, ID: id}
}

// Dismiss notes in the ConfigFile that the plugin or connector with that id is
// never to be suggested. Running sessions follow from their next step.
func (t ToolSuggest) Dismiss(id string) error {
	if t.ConfigFile == "" {
		return errNoConfigFile
	}
	if err := toolID(id).Check(); err != nil {
		return err
	}
	return configfile.DisableSuggestion(t.ConfigFile, toolID(id))
}

var errNoConfigFile = errors.New("there is no home folder to keep config.toml in: set WASMHOST_HOME")

// checked returns the part of a suggester's configuration that needs no host.
func (t ToolSuggest) checked() (toolsuggest.Config, error) {
	config := toolsuggest.Config{Endpoint: t.Endpoint, File: t.ConfigFile, Wait: cmp.Or(t.Wait, 150*time.Millisecond)}
	if err := source.CheckEndpoint(t.Endpoint); t.Endpoint != "" && err != nil {
		return config, fmt.Errorf("tool_suggest.endpoint: %w", err)
	}
	for i, d := range t.Discoverables {
		c, err := toolsuggest.Candidate{ToolID: toolID(d.ID), Name: d.Name, Description: d.Description, Location: d.Source, InstallURL: d.InstallURL}.Checked()
		if err != nil {
			return config, fmt.Errorf("tool_suggest.discoverables, entry %d: %w", i+1, err)
		}
		config.Configured = append(config.Configured, c)
	}
	for _, id := range t.Disabled {
		config.Disabled = append(config.Disabled, toolID(id))
	}
	return config, nil
}

func (h *Host) openSuggester(config toolsuggest.Config) {
	network := h.config.Engine.Network
	config.Installer, config.Servers = h.Installer(), connectors{h}
	config.Sources = source.New(source.Config{Home: h.config.Home, CacheDir: h.config.Engine.CacheDir,
		RootCAs: network.RootCAs, Proxy: network.Proxy, PrivateHosts: network.PrivateHosts})
	h.suggester = toolsuggest.New(config)
}

// installTools returns the contributor of one session.
func (h *Host) installTools(client host.Client, overHTTP bool) *toolsuggest.Session {
	limited := h.config.ToolSuggest.ClientsWithoutPlugins
	if limited == nil {
		limited = []string{"codex-tui"}
	}
	tools := &toolsuggest.Session{Suggester: h.suggester, NoPlugins: slices.Contains(limited, client.Name)}
	if overHTTP && !h.config.ToolSuggest.OverHTTP {
		tools.Off, tools.OffFix = "it is off over HTTP, where one caller would install for all", "set tool_suggest.over_http"
	}
	return tools
}

func toolSuggestOf(table configfile.ToolSuggest, home string) (t ToolSuggest, err error) {
	t = ToolSuggest{Endpoint: table.Endpoint, ClientsWithoutPlugins: table.ClientsWithoutPlugins, OverHTTP: table.OverHTTP}
	if home != "" {
		t.ConfigFile = filepath.Join(home, "config.toml")
	}
	for i, tool := range table.DisabledTools {
		if err := tool.Check(); err != nil {
			return t, fmt.Errorf("tool_suggest.disabled_tools, entry %d: %w", i+1, err)
		}
	}
	for i, d := range table.Discoverables {
		if err = (configfile.ToolID{Type: d.Type, ID: d.ID}).Check(); err == nil && d.Type == configfile.Plugin && !strings.Contains(d.Source, "://") {
			d.Source, err = inHome(home, d.Source)
		}
		if err != nil {
			return t, fmt.Errorf("tool_suggest.discoverables, entry %d: %w", i+1, err)
		}
		t.Discoverables = append(t.Discoverables, Discoverable{d.ID, d.Name, d.Description, d.Source, d.InstallURL})
	}
	_, err = t.checked()
	return t, err
}
