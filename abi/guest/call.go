package guest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest/internal/hostcall"
)

// A Call is the snapshot of one call, and the way to the host while it lasts.
// Errors from the host unwrap to an [*abi.Error], and match [io/fs.ErrPermission],
// [io/fs.ErrNotExist] and [io/fs.ErrExist] where those apply.
type Call struct {
	abi.ToolCall
}

// Budget returns how many bytes the response may have, given the tool's own
// maximum. The host cuts the middle out of a longer one, so page within it.
func (c *Call) Budget(maximum int) int { return c.Truncation.Budget(c.Source, maximum) }

// Log sends a message to the user's log, which the model does not see.
func (c *Call) Log(level abi.Level, message string) {
	// Logging fails only at the limit, which the host notes in the log itself.
	_ = hostcall.Tell(hostcall.Log, &abi.Log{Level: level, Message: message})
}

// Progress reports how far the call has come. Total is zero if it is not known.
func (c *Call) Progress(done, total float64, message string) {
	_ = hostcall.Tell(hostcall.Progress, &abi.Progress{Done: done, Total: total, Message: message})
}

// An Item tells the user's front end of a piece of work. Payload is encoded as JSON.
type Item struct {
	ID      string
	Kind    string
	Payload any
	Legacy  []LegacyEvent
}

// A LegacyEvent goes with an item, for front ends that predate items.
type LegacyEvent struct {
	Type    string
	Payload any
}

// Started emits an item as started. If the call ends before the item is
// completed, the host closes it as failed.
func (c *Call) Started(item Item) error { return emit(hostcall.EmitStarted, item) }

// Completed emits an item as completed.
func (c *Call) Completed(item Item) error { return emit(hostcall.EmitCompleted, item) }

func emit(function hostcall.Function, item Item) (err error) {
	wire := abi.Item{ID: item.ID, Kind: item.Kind, Legacy: make([]abi.LegacyEvent, len(item.Legacy))}
	if wire.Payload, err = encodeJSON(item.Payload); err != nil {
		return fmt.Errorf("item %s: %w", item.ID, err)
	}
	for i, event := range item.Legacy {
		wire.Legacy[i].Type = event.Type
		if wire.Legacy[i].Payload, err = encodeJSON(event.Payload); err != nil {
			return fmt.Errorf("event %s: %w", event.Type, err)
		}
	}
	return hostcall.Tell(function, &wire)
}

// HistoryLen returns the number of items in the conversation. It needs the
// history grant.
func (c *Call) HistoryLen() (int, error) {
	page, err := hostcall.Ask[abi.HistoryPage](hostcall.History, &abi.HistoryRequest{})
	return page.Total, err
}

// History returns up to count items of the conversation from index start,
// oldest first, as Responses API items. Only those are copied into the guest.
// It needs the history grant.
func (c *Call) History(start, count int) ([]json.RawMessage, error) {
	var items []json.RawMessage
	for len(items) < count {
		request := abi.HistoryRequest{Start: start + len(items), Count: count - len(items)}
		page, err := hostcall.Ask[abi.HistoryPage](hostcall.History, &request)
		if err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			items = append(items, json.RawMessage(item))
		}
		if start+len(items) >= page.Total {
			break
		}
	}
	return items, nil
}

// HTTP sends a request through the host, which checks it against the grants.
// For net/http and the libraries built on it, see package guesthttp.
func (c *Call) HTTP(request abi.HTTPRequest) (abi.HTTPResponse, error) {
	return hostcall.Ask[abi.HTTPResponse](hostcall.HTTP, &request)
}

// Script is for an engine of Code Mode. Any other guest is denied.
func Script(request abi.ScriptRequest) (abi.ScriptReply, error) {
	return hostcall.Ask[abi.ScriptReply](hostcall.Script, &request)
}

// Rand returns a generator with a new seed. Use it in a call instead of the
// functions of math/rand, whose sequence is the same in every call.
func Rand() *rand.Rand {
	return rand.New(rand.NewChaCha8(hostcall.Seed()))
}
