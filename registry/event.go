package registry

import (
	"context"
	"encoding/json"

	"github.com/wasmhost/wasmhost/abi"
)

// An EventType says which field of an [Event] is set.
type EventType string

// The types of event.
const (
	EventItemStarted   EventType = "item_started"   // Item
	EventItemCompleted EventType = "item_completed" // Item
	EventLegacy        EventType = "legacy"         // Legacy
	EventProgress      EventType = "progress"       // Progress
	EventLog           EventType = "log"            // Log, from a tool
	EventWarning       EventType = "warning"        // Message, from the host
	EventDynamicCall   EventType = "dynamic_call"   // Tool and Payload, for the client to answer
)

// An Event is news for the user's front end. The model does not see it. Its
// JSON form is stable.
//
// The host sets the fields from SessionID to Extension, so they can be trusted.
// What a tool said is in the others.
type Event struct {
	Type      EventType `json:"type"`
	SessionID string    `json:"session_id"`
	TurnID    string    `json:"turn_id"`
	// CallID, Tool, Source and Extension are set if the event is about a call.
	CallID    string `json:"call_id,omitempty"`
	Tool      Name   `json:"tool,omitzero"`
	Source    Source `json:"source,omitempty"`
	Extension string `json:"extension,omitempty"`

	Item     *Item         `json:"item,omitempty"`
	Legacy   *LegacyEvent  `json:"legacy,omitempty"`
	Progress *abi.Progress `json:"progress,omitempty"`
	Log      *abi.Log      `json:"log,omitempty"`
	Payload  *abi.Payload  `json:"payload,omitempty"`
	Message  string        `json:"message,omitempty"`
}

// ItemExtension is the type of every item that an executor emits.
const ItemExtension = "extension"

// An Item is a piece of a turn as a front end shows it. Its JSON form is stable.
type Item struct {
	// Type is [ItemExtension], or a word of the embedder's for its own items.
	Type string `json:"type"`
	// ID is unique only within its call.
	ID      string          `json:"id"`
	Kind    string          `json:"kind,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`
	// Extension and CallID are the host's stamp on an extension item.
	Extension string `json:"extension,omitempty"`
	CallID    string `json:"call_id,omitempty"`
	// Failed says that the host closed the item, since its call ended first.
	Failed bool `json:"failed,omitempty"`
}

// A LegacyEvent follows an item, for front ends that predate items.
type LegacyEvent struct {
	Type    string          `json:"type"`
	Payload json.RawMessage `json:"payload,omitempty"`
}

// An ItemContributor may change an item before the event sink gets it. It
// never sees extension items.
type ItemContributor interface {
	ContributeItem(ctx context.Context, stores Stores, item *Item) error
}
