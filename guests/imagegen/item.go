package main

import (
	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest"
)

// A generation is the payload of the item that a front end shows.
type generation struct {
	ID            string   `json:"id"`
	Status        string   `json:"status"`
	RevisedPrompt *string  `json:"revisedPrompt"`
	Result        string   `json:"result"`
	SavedPath     string   `json:"savedPath,omitempty"`
	Failure       *failure `json:"failure,omitempty"`
}

// A failure is one that a front end can act on.
type failure struct {
	Type    string `json:"type"`
	LimitID string `json:"limitId"`
	// ResetsAt counts seconds since 1970.
	ResetsAt *int64 `json:"resetsAt"`
}

type legacyBegin struct {
	CallID string `json:"call_id"`
}

type legacyEnd struct {
	CallID        string   `json:"call_id"`
	Status        string   `json:"status"`
	RevisedPrompt *string  `json:"revised_prompt,omitempty"`
	Result        string   `json:"result"`
	SavedPath     string   `json:"saved_path,omitempty"`
	Failure       *failure `json:"failure,omitempty"`
}

func (g generation) start(call *guest.Call) {
	warn(call, call.Started(g.item(guest.LegacyEvent{Type: "image_generation_begin", Payload: legacyBegin{g.ID}})))
}

func (g generation) complete(call *guest.Call) {
	end := legacyEnd{g.ID, g.Status, g.RevisedPrompt, g.Result, g.SavedPath, g.Failure}
	warn(call, call.Completed(g.item(guest.LegacyEvent{Type: "image_generation_end", Payload: end})))
}

func (g generation) item(legacy guest.LegacyEvent) guest.Item {
	return guest.Item{ID: g.ID, Kind: "image_gen.generation", Payload: g, Legacy: []guest.LegacyEvent{legacy}}
}

// warn logs a refused item, which is no reason to withhold the image.
func warn(call *guest.Call, err error) {
	if err != nil {
		call.Log(abi.LevelWarn, "the image's item was not emitted: "+err.Error())
	}
}
