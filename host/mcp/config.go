// Package mcp serves a host's tools to clients of the Model Context Protocol.
//
// [Serve] talks to one client on a pair of streams, and a [Handler] to many over
// Streamable HTTP. Both speak the 2026-07-28 protocol and the older ones, and
// send each call through the whole pipeline of a [host.Session].
package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/registry"
)

// A Config describes a server. Only Open must be set.
type Config struct {
	// Open opens a session, at a client's first need of one. The server has filled
	// in the config's ID, Client, Core, Withhold and Workspace, and its User with a
	// key of Tokens, or none on streams. The server closes the session.
	Open func(host.Config) (*host.Session, error)
	// Turn describes a session's turn, which lasts as long as the session.
	Turn host.TurnConfig
	// Version is what the server tells clients of itself.
	Version string
	// Only, unless it is empty, has globs of which a tool must match one, by
	// "namespace.name" or by its flat name. The tools that merely lead to others
	// always stay: tool_search, call_tool, exec and wait.
	Only []string
	// Workspace, if set, picks the workspace of a client on streams from the
	// folder of its first root, which is empty if it has none. A caller over
	// HTTP is never asked, since it could name any folder of the server's.
	Workspace func(root string) string

	// MaxMessage is the size of the largest message from a client; 32 MiB by default.
	MaxMessage int64
	// MaxCalls is the most requests in flight; 256 by default.
	MaxCalls int
	// AskTimeout is how long a question waits for the user; 10 minutes by default.
	AskTimeout time.Duration
	// DrainTimeout is how long a server that stops waits for calls in flight;
	// 5 minutes by default.
	DrainTimeout time.Duration

	// The rest is for HTTP.

	// Tokens has each user's bearer token, of 16 characters or more.
	Tokens map[string]string
	// Hosts has the names by which callers reach the server, beside localhost
	// and IP addresses.
	Hosts []string
	// Origins has those that may call beside the server's own, such as
	// "https://app.example.com".
	Origins []string
	// MaxSessions is the most sessions, and the most streams that listen for
	// news; 1,000 by default.
	MaxSessions int
	// SessionTimeout ends a session with no request or stream open for so long;
	// an hour by default.
	SessionTimeout time.Duration
}

// completed checks the config, and fills in its defaults.
func (c Config) completed() (*Config, error) {
	if c.Open == nil {
		return nil, errors.New("the server's Config.Open is not set")
	}
	if min(c.MaxMessage, int64(c.MaxCalls), int64(c.MaxSessions), int64(min(c.AskTimeout, c.DrainTimeout, c.SessionTimeout))) < 0 {
		return nil, errors.New("a limit of the server is below zero")
	}
	for _, glob := range c.Only {
		if _, err := path.Match(glob, ""); err != nil || glob == "" {
			return nil, fmt.Errorf(`%s is not a glob of tool names, such as "editor.*"`, excerpt.Quote(glob))
		}
	}
	c.Version = cmp.Or(c.Version, "devel")
	c.MaxMessage, c.MaxCalls, c.MaxSessions = cmp.Or(c.MaxMessage, 32<<20), cmp.Or(c.MaxCalls, 256), cmp.Or(c.MaxSessions, 1000)
	c.AskTimeout, c.DrainTimeout = cmp.Or(c.AskTimeout, 10*time.Minute), cmp.Or(c.DrainTimeout, 5*time.Minute)
	c.SessionTimeout = cmp.Or(c.SessionTimeout, time.Hour)
	return &c, nil
}

// withhold applies Only. It does so in the plan, so that no search, script or
// call by name gets around it.
func (c *Config) withhold(tool *registry.Tool) (reason, fix string) {
	if _, leads := leadsTo(tool); leads || len(c.Only) == 0 {
		return "", ""
	}
	for _, glob := range c.Only {
		for _, name := range [...]string{tool.Name.String(), tool.FlatName} {
			if matched, _ := path.Match(glob, name); matched {
				return "", ""
			}
		}
	}
	return "the server offers only some tools", "add it to --only or serve.only"
}

func (c *Config) tooLarge() error {
	return fmt.Errorf("the message is larger than %d bytes (serve.max_message)", c.MaxMessage)
}
