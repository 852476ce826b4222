package wasm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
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
	v := &invocation{extension: x, call: call, stores: call.Stores, readOnly: t.readOnly}
	if x.module.description.Kind == Command {
		return v.runAsTool(ctx)
	}
	input, err := abi.Marshal(t.snapshot(call))
	if err != nil {
		return registry.Output{}, err
	}
	var answer abi.Output
	if err := ask(ctx, v, abi.ExportCall, input, &answer); err != nil {
		return registry.Output{}, v.withRefusals(err)
	}
	if answer.Error != nil {
		message := strings.ToValidUTF8(answer.Error.Message, "\uFFFD")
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

// imageTypes are those that models take. The type is put into a data URL.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

func checkOutput(answer abi.Output) (registry.Output, error) {
	output := registry.Output{Content: answer.Content}
	if answer.Value != "" {
		if output.Value = json.RawMessage(strings.ToValidUTF8(answer.Value, "\uFFFD")); !json.Valid(output.Value) {
			return output, errors.New("its value is not JSON")
		}
	}
	for i := range output.Content {
		switch part := &output.Content[i]; {
		case part.Type == abi.PartText:
			*part = abi.Part{Type: abi.PartText, Text: strings.ToValidUTF8(part.Text, "\uFFFD")}
		case part.Type != abi.PartImage:
			return output, fmt.Errorf("a part has the type %.40q, not text or image", part.Type)
		case !slices.Contains(imageTypes, part.MediaType) || len(part.Data) == 0:
			return output, fmt.Errorf("an image needs data, and one of the media types %s", strings.Join(imageTypes, ", "))
		default:
			part.Text = ""
		}
	}
	return output, nil
}
