package codemode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/contain"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/internal/parts"
	"github.com/wasmhost/wasmhost/registry"
)

var errTerminated = errors.New("it was terminated")

// A cell is one run of a script. It is also the emitter of the engine's call,
// which is how the engine's requests reach it.
type cell struct {
	id      string
	session *host.Session
	detach  func() bool
	ctx     context.Context
	stop    context.CancelCauseFunc
	meter   meter
	calls   *calls
	*transcript
}

func newCell(ctx context.Context, id string, at scope, limits wasm.Limits) *cell {
	c := &cell{id: id, calls: newCalls(id, at, limits.Message), transcript: newTranscript(id)}
	c.ctx, c.stop = context.WithCancelCause(ctx)
	c.meter = meter{left: limits.Timeout, spent: func() {
		c.stop(fmt.Errorf("the script was stopped after %v of computing: look for an endless loop or a slow regular expression "+
			"(or raise --timeout, or limits.timeout)", limits.Timeout))
	}}
	return c
}

func (c *cell) run(t *Tools, source string, stores registry.Stores) {
	err := contain.Run(func() error {
		if err := t.module.Compile(c.ctx); err != nil {
			return err
		}
		select {
		case t.cells.running <- struct{}{}:
			defer func() { <-t.cells.running }()
		case <-c.ctx.Done():
			return context.Cause(c.ctx)
		}
		defer c.meter.pause()
		_, err := t.engine.Execute(c.ctx, &registry.Call{
			CallID: c.id, Tool: t.engine.Name(), Emitter: c, Stores: registry.Stores{Session: stores.Session},
			Payload: abi.Payload{Kind: abi.KindCustom, Text: source},
		})
		return err
	})
	if err != nil {
		err = cmp.Or(context.Cause(c.ctx), err)
		if rest, ofSandbox := strings.CutPrefix(err.Error(), "the guest "); ofSandbox {
			err = errors.New("the script " + rest)
		}
	}
	c.stop(errors.New("its script has ended"))
	c.calls.close()
	c.end(err)
}

// BeginScript starts the meter, once the engine's call has its memory.
func (c *cell) BeginScript() { c.meter.start() }

// ServeScript answers the engine. Its context ends with the engine's call.
func (c *cell) ServeScript(ctx context.Context, request *abi.ScriptRequest) (*abi.ScriptReply, error) {
	var err error
	switch request.Op {
	case abi.ScriptList:
		list, err := jsonio.Marshal(append([]listed{}, c.calls.reach().list...))
		return &abi.ScriptReply{Value: string(list)}, err
	case abi.ScriptFind:
		if _, err := c.calls.reach().find(request.Tool); err != nil {
			return &abi.ScriptReply{Error: &abi.Error{Code: abi.CodeNotFound, Message: err.Error()}}, nil
		}
	case abi.ScriptNext:
		c.meter.pause()
		defer c.meter.start()
		return c.calls.next(ctx, time.Duration(request.WaitMS)*time.Millisecond), nil
	case abi.ScriptCall:
		err = c.calls.add(ctx, request)
	case abi.ScriptOutput, abi.ScriptNotify:
		if err := parts.Check(&request.Part); err != nil {
			return nil, err
		}
		err = c.add(request.Part, request.Op == abi.ScriptNotify)
	case abi.ScriptYield:
		c.yield()
	default:
		return nil, &abi.Error{Code: abi.CodeInvalid, Message: fmt.Sprintf("%.40q is not an operation", request.Op)}
	}
	if err != nil {
		// A script that could catch a limit's error would go on hitting it.
		c.stop(err)
	}
	return nil, err
}

// The engine has nothing of its own to tell the user.

func (*cell) Started(abi.Item)      {}
func (*cell) Completed(abi.Item)    {}
func (*cell) Progress(abi.Progress) {}
func (*cell) Log(abi.Log)           {}

// A meter counts the time that a script computes.
type meter struct {
	left  time.Duration
	spent func()
	since time.Time
	timer *time.Timer
}

func (m *meter) start() {
	if m.since = time.Now(); m.timer == nil {
		m.timer = time.AfterFunc(m.left, m.spent)
	} else {
		m.timer.Reset(m.left)
	}
}

func (m *meter) pause() {
	if m.timer == nil {
		return
	}
	// A timer that is due may not have fired yet.
	if m.left -= time.Since(m.since); m.timer.Stop() && m.left < 0 {
		m.spent()
	}
}
