package host

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/contain"
	"github.com/wasmhost/wasmhost/registry"
)

type sinks []func(registry.Event)

func (s sinks) with(sink func(registry.Event)) sinks {
	if sink == nil {
		return s
	}
	return append(slices.Clip(s), sink)
}

// A reporter stamps events and sends them.
type reporter struct {
	sinks sinks
	stamp registry.Event
}

func (t *Turn) reporter() reporter {
	return reporter{t.session.sinks, registry.Event{SessionID: t.session.id, TurnID: t.id}}
}

func (r reporter) send(event registry.Event) {
	event.SessionID, event.TurnID, event.CallID = r.stamp.SessionID, r.stamp.TurnID, r.stamp.CallID
	event.Tool, event.Source, event.Extension = r.stamp.Tool, r.stamp.Source, r.stamp.Extension
	for _, sink := range r.sinks {
		// A sink that panics loses that event: there is nowhere else to report it.
		_ = contain.Run(func() error { sink(event); return nil })
	}
}

// warn reports a fault that the session survives. The stack of a panic follows
// as a debug log.
func (r reporter) warn(err error) {
	r.send(registry.Event{Type: registry.EventWarning, Message: err.Error()})
	if panicked, ok := errors.AsType[*contain.PanicError](err); ok {
		r.send(registry.Event{Type: registry.EventLog, Log: &abi.Log{Level: abi.LevelDebug, Message: panicked.Stack}})
	}
}

// Warn sends a warning of the host's about the call that ctx was given to. It
// does nothing where [StepOf] returns nil.
func Warn(ctx context.Context, err error) {
	if c := coreCall(ctx); c != nil {
		c.reporter.warn(err)
	}
}

// ItemStarted sends an item of the embedder's own, such as a message of the
// model, through the turn-item contributors to the event sinks.
func (t *Turn) ItemStarted(ctx context.Context, item registry.Item) {
	t.sendItem(ctx, registry.EventItemStarted, item)
}

// ItemCompleted is like [Turn.ItemStarted], for the item's end.
func (t *Turn) ItemCompleted(ctx context.Context, item registry.Item) {
	t.sendItem(ctx, registry.EventItemCompleted, item)
}

func (t *Turn) sendItem(ctx context.Context, eventType registry.EventType, item registry.Item) {
	if t.ctx.Err() != nil {
		return
	}
	if item.Type != registry.ItemExtension {
		for _, contributor := range t.session.items {
			if err := contain.Run(func() error { return contributor.ContributeItem(ctx, t.stores, &item) }); err != nil {
				t.reporter().warn(fmt.Errorf("the item contributor %T: %w", contributor, err))
			}
		}
	}
	t.reporter().send(registry.Event{Type: eventType, Item: &item})
}
