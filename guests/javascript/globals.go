package main

import (
	"encoding/base64"
	"strings"

	"github.com/dop251/goja"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest"
)

func (e *engine) defineGlobals() {
	define := func(on *goja.Object, name string, action func(goja.FunctionCall)) {
		e.check(on.Set(name, func(call goja.FunctionCall) goja.Value { action(call); return goja.Undefined() }))
	}
	global, console := e.vm.GlobalObject(), e.vm.NewObject()
	text := func(call goja.FunctionCall) { e.tell(abi.ScriptOutput, e.textOf(call.Arguments)) }
	for _, name := range []string{"log", "info", "warn", "error", "debug"} {
		define(console, name, text)
	}
	define(global, "text", text)
	define(global, "image", func(call goja.FunctionCall) { e.tell(abi.ScriptOutput, e.imageOf(call.Argument(0))) })
	define(global, "notify", func(call goja.FunctionCall) { e.tell(abi.ScriptNotify, e.textOf(call.Arguments)) })
	define(global, "yield_control", func(goja.FunctionCall) { e.tell(abi.ScriptYield, abi.Part{}) })
	define(global, "exit", e.exit)
	define(global, "store", e.store)
	define(global, "clearTimeout", func(call goja.FunctionCall) { e.timers.clear(call.Argument(0).ToInteger()) })
	e.check(global.Set("setTimeout", e.setTimeout))
	e.check(global.Set("load", e.load))
	e.check(global.Set("console", console))

	tools := &toolbox{engine: e, found: map[string]goja.Value{}}
	e.check(global.Set("tools", e.vm.NewDynamicObject(tools)))
	// The list is long, so only a script that reads it pays for it.
	list := e.vm.ToValue(func(goja.FunctionCall) goja.Value { return tools.list() })
	e.check(global.DefineAccessorProperty("ALL_TOOLS", list, nil, goja.FLAG_TRUE, goja.FLAG_TRUE))
}

func (e *engine) exit(goja.FunctionCall) {
	e.vm.Interrupt(errExit)
	// goja sees an interrupt only in JavaScript, and none follows if exit is itself a callback.
	_, err := e.show(nil, goja.Undefined())
	e.check(err)
}

func (e *engine) ask(request abi.ScriptRequest) abi.ScriptReply {
	reply, err := guest.Script(request)
	e.check(err)
	return reply
}

func (e *engine) tell(op abi.ScriptOp, part abi.Part) { e.ask(abi.ScriptRequest{Op: op, Part: part}) }

func (e *engine) textOf(values []goja.Value) abi.Part {
	words := make([]string, len(values))
	for i, value := range values {
		if !goja.IsString(value) {
			var err error
			value, err = e.show(nil, value)
			e.check(err)
		}
		words[i] = value.String()
	}
	return guest.Text(strings.Join(words, " "))
}

// imageOf takes a data URL, {image_url} with one, or MCP's {mimeType, data}.
func (e *engine) imageOf(value goja.Value) abi.Part {
	url := value.String()
	if object, ok := value.(*goja.Object); ok {
		if inner := object.Get("image_url"); inner != nil {
			url = inner.String()
		} else if mediaType, data := object.Get("mimeType"), object.Get("data"); mediaType != nil && data != nil {
			url = "data:" + mediaType.String() + ";base64," + data.String()
		}
	}
	head, encoded, _ := strings.Cut(url, ";base64,")
	mediaType, isData := strings.CutPrefix(head, "data:")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if !isData || err != nil {
		panic(e.vm.NewTypeError("image takes a data URL, such as data:image/png;base64,..., or {mimeType, data} with base64 data"))
	}
	return guest.Image(mediaType, data)
}

func (e *engine) store(call goja.FunctionCall) {
	store, key := e.call.Store(abi.ScopeSession), call.Argument(0).String()
	if text := e.jsonOf(call.Argument(1)); text != "" {
		e.check(store.Set(key, []byte(text)))
	} else if goja.IsUndefined(call.Argument(1)) {
		e.check(store.Delete(key))
	} else {
		panic(e.vm.NewTypeError("store keeps only what JSON can hold"))
	}
}

func (e *engine) load(call goja.FunctionCall) goja.Value {
	text, found, err := e.call.Store(abi.ScopeSession).Get(call.Argument(0).String())
	if e.check(err); !found {
		return goja.Undefined()
	}
	return e.valueOf(string(text))
}

func (e *engine) setTimeout(call goja.FunctionCall) goja.Value {
	function, ok := goja.AssertFunction(call.Argument(0))
	if !ok {
		panic(e.vm.NewTypeError("setTimeout takes a function, and then milliseconds"))
	}
	// The call's own slice is part of goja's stack.
	arguments := append([]goja.Value(nil), call.Arguments[min(2, len(call.Arguments)):]...)
	return e.vm.ToValue(e.timers.set(call.Argument(1).ToInteger(), func() error {
		_, err := function(goja.Undefined(), arguments...)
		return err
	}))
}
