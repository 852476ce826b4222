package codemode

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/units"
	"github.com/wasmhost/wasmhost/registry"
)

const (
	// maxUnderWay counts a call until the script has its result, which bounds
	// the results that lie in the host.
	maxUnderWay = 16
	maxQueued   = 10_000
	// replyKeys is more than the rest of a reply adds to its value.
	replyKeys = 1024
	// maxRejection is in characters.
	maxRejection = 100_000
)

// A scope is where a cell's calls go: the step of its last exec or wait.
type scope struct {
	step  *host.Step
	reach *reach
}

type nestedCall struct {
	// ctx is the engine's, so that the call never waits for memory behind it.
	ctx     context.Context
	id      int
	tool    string
	payload abi.Payload
}

// calls runs a cell's calls in the order in which it made them: those that allow
// it side by side, and any other alone.
type calls struct {
	cellID     string
	maxMessage int
	results    chan *abi.ScriptReply
	workers    sync.WaitGroup

	mu          sync.Mutex
	at          scope
	queue       []nestedCall
	queuedBytes int
	underWay    int
	running     int
	alone       bool
}

func newCalls(cellID string, at scope, maxMessage int64) *calls {
	return &calls{cellID: cellID, at: at, maxMessage: int(maxMessage), results: make(chan *abi.ScriptReply, maxUnderWay)}
}

func (c *calls) reach() *reach {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.at.reach
}

// change applies a change, and starts the calls that it lets run.
func (c *calls) change(apply func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	apply()
	for call := c.admit(); call != nil; call = c.admit() {
		c.workers.Go(call)
	}
}

// admit returns the first call of the queue as a function to run, if it is that call's turn.
func (c *calls) admit() func() {
	// Between two turns, calls wait for the next step that asks after the cell.
	if len(c.queue) == 0 || c.underWay == maxUnderWay || c.alone || c.at.step.Turn().Context().Err() != nil {
		return nil
	}
	call, step := c.queue[0], c.at.step
	tool, unknown := c.at.reach.find(call.tool)
	alone := unknown == nil && !tool.Traits.Parallel
	if alone && c.running > 0 || call.ctx.Err() != nil {
		return nil
	}
	c.queue[0], c.queue, c.queuedBytes = nestedCall{}, c.queue[1:], c.queuedBytes-len(call.payload.Text)
	c.underWay, c.running, c.alone = c.underWay+1, c.running+1, alone
	return func() {
		var reply *abi.ScriptReply
		if unknown != nil {
			reply = rejection(call, unknown.Error())
		} else {
			reply = c.perform(step, tool, call)
		}
		c.change(func() { c.running, c.alone = c.running-1, false; c.results <- reply })
	}
}

func (c *calls) moveTo(at scope) { c.change(func() { c.at = at }) }

// add queues a call. It starts when the script next waits, at the latest.
func (c *calls) add(ctx context.Context, request *abi.ScriptRequest) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queuedBytes += len(request.Payload.Text); len(c.queue) == maxQueued || c.queuedBytes > c.maxMessage {
		return fmt.Errorf("the script was stopped at the limit of calls that wait at once, %d or %s of arguments: await them in batches",
			maxQueued, units.Bytes(int64(c.maxMessage)))
	}
	c.queue = append(c.queue, nestedCall{ctx, request.ID, request.Tool, request.Payload})
	return nil
}

func (c *calls) perform(step *host.Step, tool *registry.Tool, call nestedCall) *abi.ScriptReply {
	// From a model, a payload of the wrong kind would end the turn.
	if call.payload.Kind != abi.KindCustom {
		call.payload.Kind = abi.KindFunction
	} else if tool.Spec.Type != registry.SpecCustom {
		return rejection(call, call.tool+" takes an object of arguments, not a string")
	}
	// A fatal error is in the result too, and has ended the turn.
	result, _ := step.Call(call.ctx, host.Request{
		Tool: tool.Name, Payload: call.payload,
		Caller: registry.CallerCodeMode, CellID: c.cellID, NestedCallID: strconv.Itoa(call.id),
	})
	if !result.Success {
		return rejection(call, fmt.Sprintf("%.*s", min(maxRejection, (c.maxMessage-replyKeys)/utf8.UTFMax), result.Output.Text()))
	}
	value := result.Output.JSON()
	if len(value) > c.maxMessage-replyKeys {
		return rejection(call, fmt.Sprintf("the result of %s has %d bytes, and a script takes at most %s (limits.message)",
			call.tool, len(value), units.Bytes(int64(c.maxMessage))))
	}
	return &abi.ScriptReply{ID: call.id, Value: string(value)}
}

func rejection(call nestedCall, message string) *abi.ScriptReply {
	return &abi.ScriptReply{ID: call.id, Error: &abi.Error{Code: abi.CodeFailed, Message: message}}
}

// next returns the end of a call, or nil after wait. A negative wait has no end.
func (c *calls) next(ctx context.Context, wait time.Duration) *abi.ScriptReply {
	var (
		timeout <-chan time.Time
		only    func()
	)
	c.change(func() {
		// A script that waits for one call alone makes it itself, which spares two switches of thread.
		if wait < 0 && len(c.queue) == 1 && c.underWay == 0 {
			only = c.admit()
		}
	})
	if only != nil {
		only()
	} else if wait >= 0 {
		timeout = time.After(wait)
	}
	select {
	case reply := <-c.results:
		c.change(func() { c.underWay-- })
		return reply
	case <-timeout:
	case <-ctx.Done():
	}
	return nil
}

// close drops the calls that have not started, and waits for the others, whose
// context has ended.
func (c *calls) close() {
	c.change(func() { c.queue = nil })
	c.workers.Wait()
}
