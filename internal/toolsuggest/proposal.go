package toolsuggest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/configfile"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/internal/source"
	"github.com/wasmhost/wasmhost/registry"
)

const maxConnectors = 20

// A proposal is all that a yes would do, as the host has found it.
type proposal struct {
	suggester *Suggester
	Candidate
	// offer is nil for a connector.
	offer *install.Offer
	// servers are the connector itself, or those of the plugin.
	servers []server
}

// A server is a connector as an MCP server.
type server struct {
	Name string `json:"name"`
	// URL is that of the user's own server if there is one of that name.
	URL        string `json:"url,omitempty"`
	InstallURL string `json:"install_url,omitempty"`
	// Adds says that a yes adds it to the configuration.
	Adds   bool `json:"adds"`
	exists bool
}

// propose returns an error that is for the model.
func (p *prospect) propose(ctx context.Context, c Candidate, emitter registry.Emitter) (*proposal, error) {
	o := &proposal{suggester: p.session.Suggester, Candidate: c}
	if c.Type == configfile.Connector {
		if err := o.include(ctx, source.Connector{ID: c.ID, URL: c.Location, InstallURL: c.InstallURL}, true); err != nil {
			return nil, fmt.Errorf("%s cannot be connected: %w", c.ID, err)
		}
		return o, nil
	}
	emitter.Progress(abi.Progress{Message: "fetching " + c.ID})
	recommended := len(p.recommended) > 0
	if recommended {
		if err := o.fetchDetails(ctx); err != nil {
			return nil, err
		}
	}
	if err := o.fetchOffer(ctx); err != nil {
		return nil, err
	}
	if !recommended {
		// The step's entry may be an hour old.
		o.connectors = nil
		for _, c := range o.offer.Plugin.Connectors {
			o.connectors = append(o.connectors, source.Connector(c))
		}
	}
	if len(o.connectors) > maxConnectors {
		return nil, fmt.Errorf("%s cannot be installed here: it names more than %d connectors", c.ID, maxConnectors)
	}
	o.namedBy = o.offer.Plugin.Name
	for _, connector := range o.connectors {
		if err := o.include(ctx, connector, o.remoteID != ""); err != nil {
			host.Warn(ctx, err) // it names the connector, which the model is not to learn
			return nil, fmt.Errorf("%s cannot be installed: one of its connectors cannot have its name", c.ID)
		}
	}
	return o, nil
}

func (o *proposal) unavailable() error {
	return fmt.Errorf("%s is no longer available: do not request it again", o.ID)
}

// fetchDetails keeps the cause of a failure from the model, since it may quote them.
func (o *proposal) fetchDetails(ctx context.Context) error {
	details, err := o.suggester.Sources.Details(ctx, o.suggester.Endpoint, o.ID)
	if errors.Is(err, source.ErrUnavailable) {
		return o.unavailable()
	} else if err != nil {
		host.Warn(ctx, fmt.Errorf("the details of %s: %w", o.ID, err))
		return fmt.Errorf("could not fetch the details of %s: retry with the same id", o.ID)
	}
	o.remoteID, o.InstallURL, o.connectors = details.RemoteID, details.InstallURL, details.Connectors
	return nil
}

func (o *proposal) fetchOffer(ctx context.Context) (err error) {
	installer := o.suggester.Installer
	// What takes an installed plugin's place is never at a model's suggestion.
	if _, err := installer.Find(o.localName()); err == nil {
		return fmt.Errorf("%s has been installed since this step began: its tools are there from the next", o.localName())
	}
	request := install.Request{Source: o.ID}
	if o.Location != "" {
		request = install.Request{Source: o.Location, As: o.localName()}
	}
	switch o.offer, err = installer.Prepare(ctx, request); {
	case errors.Is(err, source.ErrNotOffered):
		return o.unavailable()
	case err != nil:
		return fmt.Errorf("%s cannot be installed now: %s", o.ID, excerpt.Clip(printable.Line(err.Error()), 1000))
	case o.offer.NewSigner:
		return fmt.Errorf("the signer of %s has changed, which the user must check with `%s`", o.ID, o.offer.Plugin.InstallCommand())
	}
	return nil
}

// include notes a connector. If there is no such server and adds is set, a yes adds it.
func (o *proposal) include(ctx context.Context, c source.Connector, adds bool) error {
	servers, name := o.suggester.Servers, ServerName(c.ID)
	state := servers.State(ctx, name)
	s := server{Name: name, URL: state.URL, InstallURL: c.InstallURL, exists: state != ServerState{}}
	if !s.exists {
		s.URL, s.Adds = c.URL, adds && c.URL != ""
	}
	// A server's tools would win over those of an extension.
	if owner := servers.Owner(name); s.Adds && owner != "" && owner != o.namedBy {
		return fmt.Errorf("the namespace %s belongs to the extension %s", name, owner)
	}
	if !slices.ContainsFunc(o.servers, func(other server) bool { return other.Name == name }) {
		o.servers = append(o.servers, s)
	}
	return nil
}

// carryOut installs what was accepted, reads the state afresh, and reports whether it is there.
func (o *proposal) carryOut(ctx context.Context, stores registry.Stores) (completed bool) {
	var failure error
	if o.offer != nil {
		failure = o.suggester.Installer.Install(ctx, o.offer)
	}
	if failure == nil {
		missing, inaccessible := o.verify(ctx)
		if failure = errors.Join(missing, inaccessible); o.offer != nil && o.remoteID == "" && missing == nil && inaccessible != nil {
			host.Warn(ctx, fmt.Errorf("%s is installed, without a connector: %w", o.ID, inaccessible))
			return true
		}
	}
	if failure == nil && o.offer == nil {
		failure = o.suggester.Servers.Select(ctx, stores, o.localName())
	}
	if failure != nil {
		host.Warn(ctx, fmt.Errorf("%s was accepted, but is not ready: %w", o.ID, failure))
	}
	return failure == nil
}

// verify refreshes the installed plugins and the connectors side by side.
func (o *proposal) verify(ctx context.Context) (missing, inaccessible error) {
	var refreshes sync.WaitGroup
	failures := make([]error, len(o.servers))
	for i, s := range o.servers {
		if !s.Adds {
			s.URL = ""
		}
		refreshes.Go(func() { failures[i] = o.suggester.Servers.Refresh(ctx, s.Name, s.URL) })
	}
	if o.offer != nil {
		accepted := o.offer.Plugin
		installed, err := o.suggester.Installer.Find(accepted.Name)
		if missing = err; err == nil && installed.Module.Digest != accepted.Module.Digest {
			missing = errors.New("another module has taken its place")
		}
	}
	refreshes.Wait()
	return missing, errors.Join(failures...)
}

// byHand completes "they can ...".
func (o *proposal) byHand() string {
	if o.offer != nil {
		return "run `" + o.offer.Plugin.InstallCommand() + "`"
	}
	s := o.servers[0]
	return fmt.Sprintf("run `wasmhost connect %s %s`", s.Name, printable.ShellWord(cmp.Or(s.URL, "URL")))
}
