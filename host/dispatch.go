package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/registry"
)

// A Result is the end of a call, for each of its readers.
type Result struct {
	CallID string
	registry.Outcome
	// Output is never cut. If the call did not complete, it is the message
	// that says why, and Failed.
	Output registry.Output
	// Content is what the model reads: the output's parts, cut to the turn's
	// truncation policy.
	Content []abi.Part
}

// Text returns the text of Content.
func (r Result) Text() string { return registry.Output{Content: r.Content}.Text() }

// An Output answers one call of the model. Its JSON is Item, and no more.
type Output struct {
	Result
	// Item is the Responses API item to send the model.
	Item json.RawMessage
}

// MarshalJSON returns Item.
func (o Output) MarshalJSON() ([]byte, error) { return o.Item.MarshalJSON() }

// Dispatch takes the items that the model wrote. It adds them to the history,
// runs the calls among them, and adds and returns one output for each, in the
// order of the calls.
//
// Use the outputs even if there is an error. A wrong, failed or cancelled call
// is no error: its output tells the model. The error wraps [ErrMalformedItem]
// for each item that was skipped. If [registry.IsFatal] holds for it, the turn
// has ended.
func (s *Step) Dispatch(ctx context.Context, items ...json.RawMessage) ([]Output, error) {
	var errs []error
	calls := make([]*call, 0, len(items))
	for i, item := range items {
		decoded, err := decodeItem(item)
		if err != nil {
			errs = append(errs, malformed(i, err))
			continue
		}
		if s.turn.session.record(item, decoded) {
			decoded.defect = fmt.Errorf("the call id %s was used before, so this call did not run; each call needs its own", excerpt.Quote(decoded.id))
		}
		if decoded != nil {
			calls = append(calls, s.newCall(Request{CallID: decoded.id, Tool: decoded.name, Payload: decoded.payload}, decoded.defect))
		}
	}
	s.runAll(ctx, calls)

	outputs := make([]Output, len(calls))
	for i, call := range calls {
		outputs[i] = Output{Result: call.result, Item: encodeOutput(call.kind, &call.result)}
		s.turn.session.record(outputs[i].Item, nil)
		errs = append(errs, call.fatal)
	}
	err := errors.Join(errs...)
	// A nested call can end the turn too.
	if cause := context.Cause(s.turn.ctx); registry.IsFatal(cause) && !registry.IsFatal(err) {
		err = errors.Join(err, cause)
	}
	return outputs, err
}

// A Request is a call that is not an item of the conversation.
type Request struct {
	// CallID is random if empty.
	CallID string
	// Tool may be a flat name. For one that a person typed, see
	// [registry.Plan.Resolve].
	Tool registry.Name
	// Payload is of the tool's own kind if its Kind is empty.
	Payload abi.Payload
	// Caller decides which tools can be reached; by default, the model's.
	Caller registry.Caller
	// CellID and NestedCallID say where in Code Mode a call of
	// [registry.CallerCodeMode] comes from.
	CellID, NestedCallID string
	// Events gets the events of this call, as the other sinks do.
	Events func(registry.Event)
}

// Call runs one call through the whole pipeline, and leaves the history as it
// is. The error is nil unless the call was fatal to the turn.
func (s *Step) Call(ctx context.Context, request Request) (Result, error) {
	if request.CallID == "" {
		request.CallID = newID("call")
	}
	c := s.newCall(request, nil)
	s.runAll(ctx, []*call{c})
	return c.result, c.fatal
}

// maxParallel bounds the goroutines of one dispatch.
const maxParallel = 64

// runAll keeps the order of the calls around each one that runs alone.
func (s *Step) runAll(ctx context.Context, calls []*call) {
	Yield(ctx) // these calls may be nested in another
	ctx, release := s.turn.bind(ctx)
	defer release()
	for len(calls) > 0 {
		size := 0
		for size < len(calls) && calls[size].parallel() {
			size++
		}
		size = cmp.Or(size, 1)
		runTogether(ctx, calls[:size])
		calls = calls[size:]
	}
}

func runTogether(ctx context.Context, calls []*call) {
	if len(calls) == 1 {
		calls[0].run(ctx)
		return
	}
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(len(calls), maxParallel) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(calls)); i = next.Add(1) - 1 {
				calls[i].run(ctx)
			}
		})
	}
	workers.Wait()
}
