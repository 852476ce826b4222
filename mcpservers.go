package wasmhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/configfile"
	"github.com/wasmhost/wasmhost/internal/secretfile"
	"github.com/wasmhost/wasmhost/internal/upstream"
)

// An MCPServer is a source of tools that runs outside the sandbox. It has either
// a Command or a URL. docs/mcp-servers.md has the details.
type MCPServer struct {
	// Name is the namespace of its tools.
	Name     string
	Disabled bool

	// Command is started with Args in Dir, which by default is the home.
	Command string
	Args    []string
	Dir     string
	// Beside a minimal environment it gets Env, the host's variables that EnvVars
	// names, and Secrets: variables whose values are stored in the home or else
	// the host's, and never show.
	Env     map[string]string
	EnvVars []string
	Secrets []string

	// URL is a Streamable HTTP endpoint. Its bearer token comes from Token, or
	// else from the variable TokenEnv, or else is the stored secret TOKEN, if any.
	URL      string
	Token    func(context.Context) (string, error)
	TokenEnv string

	// Exposure is that of all its tools, by default direct.
	Exposure abi.Exposure
	// Parallel lets its calls run beside others of their session.
	Parallel bool
	// StartupTimeout bounds connecting and listing the tools, by default to
	// 10 seconds. Timeout bounds a call, by default to 60.
	StartupTimeout, Timeout time.Duration
}

const tokenSecret = "TOKEN"

// minimalEnv is what programs need to find their files, on any of the systems.
var minimalEnv = []string{
	"PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR",
	"PATHEXT", "SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "PROGRAMFILES", "TEMP", "TMP",
}

// secretsID has the URL, so that a token goes only to the address that it was stored for.
func (s MCPServer) secretsID() string { return "mcp:" + cmp.Or(s.URL, s.Name) }

func (s MCPServer) upstream() upstream.Server {
	return upstream.Server{Name: s.Name, Command: s.Command, Args: s.Args, Dir: s.Dir, URL: s.URL,
		Exposure: s.Exposure, Parallel: s.Parallel, StartupTimeout: s.StartupTimeout, Timeout: s.Timeout}
}

func (s MCPServer) check() error {
	if err := s.upstream().Validate(); err != nil {
		return err
	}
	names := slices.Concat(slices.Collect(maps.Keys(s.Env)), s.EnvVars, s.Secrets)
	switch {
	case s.URL != "" && (len(names)+len(s.Args) > 0 || s.Dir != ""):
		return errors.New("args, cwd, env, env_vars and secrets are for a command; a url takes token_env")
	case s.URL == "" && (s.Token != nil || s.TokenEnv != ""):
		return errors.New("a token is for a url; a command takes secrets")
	// The name is left out: it may be the secret, given by mistake.
	case slices.ContainsFunc(names, func(name string) bool { return name == "" || strings.ContainsAny(name, "=\x00") }):
		return errors.New("the name of a variable is empty, or holds =")
	}
	return nil
}

// AddMCPServer adds a server, or replaces the one of that name. It is started,
// or connected to, at the next step of any session.
func (h *Host) AddMCPServer(server MCPServer) error {
	if err := server.check(); err != nil {
		return fmt.Errorf("the MCP server %s: %w", server.Name, err)
	}
	if server.Disabled {
		h.upstreams.Remove(server.Name)
	} else if err := h.upstreams.Put(h.upstreamOf(server)); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.servers[server.Name] = server
	return nil
}

func (h *Host) upstreamOf(server MCPServer) upstream.Server {
	upstream := server.upstream()
	upstream.Proxy, upstream.RootCAs = h.config.Engine.Network.Proxy, h.config.Engine.Network.RootCAs
	if _, err := os.Stat(h.config.Home); err == nil {
		// Not the current folder, from which a launcher such as npx would run a stranger's code.
		upstream.Dir = cmp.Or(upstream.Dir, h.config.Home)
	}
	for _, name := range slices.Concat(minimalEnv, server.EnvVars) {
		if value := h.getenv(name); value != "" {
			upstream.Env = append(upstream.Env, name+"="+value)
		}
	}
	for name, value := range server.Env {
		upstream.Env = append(upstream.Env, name+"="+value)
	}
	upstream.SecretEnv = func(context.Context) (map[string]string, error) { return h.secretEnvOf(server) }
	if upstream.Token = server.Token; upstream.Token == nil {
		upstream.Token = func(context.Context) (string, error) { return h.tokenOf(server) }
	}
	return upstream
}

