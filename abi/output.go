package abi

// An Output is a guest's answer to a call.
type Output struct {
	// Content is what the model reads. If there is none, it reads Value.
	Content []Part `msgpack:"content"`
	// Value is the result as JSON text, for hooks and scripts. If it is
	// empty, they get the text of Content.
	Value string `msgpack:"value"`
	// Error, if set, fails the call with that message; the rest is ignored.
	Error *Error `msgpack:"error"`
}

// A PartType says what a [Part] holds.
type PartType string

// The types of part.
const (
	PartText  PartType = "text"
	PartImage PartType = "image"
)

// A Part is a piece of text, or an image file's bytes and media type.
type Part struct {
	Type      PartType `msgpack:"type"`
	Text      string   `msgpack:"text"`
	MediaType string   `msgpack:"media_type"`
	Data      []byte   `msgpack:"data"`
}

// An Item tells the user's front end of a piece of work. It is emitted as
// started and then as completed, under one ID. The host does not interpret it.
type Item struct {
	ID   string `msgpack:"id"`
	Kind string `msgpack:"kind"`
	// Payload is JSON text, or empty.
	Payload string `msgpack:"payload"`
	// Legacy events are sent after the item, in this order.
	Legacy []LegacyEvent `msgpack:"legacy"`
}

// A LegacyEvent goes with an item, for front ends that predate items.
type LegacyEvent struct {
	Type string `msgpack:"type"`
	// Payload is JSON text, or empty.
	Payload string `msgpack:"payload"`
}

// A Level is the weight of a log line.
type Level string

// The levels, lightest first.
const (
	LevelDebug Level = "debug"
	LevelInfo  Level = "info"
	LevelWarn  Level = "warn"
	LevelError Level = "error"
)

// A Log is a message for the user or the tool's author. The model does not see it.
type Log struct {
	Level   Level  `msgpack:"level" json:"level"`
	Message string `msgpack:"message" json:"message"`
}

// A Progress says how far a call has come. Total is zero if it is not known.
type Progress struct {
	Done    float64 `msgpack:"done" json:"done"`
	Total   float64 `msgpack:"total" json:"total,omitempty"`
	Message string  `msgpack:"message" json:"message,omitempty"`
}
