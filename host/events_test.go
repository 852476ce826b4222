package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"runtime"
	"testing"
	"weak"

	"go.uber.org/goleak"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/registry"
)

func emitting(emit func(registry.Emitter)) *registry.FuncTool {
	return tool("art.draw", func(_ context.Context, call *registry.Call) (none registry.Output, _ error) {
		emit(call.Emitter)
		return none, nil
	}).With(registry.Traits{Extension: "painter"})
}

func (j *journal) outline() (lines []string) {
	for _, event := range j.events {
		switch {
		case event.Item != nil:
			lines = append(lines, fmt.Sprintf("%s %s failed=%t", event.Type, event.Item.ID, event.Item.Failed))
		case event.Legacy != nil:
			lines = append(lines, event.Legacy.Type)
		}
	}
	return lines
}

func TestLegacyEventsFollowTheirItemInOrder(t *testing.T) {
	var j journal
	dispatch(t, firstStep(t, tools(emitting(func(e registry.Emitter) {
		e.Started(abi.Item{ID: "i", Legacy: []abi.LegacyEvent{{Type: "begin"}}})
		e.Completed(abi.Item{ID: "i", Legacy: []abi.LegacyEvent{{Type: "end"}, {Type: "saved"}}})
	})).Events(j.sink), host.Config{}), functionCall("1", "art.draw", ""))
	same(t, j.outline(), []string{"item_started i failed=false", "begin", "item_completed i failed=false", "end", "saved"})
}

func TestEventsAreStampedAndHaveAStableForm(t *testing.T) {
	const image = `{"id":"i","status":"failed","revisedPrompt":"p","result":"","savedPath":"../x.png","failure":{"type":"usageLimitExceeded","limitId":"images","resetsAt":12345678901234567890}}`
	var all, session, call journal
	builder := tools(emitting(func(e registry.Emitter) {
		e.Completed(abi.Item{ID: "i", Kind: "image_gen.generation", Payload: image,
			Legacy: []abi.LegacyEvent{{Type: "warning", Payload: "{\"extension\":\n\"core\"}"}, {Type: "odd", Payload: `"},{`}}})
		e.Progress(abi.Progress{Done: 1, Total: math.Inf(1)})
		e.Log(abi.Log{Level: abi.LevelInfo, Message: "a\nb"})
	})).Events(all.sink)
	step := next(t, open(t, builder, host.Config{ID: "s", Events: session.sink}).StartTurn(host.TurnConfig{ID: "t"}))
	_, err := step.Call(t.Context(), host.Request{CallID: "c", Tool: nameOf("art__draw"), Events: call.sink})
	must(t, err)

	const stamp = `"session_id":"s","turn_id":"t","call_id":"c","tool":{"namespace":"art","name":"draw"},"source":"extension","extension":"painter"`
	var lines []string
	for _, event := range all.events {
		line, err := json.Marshal(event)
		must(t, err)
		lines = append(lines, string(line))
	}
	same(t, lines, []string{
		`{"type":"item_completed",` + stamp + `,"item":{"type":"extension","id":"i","kind":"image_gen.generation","payload":` + image + `,"extension":"painter","call_id":"c"}}`,
		`{"type":"legacy",` + stamp + `,"legacy":{"type":"warning","payload":{"extension":"core"}}}`,
		`{"type":"legacy",` + stamp + `,"legacy":{"type":"odd","payload":"\"},{"}}`,
		`{"type":"progress",` + stamp + `,"progress":{"done":1}}`,
		`{"type":"log",` + stamp + `,"log":{"level":"info","message":"a\nb"}}`,
	})
	same(t, session.events, all.events)
	same(t, call.events, all.events)
	callAs(t, step, registry.CallerModel, "art.draw")
	same(t, []int{len(session.events), len(call.events)}, []int{10, 5})
}

type relabel struct{}

func (relabel) ContributeItem(_ context.Context, _ registry.Stores, item *registry.Item) error {
	item.Kind = "seen"
	return errors.New("half done")
}

func TestItemContributorsSkipExtensionItems(t *testing.T) {
	var j journal
	step := firstStep(t, tools(emitting(func(e registry.Emitter) { e.Completed(abi.Item{Kind: "own"}) })).Items(relabel{}).Events(j.sink), host.Config{})
	callAs(t, step, registry.CallerModel, "art.draw")
	step.Turn().ItemCompleted(t.Context(), registry.Item{Type: "agent_message"})
	same(t, []string{j.events[0].Item.Kind, j.events[2].Item.Kind}, []string{"own", "seen"})
	same(t, j.warnings(), []string{"the item contributor host_test.relabel: half done"})
}

func TestAnItemLeftOpenIsClosedAsFailed(t *testing.T) {
	for _, cancelled := range []bool{false, true} {
		var j journal
		var turn *host.Turn
		turn = open(t, tools(emitting(func(e registry.Emitter) {
			for _, id := range []string{"c", "b", "a"} {
				e.Started(abi.Item{ID: id})
			}
			e.Completed(abi.Item{ID: "b"})
			if cancelled {
				turn.End()
				e.Completed(abi.Item{ID: "a"})
			}
		})).Events(j.sink), host.Config{}).StartTurn(host.TurnConfig{})
		callAs(t, next(t, turn), registry.CallerModel, "art.draw")
		same(t, j.outline()[3:], []string{"item_completed b failed=false", "item_completed c failed=true", "item_completed a failed=true"})
	}
}

func TestASinkThatPanicsDoesNotFailTheCall(t *testing.T) {
	var j journal
	step := firstStep(t, tools(emitting(func(e registry.Emitter) { e.Log(abi.Log{}) })).Events(func(registry.Event) { panic("oops") }), host.Config{Events: j.sink})
	same(t, callAs(t, step, registry.CallerModel, "art.draw").Success, true)
	same(t, len(j.events), 1)
}

func TestALeakedEmitterIsSilentAndKeepsNothingAlive(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	var (
		j        journal
		emitters []registry.Emitter
		contexts []context.Context
		sessions []weak.Pointer[host.Session]
		turns    []weak.Pointer[host.Turn]
	)
	shared := tools(tool("leak", func(ctx context.Context, call *registry.Call) (none registry.Output, _ error) {
		emitters, contexts = append(emitters, call.Emitter), append(contexts, ctx)
		return none, nil
	})).Events(j.sink).Build()
	for i := range 1000 {
		var session *host.Session
		session = host.NewSession(shared, host.Config{Events: func(registry.Event) { session.Close() }})
		turn := session.StartTurn(host.TurnConfig{})
		dispatch(t, next(t, turn), functionCall("1", "leak", ""))
		emitters[i].Started(abi.Item{ID: "after the call"})
		if i%2 == 0 { // the others are only dropped
			session.Close()
		}
		sessions, turns = append(sessions, weak.Make(session)), append(turns, weak.Make(turn))
	}
	runtime.GC()
	runtime.GC()
	alive := 0
	for i, emitter := range emitters {
		emitter.Completed(abi.Item{ID: "after the session"})
		emitter.Progress(abi.Progress{})
		emitter.Log(abi.Log{})
		if sessions[i].Value() != nil || turns[i].Value() != nil {
			alive++
		}
	}
	same(t, []int{len(emitters), len(contexts), alive, len(j.events)}, []int{1000, 1000, 0, 0})
	runtime.KeepAlive(contexts)
}
