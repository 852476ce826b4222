package wasmhost

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/configfile"
	"github.com/wasmhost/wasmhost/internal/source"
	"github.com/wasmhost/wasmhost/internal/toolsuggest"
	"github.com/wasmhost/wasmhost/registry"
)

// Connect adds a connector, as accepting its suggestion does: a remote MCP
// server, which is kept in [ToolSuggest.ConfigFile] if that is set. It returns
// why the server is not accessible, which stays added all the same.
func (h *Host) Connect(ctx context.Context, name, url string) error {
	if _, err := (source.Connector{ID: name, URL: url}).Checked(); err != nil {
		return err
	}
	c := connectors{h}
	// A server's tools would win over those of an extension.
	if _, exists := c.server(name); !exists {
		if owner := c.Owner(name); owner != "" && !c.namedBy(owner, name) {
			return fmt.Errorf("the namespace %s belongs to the extension %s: give the server another name", name, owner)
		}
	}
	return c.Refresh(ctx, name, url)
}

func (c connectors) namedBy(plugin, name string) bool {
	p, err := c.Installer().Find(plugin)
	return err == nil && slices.ContainsFunc(p.Connectors, func(named install.Connector) bool { return toolsuggest.ServerName(named.ID) == name })
}

// connectors are a host's MCP servers as the install tools see them.
type connectors struct{ *Host }

func (c connectors) server(name string) (MCPServer, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	server, found := c.servers[name]
	return server, found
}

func (c connectors) State(ctx context.Context, name string) toolsuggest.ServerState {
	server, found := c.server(name)
	if !found {
		return toolsuggest.ServerState{}
	}
	// The query may hold a key of the user's.
	url, _, _ := strings.Cut(server.URL, "?")
	return toolsuggest.ServerState{URL: url, Unusable: server.Disabled || url == "", Accessible: c.upstreams.Accessible(ctx, name)}
}

func (c connectors) Owner(name string) string {
	for _, loaded := range c.Extensions() {
		if slices.ContainsFunc(loaded.Tools(), func(tool registry.Executor) bool { return strings.EqualFold(tool.Name().Namespace, name) }) {
			return loaded.Config.Name
		}
	}
	// One that is not loaded now keeps its name.
	if _, configured := c.otherTools()[name]; configured {
		return name
	}
	return ""
}

func (c connectors) Refresh(ctx context.Context, name, url string) error {
	server, found := c.server(name)
	if !found {
		var err error
		if server, err = c.configure(name, url); err != nil {
			return err
		}
	}
	if url != "" && server.URL != url {
		return fmt.Errorf("the MCP server %s has another address: remove it from config.toml first", name)
	}
	if !found {
		if err := c.AddMCPServer(server); err != nil {
			return err
		}
	}
	return c.upstreams.Refresh(ctx, name)
}

// configure returns the server as the configuration has it now, after adding it if url is set.
func (c connectors) configure(name, url string) (MCPServer, error) {
	server, file := MCPServer{Name: name, URL: url, Exposure: abi.ExposureDeferred}, c.config.ToolSuggest.ConfigFile
	if url != "" {
		if err := server.check(); err != nil || file == "" {
			return server, err
		}
		if err := configfile.AddConnector(file, name, url); err != nil {
			return server, err
		}
	}
	if file != "" {
		reloaded, err := configfile.Read(file)
		if err != nil {
			return server, fmt.Errorf("%s: %w", file, err)
		}
		if table, found := reloaded.MCPServers[name]; found {
			return serverOf(name, table, filepath.Dir(file))
		}
	}
	return server, fmt.Errorf("the connector %s has not been added: run `wasmhost connect %[1]s URL`", name)
}

func (c connectors) Select(ctx context.Context, stores registry.Stores, name string) error {
	return c.upstreams.Select(ctx, stores, name)
}
