package wasm

import (
	"context"
	"encoding/json"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/units"
)

const (
	maxLegacyEvents = 16
	// itemMessages bounds all the items of a call, in messages of the largest size.
	itemMessages = 4
	// maxProgress reports are passed on for a call. Later ones are dropped.
	maxProgress        = 10_000
	maxProgressMessage = 1024
)

// emitted counts what a call has sent to its emitter.
type emitted struct {
	started, completed, progress int
	bytes                        int64
}

func (v *invocation) emitStarted(_ context.Context, item *abi.Item) (abi.Message, error) {
	err := v.admit(item, &v.emitted.started)
	if v.trace("emit_started", item.ID, "", err); err == nil && v.call.Emitter != nil {
		v.call.Emitter.Started(*item)
	}
	return nil, err
}

func (v *invocation) emitCompleted(_ context.Context, item *abi.Item) (abi.Message, error) {
	err := v.admit(item, &v.emitted.completed)
	if v.trace("emit_completed", item.ID, "", err); err == nil && v.call.Emitter != nil {
		v.call.Emitter.Completed(*item)
	}
	return nil, err
}

// admit checks an item's form, and counts it against the limits.
func (v *invocation) admit(item *abi.Item, count *int) error {
	limits := v.extension.limits
	if *count >= limits.Items {
		return failure(abi.CodeLimit, "a call may emit %d items (limits.items)", limits.Items)
	}
	if len(item.Legacy) > maxLegacyEvents {
		return failure(abi.CodeInvalid, "an item may have %d legacy events", maxLegacyEvents)
	}
	size := 0
	parts := append([]abi.LegacyEvent{{Type: item.ID}, {Type: item.Kind, Payload: item.Payload}}, item.Legacy...)
	for _, part := range parts {
		if part.Type == "" || checkLabel("", part.Type) != nil {
			return failure(abi.CodeInvalid, "an item's id and kind, and a legacy event's type, are 1 to %d bytes of printable text", maxLabel)
		}
		if part.Payload != "" && (!utf8.ValidString(part.Payload) || !json.Valid([]byte(part.Payload))) {
			return failure(abi.CodeInvalid, "the payload of %s is not JSON", part.Type)
		}
		size += len(part.Payload)
	}
	if total := itemMessages * limits.Message; v.emitted.bytes+int64(size) > total {
		return failure(abi.CodeLimit, "the items of a call may have %s in all (%d times limits.message)", units.Bytes(total), itemMessages)
	}
	*count++
	v.emitted.bytes += int64(size)
	return nil
}

func (v *invocation) progress(_ context.Context, progress *abi.Progress) (abi.Message, error) {
	if sum := progress.Done + progress.Total; math.IsNaN(sum) || math.IsInf(sum, 0) || min(progress.Done, progress.Total) < 0 {
		return nil, failure(abi.CodeInvalid, "done and total must be finite and not negative")
	}
	if v.emitted.progress++; v.emitted.progress <= maxProgress && v.call.Emitter != nil {
		// A copy, since the start of a string keeps all of it in memory.
		progress.Message = strings.Clone(strings.ToValidUTF8(progress.Message[:min(len(progress.Message), maxProgressMessage)], ""))
		v.call.Emitter.Progress(*progress)
	}
	return nil, nil
}
