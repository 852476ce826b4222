package toolsuggest

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/configfile"
	"github.com/wasmhost/wasmhost/internal/source"
)

const maxRecommended = 50

// A Candidate is a plugin or a connector that may be suggested.
type Candidate struct {
	configfile.ToolID
	Name, Description string
	InstallURL        string
	// Location is a connector's URL, or a plugin's source if that is not its marketplace.
	Location string

	remoteID   string
	hasSkills  bool
	mcpServers []string
	connectors []source.Connector
	// namedBy is the plugin that names a connector, if one does.
	namedBy string
}

// Checked returns a configured candidate with its texts made printable.
func (c Candidate) Checked() (Candidate, error) {
	if err := c.Check(); err != nil {
		return c, err
	}
	described := source.Connector{ID: c.ID, Name: c.Name, Description: c.Description, InstallURL: c.InstallURL}
	if c.Type == configfile.Connector {
		described.URL = c.Location
	} else {
		described.ID = c.localName()
	}
	described, err := described.Checked()
	c.Name, c.Description = described.Name, described.Description
	return c, err
}

// localName is that of the plugin or the MCP server that it would become.
func (c Candidate) localName() string {
	if c.Type == configfile.Connector {
		return ServerName(c.ID)
	}
	name, _, _ := strings.Cut(c.ID, "@")
	return name
}

// ServerName is that of a connector's MCP server. An id may have dots, and a namespace may not.
func ServerName(id string) string { return strings.ReplaceAll(id, ".", "_") }

func pluginCandidate(e *source.Entry) Candidate {
	return Candidate{ToolID: configfile.ToolID{Type: configfile.Plugin, ID: e.ID()}, Name: e.Name, Description: e.Description,
		remoteID: e.RemoteID, hasSkills: e.HasSkills, mcpServers: e.MCPServers, connectors: e.Connectors}
}

// A prospect is the candidates of one step. The marketplaces' entries are
// shared and gone through only on demand, so a step's cost does not grow with them.
type prospect struct {
	session *Session
	// If there are recommended ones, they are the only candidates.
	recommended []Candidate
	listings    []source.Listing
	// others are the configured ones, and the connectors of installed plugins.
	others []Candidate

	// taken has the names and the sources of the installed plugins.
	taken    map[string]bool
	disabled map[configfile.ToolID]bool
	present  map[string]bool // of the connectors' ids
	problems []error
}

func (s *Session) prepare(ctx context.Context) *prospect {
	p := &prospect{session: s, others: slices.Clip(s.Configured)}
	deadline := time.Now().Add(s.Wait)
	var recommended []source.Entry
	if s.Endpoint != "" && !s.NoPlugins {
		var err error
		if recommended, err = s.Sources.Recommendations(ctx, s.Endpoint, s.Wait); err != nil {
			p.problems = append(p.problems, fmt.Errorf("tool_suggest.endpoint: %w", err))
		}
	}
	if err := p.gather(ctx, time.Until(deadline), len(recommended) > 0); err != nil {
		return &prospect{session: s, problems: append(p.problems, err)}
	}
	p.recommend(recommended)
	return p
}

func (p *prospect) gather(ctx context.Context, wait time.Duration, recommended bool) (err error) {
	s := p.session
	if !s.NoPlugins {
		if p.listings, err = s.Sources.Listings(ctx, wait); err != nil {
			return err
		}
	}
	for _, listing := range p.listings {
		if listing.Unread {
			p.problems = append(p.problems, listing.Problems...)
		}
	}
	installed, err := s.Installer.List()
	if err != nil {
		return err
	}
	for _, plugin := range installed {
		for _, c := range plugin.Connectors {
			p.others = append(p.others, Candidate{ToolID: configfile.ToolID{Type: configfile.Connector, ID: c.ID},
				Name: cmp.Or(c.Name, c.ID), Description: c.Description, Location: c.URL, InstallURL: c.InstallURL, namedBy: plugin.Name})
		}
	}
	if p.hadNothing() && !recommended {
		return nil
	}
	p.taken, p.present = make(map[string]bool, 2*len(installed)), map[string]bool{}
	for _, plugin := range installed {
		p.taken[plugin.Name], p.taken[plugin.Source] = true, true
	}
	for _, c := range p.others {
		if c.Type == configfile.Connector {
			state := s.Servers.State(ctx, c.localName())
			p.present[c.ID] = state.Accessible || state.Unusable || c.ID == abi.DefaultNamespace
		}
	}
	p.disabled, err = s.disabledNow()
	return err
}

func (p *prospect) hadNothing() bool { return len(p.listings)+len(p.others) == 0 }

// recommend takes those of the endpoint's choices that could be installed. It
// chooses among the user's marketplaces, and cannot bring one of its own.
func (p *prospect) recommend(entries []source.Entry) {
	var unknown string
	for i := 0; i < len(entries) && len(p.recommended) < maxRecommended; i++ {
		c := pluginCandidate(&entries[i])
		c.Name, c.Description = c.Description, ""
		if !slices.ContainsFunc(p.listings, func(l source.Listing) bool { return l.Name == entries[i].Marketplace }) {
			unknown = entries[i].Marketplace
		} else if p.wanted(c) && !slices.ContainsFunc(p.recommended, func(other Candidate) bool { return other.ID == c.ID }) {
			p.recommended = append(p.recommended, c)
		}
	}
	if unknown != "" {
		p.problems = append(p.problems, fmt.Errorf("the endpoint recommends from the marketplace %s, which has not been added", unknown))
	}
}

func (p *prospect) wanted(c Candidate) bool {
	if c.Type == configfile.Connector {
		return !p.disabled[c.ToolID] && !p.present[c.ID]
	}
	return !p.disabled[c.ToolID] && !p.session.NoPlugins && !p.taken[c.localName()] && !p.taken[c.ID]
}

// all yields each candidate once. What the user configured comes first, and so
// wins over what a stranger says of the same id.
func (p *prospect) all() iter.Seq[Candidate] {
	if len(p.recommended) > 0 {
		return slices.Values(p.recommended)
	}
	return func(yield func(Candidate) bool) {
		seen := map[configfile.ToolID]bool{}
		for _, c := range p.others {
			if p.wanted(c) && !seen[c.ToolID] && !yield(p.completed(c)) {
				return
			}
			seen[c.ToolID] = true
		}
		for _, listing := range p.listings {
			for i := range listing.Entries {
				if c := pluginCandidate(&listing.Entries[i]); p.wanted(c) && !seen[c.ToolID] && !yield(c) {
					return
				}
			}
		}
	}
}

// completed adds to a configured plugin what its marketplace knows.
func (p *prospect) completed(c Candidate) Candidate {
	name, marketplace, _ := strings.Cut(c.ID, "@")
	for _, listing := range p.listings {
		if listing.Name != marketplace || c.Location != "" {
			continue
		}
		if i := slices.IndexFunc(listing.Entries, func(e source.Entry) bool { return e.Name == name }); i >= 0 {
			listed := pluginCandidate(&listing.Entries[i])
			listed.Name, listed.Description, listed.InstallURL = c.Name, cmp.Or(c.Description, listed.Description), c.InstallURL
			return listed
		}
	}
	return c
}

func (p *prospect) hasCandidate() bool {
	for range p.all() {
		return true
	}
	return false
}

func (p *prospect) find(id configfile.ToolID) (Candidate, bool) {
	for c := range p.all() {
		if c.ToolID == id {
			return c, true
		}
	}
	return Candidate{}, false
}
