// Package source fetches modules from where they are published.
package source

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/internal/signing"
)

// Config says where a Client keeps things and how it reaches the network.
type Config struct {
	Home, CacheDir string
	MaxModule      int64
	RootCAs        *x509.CertPool
	Proxy          *url.URL
	DockerConfig   string
	Progress       func(what string, total int64) io.WriteCloser
}

// A Client fetches modules.
type Client struct{ config Config }

// An Artifact is a fetched module.
type Artifact struct {
	Source, Marketplace string
	Code                []byte
	Digest              string
	Signature           *Signature
	Entry               *Entry
}

// A Signature is one that was verified.
type Signature = signing.Signature

// An Entry is what a marketplace says of a plugin.
type Entry struct {
	Name, Marketplace, Version, Description, Digest, Signer, Source string
	Connectors                                                      []Connector
	RemoteID                                                        string
	HasSkills                                                       bool
	MCPServers                                                      []string
}

// A Connector is a remote MCP server.
type Connector struct{ ID, Name, Description, URL, InstallURL string }

// New returns a client.
func New(config Config) *Client {
	if config.MaxModule == 0 {
		config.MaxModule = 128 << 20
	}
	return &Client{config}
}

// Fetch returns the module in a file or a folder of Go source.
func (c *Client) Fetch(ctx context.Context, source, wantDigest string) (*Artifact, error) {
	path, err := filepath.Abs(source)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	a := &Artifact{Source: path}
	if info.IsDir() {
		a.Code, err = build.Go(ctx, path, c.config.CacheDir)
	} else {
		a.Code, err = files.Read(path, c.config.MaxModule)
	}
	if err != nil {
		return nil, err
	}
	if a.Digest = fmt.Sprintf("sha256:%x", sha256.Sum256(a.Code)); wantDigest != "" && wantDigest != a.Digest {
		return nil, fmt.Errorf("the module's digest is %s, not %s", a.Digest, wantDigest)
	}
	return a, nil
}

// Entries returns the entries of all marketplaces, of which there are none yet.
func (c *Client) Entries(context.Context, time.Duration) ([]Entry, []error) { return nil, nil }

// Close ends the client's work.
func (c *Client) Close() {}
