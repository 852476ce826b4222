package codemode_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/codemode"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

const noWait = "// @exec: {\"yield_time_ms\": 0}\n"

func TestACellThatYieldsGoesOnUnderWait(t *testing.T) {
	gate := newGate("gate", registry.Traits{})
	m := start(t, with(gate))
	cell := m.exec(`notify("one"); yield_control(); text("two"); text(await tools.gate())`)
	expect(t, cell, "running", "one")
	says(t, cell.result.Text(), "Script running with cell ID "+cell.CellID)
	if !slices.ContainsFunc(m.events, func(e registry.Event) bool { return e.Progress != nil && e.Progress.Message == "one" }) {
		t.Error("the user was not notified")
	}
	// The gate holds the session's lock, which wait does not need.
	<-gate.entered
	expect(t, m.wait(cell, `,"yield_time_ms":1`), "running", "two")
	says(t, m.another().wait(cell, "").Error, "there is no cell")
	close(gate.open)
	expect(t, m.wait(cell, ""), "completed", "through")
	says(t, m.wait(cell, "").Error, "there is no cell")
}

func TestEndingACellCancelsItsCalls(t *testing.T) {
	for how, end := range map[string]func(*testing.T, *model, report){
		"terminate": func(t *testing.T, m *model, cell report) {
			expect(t, m.wait(cell, `,"terminate":true`), "terminated", "before")
			m.prints(`text(1)`, "1")
		},
		"close the session": func(_ *testing.T, m *model, _ report) { m.session.Close() },
		"cancel a wait": func(t *testing.T, m *model, cell report) {
			ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
			defer cancel()
			says(t, m.call(ctx, "wait", `{"cell_id":"`+cell.CellID+`"}`).Error, "aborted")
		},
	} {
		t.Run(how, func(t *testing.T) {
			gate := newGate("gate", registry.Traits{})
			m := start(t, with(gate))
			cell := m.exec(`yield_control(); text("before"); await tools.gate(); text("after")`)
			<-gate.entered
			end(t, m, cell)
			<-gate.cancelled
		})
	}
}

func TestACellOutlivesItsTurnAndCallsInTheNext(t *testing.T) {
	turnOf := tool("turn", func(_ context.Context, call *registry.Call, _ arguments) (string, error) { return call.TurnID, nil })
	m := start(t, with(turnOf))
	cell := m.exec(`yield_control(); while (!load("go")) await new Promise(r => setTimeout(r, 1)); const id = tools.turn(); store("asked", true); text(await id)`)
	m.turn.End()
	m.turn = m.session.StartTurn(host.TurnConfig{ID: "second"})
	m.prints(`store("go", true); while (!load("asked")) await new Promise(r => setTimeout(r, 1))`, "")
	expect(t, m.wait(cell, ""), "completed", "second")
}

func TestASessionHasAFewCellsAtATime(t *testing.T) {
	m := start(t, with())
	var cell report
	for range 8 {
		cell = m.exec(noWait + `await new Promise(r => setTimeout(r, 1e9))`)
	}
	says(t, m.exec(`1`).Error, "8 open cells", cell.CellID)
	m.another().prints(`text(1)`, "1")
	expect(t, m.wait(cell, `,"terminate":true`), "terminated", "")
	m.prints(`text(1)`, "1")
}

func TestABadScriptEndsOnlyItsCell(t *testing.T) {
	gate := newGate("gate", registry.Traits{Parallel: true})
	s := with(gate, tool("entered", func(context.Context, *registry.Call, arguments) (string, error) {
		<-gate.entered
		return "", nil
	}).With(registry.Traits{Parallel: true}), answers("files.read", ""))
	roomy := start(t, s)
	s.Limits = wasm.Limits{Memory: 48 << 20}
	small := start(t, s)
	s.Limits = wasm.Limits{Timeout: time.Second}
	hasty := start(t, s)
	for _, c := range []struct {
		m            *model
		script, want string
	}{
		{roomy, "function f() {\n  null.x\n}\nf()", "TypeError: Cannot read property 'x'.*at line 3: null.x.*at line 5: f()"},
		{roomy, `throw {code: 7}`, `the script threw {"code":7}`},
		{roomy, `setTimeout(() => missing)`, "ReferenceError: missing is not defined.*at line 2"},
		{roomy, `const f = () => f(); f()`, "endless recursion.*at line 2"},
		{roomy, `await tools.exec("1")`, "exec cannot be called from a script"},
		{roomy, `await tools.read()`, "did you mean tools.files__read?"},
		{roomy, `await tools.files.read()`, "did you mean tools.files__read?"},
		{small, `const a = []; for (;;) a.push(new ArrayBuffer(1 << 20))`, "the script needs more than its memory limit of 48 MiB"},
		{roomy, `for (;;) try { text("x".repeat(1 << 16)) } catch {}`, "limit of its output"},
		{roomy, `for (;;) text("")`, "limit of its output"},
		{roomy, `await Promise.all(Array.from({length: 100000}, () => tools.files__read()))`, "await them in batches"},
		{hasty, `for (;;) try { for (;;); } catch {}`, "stopped after 1s of computing"},
		{hasty, `for (;;) await null`, "stopped after 1s of computing"},
		{hasty, `/(a+)+(?=b)/.test("a".repeat(60))`, "slow regular expression"},
	} {
		cell := c.m.exec(`tools.gate(); await tools.entered(); text("so far");` + "\n" + c.script)
		if cell.Status != "failed" || cell.result.Success || !strings.HasPrefix(cell.Output, "so far") {
			t.Errorf("%s: %s, with %.50q", c.script, cell.Status, cell.Output)
		}
		says(t, cell.Error, strings.Split(c.want, ".*")...)
		<-gate.cancelled
		c.m.prints(`text("usable")`, "usable")
	}
}

