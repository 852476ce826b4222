// Peer does the work of guests/echo on the same messages, as an Extism plugin
// or as a native program.
package main

import (
	"encoding/json"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
)

type result struct {
	Arguments    json.RawMessage   `json:"arguments"`
	CallID       string            `json:"call_id"`
	TurnID       string            `json:"turn_id"`
	Model        string            `json:"model,omitempty"`
	TurnMetadata string            `json:"turn_metadata,omitempty"`
	Truncation   abi.Truncation    `json:"truncation"`
	Source       abi.Source        `json:"source"`
	Environments []abi.Environment `json:"environments,omitempty"`
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func echo(message []byte) []byte {
	var (
		call abi.ToolCall
		in   struct {
			History *bool `json:"history"`
		}
		text strings.Builder
	)
	must(abi.Unmarshal(message, &call, 0))
	must(json.Unmarshal([]byte(call.Payload.Text), &in))
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	must(encoder.Encode(result{
		json.RawMessage(call.Payload.Text), call.CallID, call.TurnID, call.Model, call.TurnMetadata,
		call.Truncation, call.Source, call.Environments,
	}))
	return abi.Marshal(&abi.Output{Value: text.String()[:text.Len()-1]})
}
