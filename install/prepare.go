package install

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/internal/source"
)

// Unsigned stands, where a signer is named, for a module that nobody signed.
const Unsigned = "none"

// A Request asks for a plugin, or for another version of one.
type Request struct {
	// Source is a .wasm file, a folder of Go source, an HTTPS URL, an oci://
	// reference, or name@marketplace.
	Source string
	// As is its name and namespace, instead of its own.
	As string
	// Digest and Signer, if set, are what the module must have. Signer is a
	// minisign public key, or [Unsigned].
	Digest, Signer string
	// Allow, unless it is nil, is granted instead of what the module asks for,
	// for which the word "requested" stands.
	Allow []string
	// Settings are added to those that the plugin has.
	Settings map[string]string
	// Downgrade allows an older version than the installed one.
	Downgrade bool
	// Replace lets it take the place of a plugin from another source that has or
	// had its name, with that one's storage and secrets.
	Replace bool
}

// A proposal is a module on its way to an offer.
type proposal struct {
	Request
	// next lacks its ID, grants, settings and previous version.
	next Plugin
	code []byte
	// unset has settings to take away, and displace lets it take the name of
	// another plugin and nothing else of it.
	unset    []string
	displace bool
}

// Prepare fetches and checks a module, and returns the offer to install it. It
// changes no plugin. A module whose manifest is not stamped into it runs once,
// with no grants, to describe itself.
func (i *Installer) Prepare(ctx context.Context, request Request) (*Offer, error) {
	p, err := i.fetch(ctx, request)
	if err != nil {
		return nil, err
	}
	return i.offerNow(p)
}

// PrepareUpdate returns the offer of what a plugin's source has now.
func (i *Installer) PrepareUpdate(ctx context.Context, name string) (*Offer, error) {
	installed, err := i.Find(name)
	if err != nil {
		return nil, err
	}
	return i.Prepare(ctx, Request{Source: installed.Source, As: installed.Name})
}

// PrepareRollback returns the offer of the module that a plugin had before its
// last update. It needs no network. What was revoked since stays revoked.
func (i *Installer) PrepareRollback(name string) (*Offer, error) {
	installed, err := i.Find(name)
	if err != nil {
		return nil, err
	}
	previous := installed.Previous
	if previous == nil {
		return nil, fmt.Errorf("%s has no earlier version: it was never updated", installed.Name)
	}
	p := &proposal{Request: Request{Downgrade: true, Replace: true, Settings: map[string]string{}}, next: *previous}
	for key, value := range previous.Settings {
		if declares(previous, key) && !declares(installed, key) {
			p.Settings[key] = value
		}
	}
	if p.code, err = i.readModule(previous); err != nil {
		return nil, err
	}
	return i.offerNow(p)
}

func (i *Installer) offerNow(p *proposal) (*Offer, error) {
	s, err := i.store.read()
	if err != nil {
		return nil, err
	}
	return i.offer(s, p)
}

// Describe fetches and checks a module as Prepare does, and returns the plugin
// that it would be, without grants. It makes no offer, so nothing installed is in its way.
func (i *Installer) Describe(ctx context.Context, source string) (*Plugin, error) {
	fetched, err := i.fetch(ctx, Request{Source: source})
	if err != nil {
		return nil, err
	}
	return &fetched.next, nil
}

func (i *Installer) fetch(ctx context.Context, request Request) (*proposal, error) {
	if i.config.Home == "" {
		return nil, errNoHome
	}
	if request.As != "" {
		if err := checkName(request.As); err != nil {
			return nil, err
		}
	}
	installed, err := i.List()
	if err != nil {
		return nil, err
	}
	// minisign's own signatures do not bring their key.
	known := []string{request.Signer}
	for _, p := range installed {
		known = append(known, p.Signer)
	}
	artifact, err := i.sources.Fetch(ctx, request.Source, request.Digest, known...)
	if err != nil {
		return nil, err
	}
	if err := checkExpectedSigner(artifact.Signature, request.Signer); err != nil {
		return nil, err
	}
	module, err := i.config.Engine.Load(ctx, artifact.Code)
	if err != nil {
		return nil, err
	}
	defer module.Close()
	next, err := pluginOf(artifact, module.Description(), request.As)
	if err == nil && artifact.Entry != nil {
		next.Marketplace, err = i.locateMarketplace(artifact.Marketplace)
	}
	return &proposal{Request: request, next: next, code: artifact.Code}, err
}

func (i *Installer) locateMarketplace(name string) (string, error) {
	marketplaces, err := i.sources.Marketplaces()
	for _, m := range marketplaces {
		if m.Name == name {
			return m.Location, nil
		}
	}
	return "", cmp.Or(err, fmt.Errorf("the marketplace %s has just been removed", name))
}

// pluginOf names a module. Its manifest, signature and marketplace must agree.
func pluginOf(artifact *source.Artifact, module wasm.Description, as string) (p Plugin, err error) {
	p = Plugin{Source: artifact.Source, Module: module}
	// The host makes up the manifest of any other kind.
	described := module.Kind == wasm.Native
	if described {
		p.Published, p.Version = module.Manifest.Name, module.Manifest.Version
	}
	if signed := artifact.Signature; signed != nil {
		if described && (signed.Name != p.Published || p.Version != "" && signed.Version != p.Version) {
			return p, fmt.Errorf("the signature is for %s %s, but the module is %s %s: ask the publisher to sign it again",
				signed.Name, signed.Version, p.Published, p.Version)
		}
		p.Published, p.Version, p.Signer = signed.Name, signed.Version, signed.Key
	}
	if entry := artifact.Entry; entry != nil {
		if p.Published != "" && p.Published != entry.Name {
			return p, fmt.Errorf("the marketplace lists %s, but the module is %s: ask its keeper to correct the entry", excerpt.Quote(entry.Name), p.Published)
		}
		p.Published, p.Version = entry.Name, cmp.Or(p.Version, entry.Version)
		for _, c := range entry.Connectors {
			p.Connectors = append(p.Connectors, Connector(c))
		}
	}
	p.Published = cmp.Or(p.Published, nameFromOrigin(p.origin()))
	p.Name = cmp.Or(as, p.Published)
	if p.Namespace = p.Name; described && p.Name == p.Published {
		p.Namespace = cmp.Or(module.Manifest.Namespace, p.Name)
	}
	if err := checkName(p.Name); err != nil {
		return p, fmt.Errorf("%w: give it one with --as NAME", err)
	}
	return p, nil
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

func nameFromOrigin(source string) string {
	if strings.HasPrefix(source, "http") {
		source, _, _ = strings.Cut(source, "?")
	}
	name := strings.TrimSuffix(path.Base(filepath.ToSlash(source)), ".wasm")
	return strings.Trim(notInName.ReplaceAllString(name, "-"), "-")
}

// InstallCommand returns what a person types to install the plugin from its source.
func (p *Plugin) InstallCommand() string {
	command := "wasmhost install " + printable.ShellWord(p.Source)
	if p.Name != p.Published {
		command += " --as " + printable.ShellWord(p.Name)
	}
	return command
}
