package main

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/dop251/goja"

	"github.com/wasmhost/wasmhost/abi"
)

// A toolbox is the object `tools`. It asks the host for each name as it is used.
type toolbox struct {
	engine *engine
	found  map[string]goja.Value
	all    *goja.Object
}

func (t *toolbox) Get(name string) goja.Value {
	e := t.engine
	if t.found[name] == nil {
		if why := e.ask(abi.ScriptRequest{Op: abi.ScriptFind, Tool: name}).Error; why != nil {
			e.missing[name] = why.Message
			return nil
		}
		t.found[name] = e.vm.ToValue(func(call goja.FunctionCall) goja.Value { return e.startCall(name, call.Argument(0)) })
	}
	return t.found[name]
}

func (t *toolbox) Has(name string) bool        { return t.Get(name) != nil }
func (t *toolbox) Set(string, goja.Value) bool { return false }
func (t *toolbox) Delete(string) bool          { return false }

func (t *toolbox) Keys() []string {
	list := t.fetch()
	names := make([]string, list.Get("length").ToInteger())
	for i := range names {
		names[i] = list.Get(strconv.Itoa(i)).(*goja.Object).Get("name").String()
	}
	return names
}

// list is the script's own copy, which it may change.
func (t *toolbox) list() *goja.Object {
	if t.all == nil {
		t.all = t.fetch()
	}
	return t.all
}

func (t *toolbox) fetch() *goja.Object {
	return t.engine.valueOf(t.engine.ask(abi.ScriptRequest{Op: abi.ScriptList}).Value).(*goja.Object)
}

// A pendingCall is a tool call whose promise has not settled.
type pendingCall struct {
	tool            string
	resolve, reject func(any) error
	// from is where the script made it.
	from []goja.StackFrame
}

func (e *engine) startCall(tool string, input goja.Value) goja.Value {
	var payload abi.Payload
	if goja.IsString(input) {
		payload = abi.Payload{Kind: abi.KindCustom, Text: input.String()}
	} else {
		payload = abi.Payload{Kind: abi.KindFunction, Text: cmp.Or(e.jsonOf(input), "{}")}
	}
	e.lastCall++
	e.ask(abi.ScriptRequest{Op: abi.ScriptCall, ID: e.lastCall, Tool: tool, Payload: payload})
	promise, resolve, reject := e.vm.NewPromise()
	e.calls[e.lastCall] = pendingCall{tool, resolve, reject, e.vm.CaptureCallStack(4, nil)}
	return e.vm.ToValue(promise)
}

func (e *engine) settle(reply abi.ScriptReply) error {
	call := e.calls[reply.ID]
	if delete(e.calls, reply.ID); reply.Error == nil {
		return call.resolve(e.valueOf(reply.Value))
	}
	failure, err := e.toolError(nil, e.vm.ToValue(reply.Error.Message), e.vm.ToValue(call.tool), e.vm.ToValue(stackText(call.from)))
	if err != nil {
		return err
	}
	return call.reject(failure)
}

// stackText writes frames as an error's stack has them.
func stackText(frames []goja.StackFrame) string {
	var text bytes.Buffer
	for _, frame := range frames {
		if frame.SrcName() == scriptName {
			text.WriteString("\tat ")
			frame.Write(&text)
			text.WriteByte('\n')
		}
	}
	return text.String()
}
