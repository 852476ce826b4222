package wasm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/parts"
	"github.com/wasmhost/wasmhost/internal/wasi"
	"github.com/wasmhost/wasmhost/registry"
)

// A tool is the executor of one tool of an extension.
type tool struct {
	extension *Extension
	name      registry.Name
	spec      registry.Spec
	traits    registry.Traits
	// readOnly is what the manifest declared.
	readOnly bool
}

func (t *tool) Name() registry.Name     { return t.name }
func (t *tool) Spec() registry.Spec     { return t.spec }
func (t *tool) Traits() registry.Traits { return t.traits }

// Execute never returns a fatal error: nothing that a guest does may end a turn.
func (t *tool) Execute(ctx context.Context, call *registry.Call) (registry.Output, error) {
	x := t.extension
	if x.plugin != nil {
		return x.callPlugin(ctx, t.name.Name, call)
	}
	v := &invocation{extension: x, call: call, stores: call.Stores, readOnly: t.readOnly}
	if x.module.description.Kind == Command {
		return v.runAsTool(ctx)
	}
	var answer abi.Output
	if err := v.ask(ctx, abi.ExportCall, abi.Marshal(t.snapshot(call)), &answer); err != nil {
		return registry.Output{}, v.withRefusals(err)
	}
	if answer.Error != nil {
		message := parts.ValidText(answer.Error.Message)
		return registry.Output{}, v.withRefusals(errors.New(cmp.Or(message, "the tool failed and did not say why")))
	}
	output, err := checkOutput(answer)
	if err != nil {
		return registry.Output{}, fmt.Errorf("the guest's reply is malformed: %w", err)
	}
	return output, nil
}

func (t *tool) snapshot(call *registry.Call) *abi.ToolCall {
	x := t.extension
	snapshot := &abi.ToolCall{
		TurnID: call.TurnID, CallID: call.CallID, Tool: t.name, Model: call.Model,
		TurnMetadata: call.TurnMetadata, Truncation: call.Truncation, Source: call.Source,
		HasHistory: x.access.history && call.History != nil,
		Payload:    call.Payload, Settings: x.settings, Secrets: x.access.placeholders,
	}
	for _, environment := range call.Environments {
		if environment.Dir == "" {
			continue
		}
		seen := abi.Environment{ID: environment.ID, Cwd: wasi.GuestPath(environment.Dir)}
		// The names of other folders are none of the business of a guest without files.
		if len(x.access.files) > 0 {
			for _, entry := range slices.Concat(environment.Context.Entries, x.access.joined) {
				seen.Sandbox = append(seen.Sandbox, abi.PathRule{Path: wasi.GuestPath(entry.Path), Access: string(entry.Access)})
			}
		}
		snapshot.Environments = append(snapshot.Environments, seen)
	}
	return snapshot
}

func checkOutput(answer abi.Output) (registry.Output, error) {
	// The host checks that the value is JSON, as it does for every executor.
	output := registry.Output{Content: answer.Content}
	if answer.Value != "" {
		output.Value = json.RawMessage(parts.ValidText(answer.Value))
	}
	for i := range output.Content {
		if err := parts.Check(&output.Content[i]); err != nil {
			return output, err
		}
	}
	return output, nil
}
