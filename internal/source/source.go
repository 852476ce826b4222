// Package source fetches modules from where they are published, publishes them,
// and keeps the user's marketplaces. docs/marketplaces.md has the formats.
package source

import (
	"cmp"
	"context"
	"crypto/x509"
	"io"
	"net/url"
	"sync"
	"time"

	"github.com/wasmhost/wasmhost/internal/broker"
	"github.com/wasmhost/wasmhost/internal/signing"
)

// Config says where a Client keeps things and how it reaches the network.
type Config struct {
	// Home holds the list of marketplaces, and CacheDir what they last offered.
	Home, CacheDir string
	MaxModule      int64
	// RootCAs, Proxy and PrivateHosts are as in [broker.Config].
	RootCAs      *x509.CertPool
	Proxy        *url.URL
	PrivateHosts []string
	// DockerConfig is the path of Docker's config.json, or empty for no logins.
	DockerConfig string
	// Signers are public keys that the user knows. One is used for a signature
	// that does not bring its key.
	Signers []string
	// Progress, if set, returns a writer that is given each download as it
	// arrives. A total below zero is unknown.
	Progress func(what string, total int64) io.WriteCloser
	// Building, if set, is called when a folder starts to build, and done at the end.
	Building func(dir string) (done func())
}

// A Client is safe for concurrent use.
type Client struct {
	config Config
	// patience is how long a server may be silent.
	patience time.Duration
	now      func() time.Time

	// life is the context of the refreshes.
	life      context.Context
	end       context.CancelFunc
	refreshes sync.WaitGroup

	mu     sync.Mutex
	broker *broker.Broker
	cached map[Marketplace]*cached
}

// An Artifact is a fetched module.
type Artifact struct {
	// Source fetches the same plugin again, from any folder.
	Source, Marketplace string
	Code                []byte
	Digest              string
	// Signature is nil if the module has none. The caller must compare its name
	// and version with the manifest's.
	Signature *Signature
	// Entry is nil unless the module came through a marketplace.
	Entry *Entry
}

// A Signature is one that was verified.
type Signature = signing.Signature

// New returns a client. It reads nothing and connects to nothing yet.
func New(config Config) *Client {
	config.MaxModule = cmp.Or(config.MaxModule, 128<<20)
	c := &Client{config: config, patience: 30 * time.Second, now: time.Now, cached: map[Marketplace]*cached{}}
	c.life, c.end = context.WithCancel(context.Background())
	return c
}

// Close stops the refreshes that are under way.
func (c *Client) Close() {
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	c.refreshes.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.broker != nil {
		c.broker.Close()
	}
}
