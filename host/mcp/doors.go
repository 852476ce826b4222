package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/registry"
)

const searchToolName, callToolName = "tool_search", "call_tool"

// doorTools reach the tools that a client's list lacks: the deferred ones, and
// those that came after a list which the client never refreshes.
var doorTools = registry.List{
	registry.Func(searchToolName, "Finds tools by what they do, including some that are not in your list, and returns their "+
		"definitions. Use it when no listed tool fits the task, and call what it finds with call_tool.", searchTools).With(doorTraits),
	registry.Func(callToolName, "Calls a tool that is not in your list: one that tool_search found, or that was just installed.",
		callByName).With(doorTraits),
}

var doorTraits = registry.Traits{Exposure: abi.ExposureDirectModelOnly, Parallel: true, ReadOnly: true, StopsOnCancel: true}

type searchInput struct {
	Query string `json:"query" jsonschema:"Words for what the tool should do."`
	Limit uint8  `json:"limit,omitempty" jsonschema:"The most tools to return; 8 by default."`
}

type searchOutput struct {
	Tools []*sdk.Tool `json:"tools"`
}

func searchTools(ctx context.Context, _ *registry.Call, in searchInput) (searchOutput, error) {
	out := searchOutput{Tools: []*sdk.Tool{}}
	if strings.TrimSpace(in.Query) == "" {
		return out, errors.New(`"query" is empty; say in a few words what the tool should do`)
	}
	plan := host.StepOf(ctx).Plan()
	for _, found := range plan.SearchAmong(callableByName, in.Query, int(cmp.Or(in.Limit, 8))) {
		if tool := describe(plan, found.Flat()); tool != nil {
			out.Tools = append(out.Tools, tool)
		}
	}
	return out, nil
}

func callableByName(tool *registry.Tool) bool {
	caller, leads := leadsTo(tool)
	return tool.ExposedTo(registry.CallerModel) && (!leads || caller != registry.CallerModel)
}

type callInput struct {
	Name      string  `json:"name" jsonschema:"The tool's name."`
	Arguments members `json:"arguments,omitempty" jsonschema:"Its arguments, as its input schema describes them."`
}

func callByName(ctx context.Context, call *registry.Call, in callInput) (none registry.Output, err error) {
	step := host.StepOf(ctx)
	tool, err := findTool(step.Plan(), in.Name)
	if err != nil {
		return none, err
	}
	if !callableByName(tool) {
		return none, errors.New(tool.FlatName + " is in your list: call it directly")
	}
	// The tool gets the arguments as they were written.
	var written struct{ Arguments json.RawMessage }
	if err := json.Unmarshal([]byte(call.Payload.Text), &written); err != nil {
		return none, err
	}
	result, err := step.Call(ctx, requestFor(tool, written.Arguments, callOf(ctx)))
	return result.Output, err
}

// findTool also takes "namespace.name", which is how other tools speak of one.
func findTool(plan *registry.Plan, name string) (*registry.Tool, error) {
	tool, err := plan.Lookup(registry.Name{Name: name}, registry.CallerModel)
	if err != nil {
		if meant, err := plan.Resolve(name); err == nil && meant.Name.String() == name && meant.ExposedTo(registry.CallerModel) {
			return meant, nil
		}
	}
	return tool, err
}
