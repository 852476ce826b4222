package install

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/broker"
	"github.com/wasmhost/wasmhost/internal/grant"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/registry"
)

const maxGrants = 1000

// An Offer is a change to one plugin, for the user to accept. Its fields are for
// showing: to change them does not change what is installed.
type Offer struct {
	// Plugin is what there would be: its source, digest, signer and so on.
	Plugin *Plugin
	// Tools has the full names of its tools.
	Tools []string
	// Grants is all that it would have. Withheld is what else it asks for.
	Grants, Withheld []Grant
	// Warnings and Changes are lines of printable text. The changes are those
	// against what is installed.
	Warnings, Changes []string
	// NeedsConsent says that it goes beyond what the user has accepted, as a new
	// plugin, grant or signer does. NewSigner says that it breaks the pin of the signer.
	NeedsConsent, NewSigner bool
	// Unchanged says that just this is installed already.
	Unchanged bool

	// record replaces base, which may be nil. code is nil if the module stays.
	record, base *Plugin
	code         []byte
}

// A Grant is one that an offer names.
type Grant struct {
	// Grant is its spelling, such as "net:api.example.com".
	Grant string `json:"grant"`
	// Meaning is in the host's plain words, and Reason in the author's.
	Meaning string `json:"meaning"`
	Reason  string `json:"reason,omitempty"`
	// New says that an installed plugin does not have it yet.
	New bool `json:"new,omitempty"`
}

func (o *Offer) warn(format string, values ...any) {
	o.Warnings = append(o.Warnings, printable.Line(fmt.Sprintf(format, values...)))
}

// ask warns of something that only the user can accept.
func (o *Offer) ask(format string, values ...any) {
	o.NeedsConsent = true
	o.warn(format, values...)
}

// offer decides how a module would join the plugins of s.
func (i *Installer) offer(s *state, p *proposal) (*Offer, error) {
	next, old := &p.next, s.find(p.next.Name)
	o := &Offer{base: old, code: p.code}
	var others map[string][]registry.Name
	if i.config.Others != nil {
		others = i.config.Others()
	}
	if err := i.checkSigner(next); err != nil {
		return nil, err
	}
	if err := checkClash(next, s.plugins, others); err != nil {
		return nil, err
	}
	switch {
	case old == nil:
	case old.Err != nil:
		old = nil
	case next.succeeds(old) || p.Replace:
	case p.displace:
		o.warn("It replaces %s from %s, and gets none of that plugin's storage and secrets.", old.Published, old.from())
		old = nil
	default:
		return nil, fmt.Errorf("the name %s belongs to the plugin %s from %s: install this one under another name with --as NAME, "+
			"or give it that one's place, storage and secrets with `%s --replace`", next.Name, old.Published, old.from(), next.InstallCommand())
	}

	next.Settings = carrySettings(old, next, p.Settings, p.unset)
	if old == nil {
		var former *owner
		if next.ID, former = s.identify(next, p.Replace); former != nil {
			o.warn("It gets any storage and secrets that were kept when %s from %s was uninstalled.", former.Published, former.Origin)
		}
		o.NeedsConsent, next.Grants, next.Previous = true, next.requested(), nil
	} else {
		if err := o.judgeSuccession(old, next, p.Downgrade); err != nil {
			return nil, err
		}
		next.ID, next.Grants, next.Previous = old.ID, carryGrants(old, next), old.Previous
		if next.Module.Digest != old.Module.Digest {
			previous := *old
			previous.Previous, next.Previous = nil, &previous
		}
	}
	if p.Allow != nil {
		var err error
		if next.Grants, err = next.spell(p.Allow); err != nil {
			return nil, err
		}
	}
	if err := i.complete(o, old, next); err != nil {
		return nil, err
	}
	return o, nil
}

// complete checks that next can be loaded, seals it into the offer and describes it.
func (i *Installer) complete(o *Offer, old, next *Plugin) error {
	if len(next.Grants) > maxGrants {
		return fmt.Errorf("a plugin may have %d grants: give a folder or *.domain instead of each part", maxGrants)
	}
	module, err := i.loadLater(next)
	if err != nil {
		return err
	}
	defer module.Close()
	if _, err := module.Bind(wasm.Binding{Namespace: next.Namespace, Allow: next.Grants, Settings: next.Settings}); err != nil {
		return err
	}
	stored, err := json.Marshal(next)
	if err != nil {
		return err
	}
	o.record, o.Plugin = decodePlugin(next.Name, stored), decodePlugin(next.Name, stored)
	o.Unchanged = o.record.same(o.base)
	for _, name := range next.toolNames() {
		o.Tools = append(o.Tools, name.String())
	}
	o.describeGrants(old, next)
	if old != nil {
		o.compare(old, next)
	}
	if next.Module.PerSettings {
		o.warn("Its tools can depend on its settings: those shown are the ones that it has without any.")
	}
	for _, fault := range next.Module.Faults {
		o.warn("Listing its tools met a fault: %s.", quoted(fault))
	}
	if next.Namespace == abi.DefaultNamespace {
		o.warn("Its tools have no namespace, so a model may take them for the agent's own.")
	}
	return nil
}

func (o *Offer) describeGrants(old, next *Plugin) {
	needs, before := next.explained(), []need(nil)
	if old != nil {
		before = old.explained()
	}
	var reads, sends bool
	for _, text := range union(next.Grants, next.requested()) {
		g, _ := grant.Parse(text) // binding has checked it
		described := Grant{Grant: text, Meaning: meaning(g, needs)}
		if n := slices.IndexFunc(needs, func(n need) bool { return n.grant == g }); n >= 0 {
			described.Reason = printable.Line(needs[n].Reason)
		}
		if !slices.Contains(next.Grants, text) {
			o.Withheld = append(o.Withheld, described)
			continue
		}
		// A secret that moves, say from a header into the URL, is a new grant too.
		described.New = old != nil && (!slices.Contains(old.Grants, text) || meaning(g, before) != described.Meaning)
		o.Grants, o.NeedsConsent = append(o.Grants, described), o.NeedsConsent || described.New
		reads = reads || g.Path != "" || g.Kind == grant.History
		sends = sends || g.Kind == grant.Net
		if g.Path != "" && !filepath.IsLocal(g.Path) {
			o.warn("The grant %s can reach outside the workspace.", word(text))
		}
		if g.Kind == grant.Net && broker.IsPrivate(g.Target.Host) {
			o.warn("The grant %s reaches this machine or a private network.", word(text))
		}
	}
	if reads && sends {
		o.warn("It can both read your data and use the network, so it could send away what it reads.")
	}
}
