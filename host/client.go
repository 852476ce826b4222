package host

import (
	"context"
	"encoding/json"
	"errors"
)

// ErrNobodyToAsk is wrapped by the error of a [Client]'s Ask when the question
// cannot reach the user, so that a tool can say what to do instead.
var ErrNobodyToAsk = errors.New("there is nobody to ask")

// A Client is the program through which the user takes part in a session.
type Client struct {
	Name string
	// Ask puts a question to the user and waits for the reply. Its context
	// derives from that of the call which asks. If it is nil, there is nobody to ask.
	Ask func(context.Context, Question) (Reply, error)
}

// A Question is an elicitation: something that only the user may decide.
type Question struct {
	ID string `json:"id"`
	// Message may be a model's words, and then proves nothing.
	Message string `json:"message"`
	// Prompt is for a front end that shows only text: what the host found, and
	// then Message, quoted.
	Prompt string `json:"prompt"`
	// Schema describes the content of the reply. It and Meta are JSON objects.
	Schema json.RawMessage `json:"requested_schema"`
	Meta   json.RawMessage `json:"meta,omitempty"`
}

// An Action is what the user did with a question.
type Action string

// The actions.
const (
	Accept  Action = "accept"
	Decline Action = "decline"
	Cancel  Action = "cancel"
)

// A Reply answers a question. Content and Meta are JSON objects, or empty.
type Reply struct {
	Action  Action          `json:"action"`
	Content json.RawMessage `json:"content,omitempty"`
	Meta    json.RawMessage `json:"meta,omitempty"`
}

// Client returns the session's client.
func (s *Session) Client() Client { return s.client }
