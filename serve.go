package wasmhost

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/mcp"
	"github.com/wasmhost/wasmhost/internal/configfile"
	"github.com/wasmhost/wasmhost/internal/secretfile"
	"github.com/wasmhost/wasmhost/registry"
)

// NewMCPSession is the [mcp.Config.Open] of a host. It is like [Host.NewSession],
// but imagegen is left out while it has no key: a client of MCP would offer its
// placeholder to the model as the real thing.
func (h *Host) NewMCPSession(config host.Config) (*host.Session, error) {
	withhold := config.Withhold
	config.Withhold = func(tool *registry.Tool) (reason, fix string) {
		if tool.Traits.Extension == imagegenID && !h.imagegenHasKey() {
			return "it has no key", "set " + imagegenKey
		}
		if withhold == nil {
			return "", ""
		}
		return withhold(tool)
	}
	return h.newSession(config, config.User != "")
}

func (h *Host) imagegenHasKey() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.ContainsFunc(h.loaded, func(l Loaded) bool { return l.ID() == imagegenID && l.hasSecrets })
}

const tokenVariable, tokensID, defaultUser = "WASMHOST_TOKEN", "serve:tokens", "default"

// Tokens returns the bearer tokens of an HTTP server, by user: those of
// TokenEnv, and WASMHOST_TOKEN as that of the user "default". If there are none,
// that user has one which is kept in the home. When it has just been made it is
// also returned as made, to be shown.
func (c Config) Tokens() (tokens map[string]string, made string, err error) {
	tokens = map[string]string{}
	getenv := func(name string) string { return strings.TrimSpace(c.getenv(name)) }
	if token := getenv(tokenVariable); token != "" {
		tokens[defaultUser] = token
	}
	for user, variable := range c.TokenEnv {
		// The variable's name is left out: it may be the token, given by mistake.
		if tokens[user] = getenv(variable); tokens[user] == "" {
			return nil, "", fmt.Errorf("the environment variable named for serve.tokens.%s is not set: give the name of a variable, not its value", user)
		}
	}
	if len(tokens) > 0 {
		return tokens, "", nil
	}
	if c.Home == "" {
		return nil, "", errors.New("there is no home folder to keep a token in: set " + tokenVariable)
	}
	stored, err := secretfile.Read(c.Home)
	if err != nil || len(stored[tokensID]) > 0 {
		return stored[tokensID], "", err
	}
	made = rand.Text()
	if _, err := secretfile.Set(c.Home, tokensID, defaultUser, made); err != nil {
		return nil, "", fmt.Errorf("keeping a new token: %w; set %s instead", err, tokenVariable)
	}
	return map[string]string{defaultUser: made}, made, nil
}

func serveOf(table configfile.Serve, turn host.TurnConfig) mcp.Config {
	return mcp.Config{
		Turn: turn, Only: table.Only, Hosts: table.Hosts, Origins: table.Origins,
		MaxMessage: table.MaxMessage.Value, MaxCalls: table.MaxCalls.Value, MaxSessions: table.MaxSessions.Value,
		SessionTimeout: table.SessionTimeout.Value, AskTimeout: table.AskTimeout.Value, DrainTimeout: table.DrainTimeout.Value,
	}
}
