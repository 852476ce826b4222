package toolsuggest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/configfile"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/internal/printable"
)

// questionMeta is for a front end that lays the question out by itself.
type questionMeta struct {
	Kind         string              `json:"codex_approval_kind"`
	Persist      string              `json:"persist"`
	Type         configfile.ToolType `json:"tool_type"`
	Action       string              `json:"suggest_type"`
	Reason       string              `json:"suggest_reason"`
	ID           string              `json:"tool_id"`
	Name         string              `json:"tool_name"`
	InstallURL   string              `json:"install_url,omitempty"`
	RemoteID     string              `json:"remote_plugin_id,omitempty"`
	ConnectorIDs []string            `json:"app_connector_ids,omitzero"`
	SuggestionID string              `json:"suggestion_id,omitempty"`

	// The rest is what the host found.
	Source     string          `json:"source,omitempty"`
	Digest     string          `json:"digest,omitempty"`
	Signer     string          `json:"signer,omitempty"`
	Tools      []string        `json:"tools,omitempty"`
	Grants     []install.Grant `json:"grants,omitzero"`
	Connectors []server        `json:"connectors,omitempty"`
	Warnings   []string        `json:"warnings,omitempty"`
}

const outsideSandbox = "A connector runs outside the sandbox, and gets whatever the model passes to its tools."

func (o *proposal) question(id, reason string) (host.Question, error) {
	meta := questionMeta{Kind: "tool_suggestion", Persist: persistAlways, Type: o.Type, Action: actionInstall, Reason: reason,
		ID: o.ID, Name: o.Name, InstallURL: o.InstallURL, Connectors: o.servers}
	var prompt strings.Builder
	line := func(label, text string) { fmt.Fprintf(&prompt, "  %-8s %s\n", label, printable.Line(text)) }
	if o.offer == nil {
		meta.Source = o.servers[0].URL
		fmt.Fprintf(&prompt, "Add the connector %s?\n", o.ID)
		if o.namedBy != "" {
			line("for", "the plugin "+o.namedBy)
		}
	} else {
		p := o.offer.Plugin
		meta.SuggestionID, meta.RemoteID, meta.ConnectorIDs = id, o.remoteID, idsOf(o.connectors)
		meta.Source, meta.Digest, meta.Signer = p.Source, p.Module.Digest, cmp.Or(p.Signer, install.Unsigned)
		meta.Tools, meta.Grants, meta.Warnings = o.offer.Tools, append([]install.Grant{}, o.offer.Grants...), o.offer.Warnings
		fmt.Fprintf(&prompt, "Install the plugin %s?\n%s", o.ID, o.offer.Text())
	}
	connects := false
	for _, s := range o.servers {
		switch connects = connects || s.Adds; {
		case s.Adds:
			line("connects", fmt.Sprintf("%s at %s", s.Name, s.URL))
			line("", fmt.Sprintf("if that needs a token: wasmhost secret set %s TOKEN", s.Name))
		case s.exists:
			line("uses", fmt.Sprintf("your MCP server %s %s", s.Name, s.URL))
		default:
			line("names", fmt.Sprintf("the connector %s, which a yes does not add: wasmhost connect %[1]s %s", s.Name, printable.ShellWord(cmp.Or(s.URL, "URL"))))
		}
		if s.InstallURL != "" {
			line("set-up", s.InstallURL)
		}
	}
	if connects {
		meta.Warnings = append(meta.Warnings, outsideSandbox)
		line("WARNING", outsideSandbox)
	}
	fmt.Fprintf(&prompt, "To never be asked about it: wasmhost dismiss %s\n", o.ID)
	fmt.Fprintf(&prompt, "The model's reason, which proves nothing: %q", printable.Line(reason))

	encoded, err := jsonio.Marshal(meta)
	return host.Question{ID: id, Message: reason, Prompt: prompt.String(),
		Schema: json.RawMessage(`{"type":"object","properties":{}}`), Meta: encoded}, err
}
