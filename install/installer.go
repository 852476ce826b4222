// Package install keeps a home's plugins: modules that the user has accepted,
// each with its grants.
//
// Every change takes two steps. A Prepare method returns an [Offer], which says
// what would change and holds the very bytes of the module. Once the user has
// agreed, [Installer.Install] carries out that offer and nothing else. Whenever
// a process dies, and however many run at once, the home has the old state or
// the new.
//
// Whoever can write to the home can change what is installed and granted.
package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/signing"
	"github.com/wasmhost/wasmhost/internal/source"
	"github.com/wasmhost/wasmhost/registry"
)

// Config configures an [Installer].
type Config struct {
	// Home keeps the plugins. Without one, there are none.
	Home string
	// Engine checks and compiles modules. It is required.
	Engine *wasm.Engine
	// CacheDir keeps builds and copies of marketplaces.
	CacheDir string
	// Network has the certificate authorities, proxy and private hosts for downloads.
	Network wasm.Network
	// DockerConfig is the path of Docker's config.json, for registries' credentials.
	DockerConfig string
	// Downloading, if set, gets a copy of each download. A total below zero is unknown.
	Downloading func(what string, total int64) io.WriteCloser
	// Building, if set, is called when a folder starts to build, and done at the end.
	Building func(dir string) (done func())
	// Signers has minisign public keys. If there are any, a plugin that none of
	// them signed is neither installed nor loaded.
	Signers []string
	// Others, if set, returns the tools of the host's other extensions, by the
	// extension's name. A plugin cannot take such a name, or their namespaces.
	Others func() map[string][]registry.Name
	// PurgeStore, if set, deletes what a plugin with that ID has stored outside the home.
	PurgeStore func(ctx context.Context, id string) error
}

// An Installer manages the plugins of one home. It is safe for concurrent use.
type Installer struct {
	config  Config
	store   *store
	sources *source.Client
}

// New returns an installer. It reads and writes nothing yet.
func New(config Config) (*Installer, error) {
	if config.Engine == nil {
		return nil, errors.New("an installer needs an engine")
	}
	config.Signers = slices.Clone(config.Signers)
	var err error
	for n, text := range config.Signers {
		if config.Signers[n], _, err = signing.PublicKey(text); err != nil {
			return nil, fmt.Errorf("plugins.signers, entry %d: %w", n+1, err)
		}
	}
	if config.Home != "" {
		if config.Home, err = filepath.Abs(config.Home); err != nil {
			return nil, err
		}
	}
	return &Installer{config: config, store: &store{home: config.Home}, sources: source.New(source.Config{
		Home: config.Home, CacheDir: config.CacheDir, MaxModule: config.Engine.Limits().Module,
		RootCAs: config.Network.RootCAs, Proxy: config.Network.Proxy, PrivateHosts: config.Network.PrivateHosts,
		DockerConfig: config.DockerConfig, Progress: config.Downloading, Building: config.Building, Signers: config.Signers,
	})}, nil
}

// Close ends the installer's work in the background.
func (i *Installer) Close() error {
	i.sources.Close()
	return nil
}

// Install carries out an offer that the user has accepted. It compiles the module
// first, so that one which cannot run replaces nothing. It fails if the plugin
// was changed after the offer was made.
func (i *Installer) Install(ctx context.Context, offer *Offer) error {
	return i.commit(ctx, nil, offer)
}

// commit removes some plugins and installs others, all or nothing.
func (i *Installer) commit(ctx context.Context, removed []*Plugin, offers ...*Offer) error {
	var modules []blob
	for _, offer := range offers {
		if offer.record == nil {
			return errors.New("the offer was not made by an installer")
		}
		if offer.code != nil {
			if err := i.compile(ctx, offer.code); err != nil {
				return err
			}
			modules = append(modules, blob{offer.record.Module.Digest, offer.code})
		}
	}
	if len(removed) == 0 && !slices.ContainsFunc(offers, func(o *Offer) bool { return !i.store.has(o.record) }) {
		return nil // even if the home is read-only
	}
	return i.store.update(ctx, modules, func(s *state) error {
		for _, p := range removed {
			s.remove(p.Name)
		}
		for _, offer := range offers {
			if now := s.find(offer.record.Name); !now.same(offer.base) && !now.same(offer.record) {
				return fmt.Errorf("%s was changed by someone else in the meantime: try again", offer.record.Name)
			}
			s.put(offer.record)
		}
		for _, offer := range offers {
			if err := checkClash(offer.record, s.plugins, nil); err != nil {
				return err
			}
		}
		return nil
	})
}

func (i *Installer) compile(ctx context.Context, code []byte) error {
	module, err := i.config.Engine.Load(ctx, code)
	if err != nil {
		return err
	}
	defer module.Close()
	return module.Compile(ctx)
}