func TestAScriptThatCannotRunOrEndSaysWhy(t *testing.T) {
	m := start(t, with())
	for script, want := range map[string]string{
		"text(1)\r\nlet a = ;":                 "SyntaxError: Unexpected token ;\n  at line 2: let a = ;",
		"let a\nlet a":                         "already been declared\n  at line 2",
		"if (a) {\n":                           "ends too soon",
		"import fs from 'fs'":                  "a script is no module",
		"```js\ntext(1)\n```":                  "Markdown fence",
		" \n":                                  "the script is empty",
		"// @exec: {\"yield\": 1}\n1":          `unknown field "yield"`,
		"await new Promise(() => {})":          "can never settle",
		"1\nPromise.reject(new Error('lost'))": "Error: lost\n  at line 2",
		"JSON.parse('['.repeat(1e6))":          "look for endless recursion",
		"store('k', 'x'.repeat(17 << 20))":     "limits.store",
	} {
		cell := m.exec(script)
		if says(t, cell.Error, want); cell.result.Success {
			t.Errorf("%q succeeded", script)
		}
	}
}

func TestWaitingDoesNotCountAsComputing(t *testing.T) {
	m := start(t, setup{Config: codemode.Config{Limits: wasm.Limits{Timeout: time.Second}}})
	m.prints(`await new Promise(r => setTimeout(r, 1200)); text("woke")`, "woke")
}

func TestANestedCallNeverWaitsForTheMemoryOfItsScript(t *testing.T) {
	// The script alone takes all of this budget.
	engine := testguest.NewEngine(t, wasm.Config{MemoryBudget: 32 << 20})
	module, err := engine.Load(t.Context(), testguest.Code(t, "guests/editor"))
	if err != nil {
		t.Fatal(err)
	}
	extension, bindErr := module.Bind(wasm.Binding{Allow: []string{"read"}})
	scripts, err := codemode.New(engine, codemode.Config{Wait: patience})
	if err := errors.Join(bindErr, err); err != nil {
		t.Fatal(err)
	}
	m := &model{t: t, session: host.NewSession(registry.NewBuilder().CoreTools(scripts).Tools(extension).Build(), host.Config{Workspace: t.TempDir()})}
	defer m.session.Close()
	m.turn = m.session.StartTurn(host.TurnConfig{})
	m.prints(`text((await Promise.all([1, 2, 3].map(() => tools.editor__list_files()))).length)`, "3")
}

func TestWaitingForMemoryDoesNotCountAsComputing(t *testing.T) {
	// One script takes all of this budget.
	scripts, err := codemode.New(testguest.NewEngine(t, wasm.Config{MemoryBudget: 32 << 20}),
		codemode.Config{Wait: patience, Limits: wasm.Limits{Timeout: 2 * time.Second}})
	if err != nil {
		t.Fatal(err)
	}
	m := &model{t: t, session: host.NewSession(registry.NewBuilder().CoreTools(scripts).Build(), host.Config{})}
	defer m.session.Close()
	m.turn = m.session.StartTurn(host.TurnConfig{})
	first := m.exec(`yield_control(); await new Promise(r => setTimeout(r, 1e9))`)
	second := m.exec("// @exec: {\"yield_time_ms\": 2200}\ntext(2)")
	expect(t, second, "running", "")
	expect(t, m.wait(first, `,"terminate":true`), "terminated", "")
	expect(t, m.wait(second, ""), "completed", "2")
}

func TestTerminatingACellThatHasJustEndedGivesAllItsOutput(t *testing.T) {
	held, last := newGate("held", registry.Traits{Parallel: true}), newGate("last", registry.Traits{Parallel: true})
	m := start(t, with(held, last))
	cell := m.exec(`yield_control(); tools.last(); await tools.held(); text("one"); yield_control(); text("two"); exit()`)
	<-last.entered
	close(held.open)
	<-last.cancelled
	expect(t, m.wait(cell, `,"terminate":true`), "completed", "one\ntwo")
}
