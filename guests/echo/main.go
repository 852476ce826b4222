// Echo returns what its call held. It shows what a guest can see, and proves
// that a set-up works.
package main

import (
	"encoding/json"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest"
)

const inputSchema = `{"type":"object","properties":{` +
	`"message":{"type":"string","description":"any text"},` +
	`"history":{"type":"boolean","description":"false leaves the conversation unread"}}}`

type result struct {
	Arguments    json.RawMessage   `json:"arguments"`
	CallID       string            `json:"call_id"`
	TurnID       string            `json:"turn_id"`
	Model        string            `json:"model,omitempty"`
	TurnMetadata string            `json:"turn_metadata,omitempty"`
	Truncation   abi.Truncation    `json:"truncation"`
	Source       abi.Source        `json:"source"`
	Environments []abi.Environment `json:"environments,omitempty"`
	History      []json.RawMessage `json:"history,omitzero" jsonschema:"the conversation, if it was granted and read"`
}

type input struct {
	History *bool `json:"history"`
}

func echo(call *guest.Call, in input) (result, error) {
	r := result{
		Arguments: json.RawMessage(call.Payload.Text),
		CallID:    call.CallID, TurnID: call.TurnID, Model: call.Model, TurnMetadata: call.TurnMetadata,
		Truncation: call.Truncation, Source: call.Source, Environments: call.Environments,
	}
	if !call.HasHistory || (in.History != nil && !*in.History) {
		return r, nil
	}
	history, err := call.History(0, 1<<30)
	r.History = append([]json.RawMessage{}, history...)
	return r, err
}

func init() {
	guest.Register(
		guest.Extension{
			Name:        "echo",
			Version:     "1.0.0",
			Description: "Returns what its call held.",
			Namespace:   abi.DefaultNamespace,
			Needs:       []guest.Need{{Grant: "history", Reason: "to show the conversation as a tool sees it"}},
		},
		guest.Func("echo", "Returns its arguments, and what else the call held: ids, source, history and environments.", echo).
			WithInputSchema(inputSchema).ReadOnly().Parallel(),
	)
}

func main() {}
