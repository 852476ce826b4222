package toolsuggest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/configfile"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/internal/source"
	"github.com/wasmhost/wasmhost/registry"
)

// The names of the tools.
const (
	ListTool    = "list_available_plugins_to_install"
	RequestTool = "request_plugin_install"
)

const (
	requestRules = "Asks the user to install something, which only they can accept. Use it only for an exact match to what the " +
		"user asked for, never for what merely seems helpful, and do not ask again after a no. Never call it in parallel with " +
		"another tool. It worked only if the result has completed: true; the new tools are there from your next step. "
	reasonProperty = `"suggest_reason":{"type":"string","description":"One short sentence for the user on why it is needed now."}`
)

// The specs of the list presentation, and the one of the recommendation presentation.
var (
	listing = &registry.Spec{Type: registry.SpecFunction, Name: ListTool,
		Description: "Lists the plugins and connectors that could be installed. It installs nothing. Use it only when the user named a " +
			"plugin or connector that is missing, and tool_search is absent or found nothing. Pass an exact match to " + RequestTool + ".",
		Parameters: `{"type":"object","properties":{},"additionalProperties":false}`}
	listedRequest = &registry.Spec{Type: registry.SpecFunction, Name: RequestTool,
		Description: requestRules + "Call it only after " + ListTool + ", with a type and id from there.",
		Parameters: `{"type":"object","properties":{"tool_type":{"type":"string","enum":["connector","plugin"]},` +
			`"action_type":{"type":"string","enum":["install"]},"tool_id":{"type":"string","description":"The id, as it was listed."},` +
			reasonProperty + `},"required":["tool_type","action_type","tool_id","suggest_reason"],"additionalProperties":false}`}
	recommendedRequest = &registry.Spec{Type: registry.SpecFunction, Name: RequestTool,
		Description: requestRules + "Call it only after tool_search has found nothing, for a plugin in <recommended_plugins>.",
		Parameters: `{"type":"object","properties":{"plugin_id":{"type":"string","description":"The id, as it stands in parentheses."},` +
			reasonProperty + `},"required":["plugin_id","suggest_reason"],"additionalProperties":false}`}

	// declared never run: a plan only gates or explains them.
	declared = []registry.Executor{tool{spec: listing}, tool{spec: listedRequest}}
)

// A tool is one of the two, with the candidates of its step.
type tool struct {
	spec     *registry.Spec
	prospect *prospect
}

func (t tool) Name() registry.Name { return registry.Name{Name: t.spec.Name} }
func (t tool) Spec() registry.Spec { return *t.spec }

func (t tool) Traits() registry.Traits {
	lists := t.spec == listing
	return registry.Traits{Exposure: abi.ExposureDirectModelOnly, Parallel: lists, ReadOnly: lists, Network: !lists, StopsOnCancel: lists}
}

func (t tool) Execute(ctx context.Context, call *registry.Call) (registry.Output, error) {
	if t.spec == listing {
		return t.prospect.list()
	}
	return t.prospect.request(ctx, call)
}

// A name is a stranger's, and must not end the block or pass for an id.
var unbracketed = strings.NewReplacer("<", "", ">", "", "(", "", ")", "")

// Context is the block of recommendations, if the step has any.
func (t tool) Context() string {
	if t.spec != recommendedRequest {
		return ""
	}
	var block strings.Builder
	block.WriteString("<recommended_plugins>\n")
	for _, c := range t.prospect.recommended {
		fmt.Fprintf(&block, "- %s (%s)\n", unbracketed.Replace(c.Name), c.ID)
	}
	return block.String() + "</recommended_plugins>"
}

type listed struct {
	ID           string              `json:"id"`
	Name         string              `json:"name"`
	Description  string              `json:"description"`
	Type         configfile.ToolType `json:"tool_type"`
	HasSkills    bool                `json:"has_skills"`
	MCPServers   []string            `json:"mcp_server_names"`
	ConnectorIDs []string            `json:"app_connector_ids"`
}

func (p *prospect) list() (registry.Output, error) {
	tools := []listed{}
	for c := range p.all() {
		// The precision counts characters.
		tools = append(tools, listed{c.ID, c.Name, fmt.Sprintf("%.240s", c.Description), c.Type,
			c.hasSkills, append([]string{}, c.mcpServers...), idsOf(c.connectors)})
	}
	slices.SortFunc(tools, func(a, b listed) int { return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.ID, b.ID)) })
	value, err := jsonio.Marshal(map[string][]listed{"tools": tools})
	return registry.Output{Value: value}, err
}

func idsOf(connectors []source.Connector) []string {
	ids := make([]string, len(connectors))
	for i, c := range connectors {
		ids[i] = c.ID
	}
	return ids
}