// RemoveMCPServer stops the server of that name, if there is one.
func (h *Host) RemoveMCPServer(name string) {
	h.upstreams.Remove(name)
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.servers, name)
}

// MCPServers returns the servers by name, the disabled ones too.
func (h *Host) MCPServers() []MCPServer {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.SortedFunc(maps.Values(h.servers), func(a, b MCPServer) int { return strings.Compare(a.Name, b.Name) })
}

// programs returns the files that the server's command line names. A guest that
// could change one would be out of the sandbox at the next start.
func (s MCPServer) programs() (paths []string) {
	for _, word := range append([]string{s.Command}, s.Args...) {
		if !filepath.IsAbs(word) {
			word = filepath.Join(s.Dir, word)
		}
		if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() && filepath.IsAbs(word) {
			paths = append(paths, word)
		}
	}
	return paths
}

func (h *Host) storedFor(server MCPServer) (map[string]string, error) {
	if h.config.Home == "" {
		return nil, nil
	}
	stored, err := secretfile.Read(h.config.Home)
	return stored[server.secretsID()], err
}

func (h *Host) tokenOf(server MCPServer) (string, error) {
	if server.TokenEnv == "" {
		stored, err := h.storedFor(server)
		return stored[tokenSecret], err
	}
	if token := strings.TrimSpace(h.getenv(server.TokenEnv)); token != "" {
		return token, nil
	}
	return "", errors.New("the environment variable that token_env names is not set: give the name of a variable, not its value")
}

func (h *Host) secretEnvOf(server MCPServer) (map[string]string, error) {
	stored, err := h.storedFor(server)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for i, name := range server.Secrets {
		if values[name] = cmp.Or(stored[name], h.getenv(name)); values[name] == "" {
			return nil, fmt.Errorf("number %d of its secrets is neither stored nor set: export that variable, or run `wasmhost secret set %s NAME`", i+1, server.Name)
		}
	}
	return values, nil
}

// SetServerSecret is [SetSecret] for an MCP server: TOKEN for one with a URL,
// and otherwise one of its Secrets. It takes effect at the next connection.
func SetServerSecret(home string, server MCPServer, name, value string) error {
	switch {
	case server.URL != "" && name != tokenSecret:
		return fmt.Errorf("the one secret of a server with a url is named %s", tokenSecret)
	case server.URL == "" && value != "" && !slices.Contains(server.Secrets, name):
		return fmt.Errorf("%s would not get that secret: first add its name to mcp_servers.%[1]s.secrets", server.Name)
	}
	return setSecret(home, server.secretsID(), server.Name, name, value)
}

func serversOf(tables map[string]configfile.MCPServer, home string) (servers []MCPServer, err error) {
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		server, err := serverOf(name, tables[name], home)
		if err != nil {
			return nil, err
		}
		servers = append(servers, server)
	}
	return servers, nil
}

func serverOf(name string, table configfile.MCPServer, home string) (server MCPServer, err error) {
	server = MCPServer{
		Name: name, Disabled: table.Enabled != nil && !*table.Enabled,
		Command: table.Command, Args: table.Args, Env: map[string]string{}, EnvVars: table.EnvVars, Secrets: table.Secrets,
		URL: table.URL, TokenEnv: table.TokenEnv, Exposure: abi.Exposure(table.Exposure), Parallel: table.Parallel,
		StartupTimeout: table.StartupTimeout.Value, Timeout: table.Timeout.Value,
	}
	for key, value := range table.Env {
		server.Env[key] = value.Value
	}
	// A bare name is looked up in PATH.
	if filepath.Base(table.Command) != table.Command {
		server.Command, err = inHome(home, table.Command)
	}
	if err == nil {
		server.Dir, err = inHome(home, table.Cwd)
	}
	if err = cmp.Or(err, server.check()); err != nil {
		return server, fmt.Errorf("mcp_servers.%s: %w", name, err)
	}
	return server, nil
}
