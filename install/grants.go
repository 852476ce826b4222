package install

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/extism"
	"github.com/wasmhost/wasmhost/internal/grant"
)

// A Change is one to an installed plugin's grants and settings.
type Change struct {
	// Grant and Revoke have grants, or "requested" for all that the plugin needs.
	Grant, Revoke []string
	Set           map[string]string
	// Unset has settings that return to their defaults.
	Unset []string
}

// PrepareChange returns the offer of a change. A need that names a setting
// follows its value: the old grant goes, and the new one needs consent.
func (i *Installer) PrepareChange(name string, change Change) (*Offer, error) {
	old, err := i.Find(name)
	if err != nil {
		return nil, err
	}
	for _, key := range change.Unset {
		if _, has := old.Settings[key]; !has {
			return nil, fmt.Errorf("%s has no value for the setting %s", old.Name, excerpt.Quote(key))
		}
	}
	next := *old
	next.Settings = carrySettings(old, &next, change.Set, change.Unset)
	added, err := next.spell(change.Grant)
	if err != nil {
		return nil, err
	}
	revoked, err := old.spell(change.Revoke)
	if err != nil {
		return nil, err
	}
	if missing := without(revoked, old.Grants); len(missing) > 0 && !slices.Contains(change.Revoke, grant.Requested) {
		return nil, fmt.Errorf("%s has no grant %s; it has %s", old.Name, missing[0], cmp.Or(strings.Join(old.Grants, ", "), "none"))
	}
	next.Grants = without(union(carryGrants(old, &next), added), revoked)
	offer := &Offer{base: old}
	return offer, i.complete(offer, old, &next)
}

// A need is one of the manifest's, with the settings filled in.
type need struct {
	abi.Need
	grant grant.Grant
}

// needs leaves out one that a setting does not fit, which binding reports.
func (p *Plugin) needs() (needs []need) {
	settings := map[string]string{}
	for _, setting := range p.Module.Manifest.Settings {
		settings[setting.Name] = setting.Default
	}
	maps.Copy(settings, p.Settings)
	for _, declared := range p.Module.Manifest.Needs {
		text, wanted := grant.Resolve(declared.Grant, settings)
		if g, err := grant.Parse(text); wanted && err == nil {
			needs = append(needs, need{declared, g})
		}
	}
	return needs
}

// explained is needs, and for an Extism plugin the places that its settings give secrets.
func (p *Plugin) explained() []need {
	needs := p.needs()
	if p.Module.Kind == wasm.Extism {
		_, places, _ := extism.FillSecrets(p.Settings) // binding reports the error
		for name, place := range places {
			needs = append(needs, need{place, grant.Grant{Kind: grant.Secret, Name: name}})
		}
	}
	return needs
}

func (p *Plugin) requested() (grants []string) {
	for _, n := range p.needs() {
		grants = append(grants, n.grant.String())
	}
	return union(grants, nil)
}

// spell returns what the user typed as grants in their one spelling.
func (p *Plugin) spell(typed []string) (grants []string, err error) {
	for _, text := range typed {
		if strings.TrimSpace(text) == grant.Requested {
			grants = append(grants, p.requested()...)
			continue
		}
		g, err := grant.Parse(text)
		if err != nil {
			return nil, err
		}
		grants = append(grants, g.String())
	}
	return union(grants, nil), nil
}

// carryGrants returns old's grants, less the needs that went and with those that
// came. So what the user added or revoked stays that way.
func carryGrants(old, next *Plugin) []string {
	before, after := old.requested(), next.requested()
	return union(without(old.Grants, without(before, after)), without(after, before))
}

// carrySettings returns the settings that next has after a change. old may be nil.
func carrySettings(old, next *Plugin, set map[string]string, unset []string) map[string]string {
	settings := map[string]string{}
	if old != nil {
		for key, value := range old.Settings {
			if !slices.Contains(unset, key) && (declares(next, key) || !declares(old, key)) {
				settings[key] = value
			}
		}
	}
	maps.Copy(settings, set)
	return settings
}

func declares(p *Plugin, setting string) bool {
	return slices.ContainsFunc(p.Module.Manifest.Settings, func(s abi.Setting) bool { return s.Name == setting })
}

// union is sorted, and never nil.
func union(a, b []string) []string {
	all := append(append([]string{}, a...), b...)
	slices.Sort(all)
	return slices.Compact(all)
}

func without(all, some []string) []string {
	some = union(some, nil)
	return slices.DeleteFunc(append([]string{}, all...), func(text string) bool {
		_, found := slices.BinarySearch(some, text)
		return found
	})
}

// meaning says in plain words what a grant lets a plugin with those needs do.
func meaning(g grant.Grant, needs []need) string {
	switch g.Kind {
	case grant.Read:
		return "read " + placeOf(g.Path)
	case grant.Write:
		return "read, change and delete " + placeOf(g.Path)
	case grant.Net:
		requests := "requests"
		if g.Target.Method != "" {
			requests = g.Target.Method + " requests"
		}
		return "send " + requests + " to " + hostOf(g.Target)
	case grant.Secret:
		return fmt.Sprintf("have your secret %s sent to %s%s, without seeing it", g.Name, hostOf(g.Target), carrierOf(g.Name, needs))
	case grant.Storage:
		return "keep data of its own on this machine"
	default:
		return "read the conversation"
	}
}

// carrierOf says where in a request a secret goes, if that is not the usual place.
// The first need of that name decides, as it does in a call.
func carrierOf(secret string, needs []need) string {
	switch n := slices.IndexFunc(needs, func(n need) bool { return n.grant.Name == secret }); {
	case n >= 0 && needs[n].Header != "":
		return ", in the " + needs[n].Header + " header"
	case n >= 0 && needs[n].Query != "":
		return ", in the query parameter " + needs[n].Query
	}
	return ""
}

func placeOf(path string) string {
	// A path must not read as less than it is, or as words of ours.
	switch path = filepath.Clean(path); {
	case path == ".":
		return "all files in the workspace"
	case filepath.IsLocal(path):
		return word(path) + " in the workspace, and all beneath it"
	}
	return word(path) + ", and all beneath it"
}

func hostOf(target grant.Target) string {
	if target.Host == "*" {
		return "any public address"
	}
	target.Method = ""
	return target.String()
}
