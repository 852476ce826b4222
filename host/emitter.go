package host

import (
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/registry"
)

// An emitter serves one call. Once closed it refers to nothing, so an executor
// that keeps it keeps nothing else alive.
type emitter struct {
	// mu is held while sending, so that a call's events keep their order and
	// none follows its output.
	mu       sync.Mutex
	turn     context.Context // nil once closed
	reporter reporter
	open     map[string]openItem
	started  int
}

type openItem struct {
	item  abi.Item
	order int
}

func newEmitter(turn context.Context, reporter reporter) *emitter {
	return &emitter{turn: turn, reporter: reporter}
}

// whileOpen runs emit unless the call or the turn has ended.
func (e *emitter) whileOpen(emit func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.turn != nil && e.turn.Err() == nil {
		emit()
	}
}

func (e *emitter) Started(item abi.Item) {
	e.whileOpen(func() {
		if e.open == nil {
			e.open = map[string]openItem{}
		}
		e.started++
		e.open[item.ID] = openItem{abi.Item{ID: item.ID, Kind: item.Kind, Payload: item.Payload}, e.started}
		e.sendItem(registry.EventItemStarted, item, false)
	})
}

func (e *emitter) Completed(item abi.Item) {
	e.whileOpen(func() {
		delete(e.open, item.ID)
		e.sendItem(registry.EventItemCompleted, item, false)
	})
}

func (e *emitter) Progress(progress abi.Progress) {
	progress.Done, progress.Total = finite(progress.Done), finite(progress.Total)
	e.send(registry.Event{Type: registry.EventProgress, Progress: &progress})
}

func (e *emitter) Log(log abi.Log) { e.send(registry.Event{Type: registry.EventLog, Log: &log}) }

func (e *emitter) send(event registry.Event) { e.whileOpen(func() { e.reporter.send(event) }) }

func (e *emitter) sendItem(eventType registry.EventType, item abi.Item, failed bool) {
	e.reporter.send(registry.Event{Type: eventType, Item: &registry.Item{
		Type:      registry.ItemExtension,
		ID:        item.ID,
		Kind:      item.Kind,
		Payload:   asJSON(item.Payload),
		Extension: e.reporter.stamp.Extension,
		CallID:    e.reporter.stamp.CallID,
		Failed:    failed,
	}})
	for _, legacy := range item.Legacy {
		e.reporter.send(registry.Event{Type: registry.EventLegacy, Legacy: &registry.LegacyEvent{Type: legacy.Type, Payload: asJSON(legacy.Payload)}})
	}
}

// close fails the items that are still open, even in a cancelled turn: a front
// end would show them as running for ever.
func (e *emitter) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.open) > 0 {
		for _, open := range slices.SortedFunc(maps.Values(e.open), func(a, b openItem) int { return a.order - b.order }) {
			e.sendItem(registry.EventItemCompleted, open.item, true)
		}
	}
	e.turn, e.reporter, e.open = nil, reporter{}, nil
}

// asJSON passes a payload that is not JSON as a string, so that every event
// can be written as JSON.
func asJSON(payload string) json.RawMessage {
	if payload == "" {
		return nil
	}
	if raw := []byte(payload); jsonio.Valid(raw) {
		return raw
	}
	return jsonio.AppendString(nil, payload)
}

// finite returns zero for the numbers that JSON lacks.
func finite(number float64) float64 {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return 0
	}
	return number
}
