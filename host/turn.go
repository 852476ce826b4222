package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/registry"
)

// A TurnConfig describes a turn.
type TurnConfig struct {
	// ID is random if empty.
	ID              string
	Model           string
	ReasoningEffort string
	// Truncation says how much of an output the model reads. By default, all.
	Truncation abi.Truncation
	// Facts, if set, replace the session's for this turn.
	Facts *registry.Facts
	// Metadata has further members for the turn metadata that tools get.
	Metadata map[string]any
}

// A Turn answers one message of the user. A session may have several at once.
type Turn struct {
	session     *Session
	id          string
	model       string
	metadata    string
	truncation  abi.Truncation
	facts       registry.Facts
	stores      registry.Stores
	permissions permissions
	ctx         context.Context
	cancel      context.CancelCauseFunc
}

// StartTurn starts a turn, which lasts until [Turn.End].
func (s *Session) StartTurn(config TurnConfig) *Turn {
	t := &Turn{
		session:    s,
		id:         cmp.Or(config.ID, newID("turn")),
		model:      config.Model,
		truncation: config.Truncation,
		facts:      *cmp.Or(config.Facts, &s.facts),
		stores:     s.stores,
	}
	t.stores.Turn = registry.NewMemoryStore()
	t.metadata = turnMetadata(t.id, config)
	t.ctx, t.cancel = context.WithCancelCause(s.ctx)
	return t
}

// ID returns the turn's id.
func (t *Turn) ID() string { return t.id }

// Session returns the session that the turn is in.
func (t *Turn) Session() *Session { return t.session }

// Context returns a context that ends with the turn.
func (t *Turn) Context() context.Context { return t.ctx }

// End ends the turn. Calls under way are cancelled, and get aborted outputs.
func (t *Turn) End() { t.cancel(ErrEnded) }

// bind returns a context that ends with ctx or with the turn.
func (t *Turn) bind(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	turn := t.ctx
	stop := context.AfterFunc(turn, func() { cancel(context.Cause(turn)) })
	return ctx, func() { stop(); cancel(nil) }
}

// stopped returns why work in ctx must stop, or nil. The turn is asked too,
// since its end takes a moment to reach a bound context.
func (t *Turn) stopped(ctx context.Context) error {
	for _, ctx := range [...]context.Context{t.ctx, ctx} {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

// turnMetadata is pure ASCII, so that it can go into an HTTP header.
func turnMetadata(id string, config TurnConfig) string {
	members := map[string]any{}
	maps.Copy(members, config.Metadata)
	members["turn_id"], members["model"] = id, config.Model
	if config.ReasoningEffort != "" {
		members["reasoning_effort"] = config.ReasoningEffort
	}
	text, err := json.Marshal(members)
	if err != nil {
		return ""
	}
	ascii := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if r < utf8.RuneSelf-1 { // DEL is no more welcome in a header
			ascii = append(ascii, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			ascii = fmt.Appendf(ascii, `\u%04x`, unit)
		}
	}
	return string(ascii)
}
