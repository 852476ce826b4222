package mcp

import (
	"context"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/registry"
)

// uncached is for every list: it is one user's, and may change at any time.
var uncached = sdk.Cacheable{CacheScope: "private"}

func (s *session) listTools(ctx context.Context, request *sdk.ListToolsRequest) (sdk.Result, error) {
	step, err := s.stepForList(ctx, request.Session)
	if err != nil {
		return nil, err
	}
	list := &sdk.ListToolsResult{Cacheable: uncached, Tools: []*sdk.Tool{}}
	doorless := scriptsOnly(step.Plan())
	for _, flat := range step.FlatTools() {
		if caller, leads := leadsTo(flat.Tool); doorless && leads && caller == registry.CallerModel {
			continue
		}
		if tool := describe(step.Plan(), flat); tool != nil {
			list.Tools = append(list.Tools, tool)
		}
	}
	return list, nil
}

// scriptsOnly reports whether Code Mode has taken the place of the tools. Its
// scripts then reach all that tool_search and call_tool would.
func scriptsOnly(plan *registry.Plan) (only bool) {
	for _, tool := range plan.Tools() {
		if tool.ExposedTo(registry.CallerModel) && tool.ExposedTo(registry.CallerCodeMode) {
			return false
		}
		caller, leads := leadsTo(tool)
		only = only || leads && caller == registry.CallerCodeMode
	}
	return only
}

// describe returns a tool as clients take it, or nil if no call could pass its schema.
//
// It has no outputSchema, which would oblige every result to be structured: see resultOf.
func describe(plan *registry.Plan, flat registry.FlatTool) *sdk.Tool {
	input, rules, ok := plainSchema(flat.Parameters)
	if !ok {
		return nil
	}
	// MCP has no other way to add to the context of a step.
	if block := flat.Tool.Context(); block != "" {
		flat.Description += "\n\n" + block
	}
	if rules != "" {
		flat.Description += "\n\nThe arguments must also match this schema: " + rules
	}
	return &sdk.Tool{Name: flat.Name, Description: flat.Description, InputSchema: input, Annotations: hints(plan, flat.Tool)}
}

// leadsTo reports whether a tool does nothing but call others, and as whom.
func leadsTo(tool *registry.Tool) (caller registry.Caller, leads bool) {
	if tool.Source == registry.SourceCore && tool.Name.Namespace == "" {
		switch tool.Name.Name {
		case callToolName, searchToolName:
			return registry.CallerModel, true
		case "exec", "wait":
			return registry.CallerCodeMode, true
		}
	}
	return caller, false
}

// hints go by what the sandbox lets a call do. A request that only fetches can
// still carry data away, so a tool with the network is not read-only.
func hints(plan *registry.Plan, tool *registry.Tool) *sdk.ToolAnnotations {
	writes, network := !tool.Traits.ReadOnly, tool.Traits.Network
	if caller, leads := leadsTo(tool); leads && tool.Name.Name != searchToolName {
		writes, network = false, false
		// call_tool reaches exec, which reaches further; no other way leads anywhere new.
		for _, other := range plan.Tools() {
			if next, leads := leadsTo(other); !other.ExposedTo(caller) || leads && (next == caller || next == registry.CallerModel) {
				continue
			}
			reached := hints(plan, other)
			writes, network = writes || !reached.ReadOnlyHint, network || *reached.OpenWorldHint
		}
	}
	acts := writes || network
	return &sdk.ToolAnnotations{ReadOnlyHint: !acts, DestructiveHint: &acts, OpenWorldHint: &network}
}

// sameTools reports whether a client could tell two plans apart.
func sameTools(a, b *registry.Plan) bool {
	return slices.EqualFunc(a.Tools(), b.Tools(), func(a, b *registry.Tool) bool {
		return a.FlatName == b.FlatName && a.Traits == b.Traits && a.Spec.Description == b.Spec.Description && a.InputSchema() == b.InputSchema() &&
			a.Context() == b.Context()
	})
}
