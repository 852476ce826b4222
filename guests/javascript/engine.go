package main

import (
	_ "embed"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
	"github.com/tidwall/gjson"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest"
)

//go:embed prelude.js
var prelude string

const (
	scriptName = "script.js"
	maxDepth   = 2000
)

// An engine runs one script.
type engine struct {
	vm     *goja.Runtime
	call   *guest.Call
	source string
	// plain is Object.prototype.
	plain *goja.Object
	// These are the prelude's.
	stringify, show, toolError goja.Callable

	calls    map[int]pendingCall
	lastCall int
	timers   timers
	// unhandled has the rejected promises that have no handler yet, and when
	// each was rejected.
	unhandled map[*goja.Promise]int
	rejected  int
	// missing says, by name, why a tool that the script looked for is not there.
	missing map[string]string
}

// errExit stops a script that is content.
var errExit = errors.New("exit")

func newEngine() *engine {
	e := &engine{
		vm: goja.New(), calls: map[int]pendingCall{},
		unhandled: map[*goja.Promise]int{}, missing: map[string]string{},
	}
	gjson.SetEscapeHTML(false)
	e.plain = e.vm.NewObject().Prototype()
	e.vm.SetMaxCallStackSize(maxDepth)
	e.vm.SetParserOptions(parser.WithDisableSourceMaps)
	// A generator that was seeded now would give every script the same numbers.
	random := sync.OnceValue(guest.Rand)
	e.vm.SetRandSource(func() float64 { return random().Float64() })
	e.vm.SetPromiseRejectionTracker(e.trackRejection)
	helpers := must(e.vm.RunScript("prelude.js", prelude)).ToObject(e.vm)
	helper := func(name string) goja.Callable {
		function, _ := goja.AssertFunction(helpers.Get(name))
		return function
	}
	e.stringify, e.show, e.toolError = helper("stringify"), helper("show"), helper("toolError")
	e.defineGlobals()
	return e
}

func (e *engine) trackRejection(promise *goja.Promise, operation goja.PromiseRejectionOperation) {
	if e.rejected++; operation == goja.PromiseRejectionReject {
		e.unhandled[promise] = e.rejected
	} else {
		delete(e.unhandled, promise)
	}
}

func (e *engine) run(call *guest.Call, source string) error {
	e.call, e.source = call, source
	if strings.HasPrefix(strings.TrimSpace(source), "```") {
		return errors.New("the script starts with a Markdown fence: give the JavaScript alone")
	}
	if err := e.evaluate(); err != nil && !errors.Is(err, errExit) {
		return e.explain(err)
	}
	return nil
}

// evaluate runs the script, and then its calls and timers until none is left.
func (e *engine) evaluate() error {
	// The function starts on the script's first line, so that lines keep their numbers.
	tree, err := goja.Parse(scriptName, "(async () => {"+e.source+"\n})()", parser.WithDisableSourceMaps)
	if err != nil {
		return err
	}
	program, err := goja.CompileAST(tree, false)
	if err != nil {
		return err
	}
	value, err := e.vm.RunProgram(program)
	if err != nil {
		return err
	}
	main, ok := value.Export().(*goja.Promise)
	if !ok {
		return errors.New("SyntaxError: the script closes a brace that it did not open")
	}
	for main.State() != goja.PromiseStateRejected && (len(e.calls) > 0 || e.timers.Len() > 0) {
		if err := e.next(); err != nil {
			return err
		}
	}
	if main.State() == goja.PromiseStateRejected {
		return thrown{main.Result()}
	}
	if len(e.unhandled) > 0 {
		return thrown{e.firstUnhandled().Result()}
	}
	if main.State() == goja.PromiseStatePending {
		return errors.New("the script waits for a promise that can never settle: no tool call or timer is left")
	}
	if goja.IsUndefined(main.Result()) {
		return nil
	}
	text, err := e.show(nil, main.Result())
	if err == nil {
		_, err = guest.Script(abi.ScriptRequest{Op: abi.ScriptOutput, Part: guest.Text(text.String())})
	}
	return err
}

func (e *engine) firstUnhandled() *goja.Promise {
	return slices.MinFunc(slices.Collect(maps.Keys(e.unhandled)), func(a, b *goja.Promise) int { return e.unhandled[a] - e.unhandled[b] })
}

// next waits for one call or timer, and runs what waited for that.
func (e *engine) next() error {
	// Asking even when a timer is due keeps timers from starving calls.
	reply, err := guest.Script(abi.ScriptRequest{Op: abi.ScriptNext, WaitMS: e.timers.untilNextMS()})
	if err != nil {
		return err
	}
	if reply.ID != 0 {
		if err := e.settle(reply); err != nil {
			return err
		}
	}
	return e.timers.fireNextDue()
}

// check throws err in the script. Only functions that the script calls may use it.
func (e *engine) check(err error) {
	if err == nil {
		return
	}
	if exception, ok := errors.AsType[*goja.Exception](err); ok {
		panic(exception)
	}
	if _, fromHost := errors.AsType[*abi.Error](err); fromHost {
		panic(e.vm.NewTypeError("%s", err.Error()))
	}
	panic(err) // goja's own way to end a script, which that cannot catch
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
