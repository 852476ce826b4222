package wasm_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

func TestAGoFunctionsTypesBecomeItsSchemas(t *testing.T) {
	tools := testguest.Load(t, probePath).Description().Manifest.Tools
	equal(t, tools[0].InputSchema, `{"type":"object","properties":{"op":{"type":"string"},"path":{"type":"string"},"text":{"type":"string"},`+
		`"in":{"type":"string"},"count":{"type":"integer"}},"required":["op"],"additionalProperties":false}`)
	equal(t, tools[0].OutputSchema, "")
	equal(t, tools[7].OutputSchema, `{"type":"object","properties":{"width":{"type":"integer"}},"required":["width"],"additionalProperties":false}`)
	probe(t, testguest.Setup{}).Fails("act", `{"op":"sleep","count":"long"}`, "count")
}

func TestToolsTakeFreeTextAndReturnImages(t *testing.T) {
	agent := probe(t, testguest.Setup{})
	equal(t, agent.OK("shout", "not {json"), "NOT {JSON")
	output := agent.Call("draw", "{}").Output
	equal(t, fmt.Sprintf("%s %q", output.Value, output.Content), `{"width":3} [{"text" "a picture" "" ""} {"image" "" "image/png" "\x89PNG"}]`)
}

func TestAPanicIsAMessageForTheModelWithItsStackInTheLog(t *testing.T) {
	agent := probe(t, testguest.Setup{})
	equal(t, agent.Fails("act", op{Op: "panic"}.json()), "the tool panicked: assignment to entry in nil map")
	if log := agent.Log(); !strings.Contains(log, "main.act(") || !strings.Contains(log, "probe/main.go:") {
		t.Errorf("the log has no stack: %s", log)
	}
	equal(t, agent.Fails("act", op{Op: "die"}.json()), "the guest trapped: unreachable, after it said: panic: lost goroutine")
}

func TestOutputLogAndProgressBecomeEvents(t *testing.T) {
	agent := probe(t, testguest.Setup{})
	agent.OK("act", op{Op: "print", Text: "one\n\nunfinished"}.json())
	equal(t, agent.Log(), "one\n\nlogged\nunfinished\n")
	agent.OK("act", op{Op: "sleep"}.json())
	events := agent.Events()
	equal(t, *events[len(events)-1].Progress, abi.Progress{Total: 1, Message: "asleep"})
}

func TestAGuestGetsItsSettingsAndItsBudget(t *testing.T) {
	colour := op{Op: "setting", Text: "colour"}.json()
	equal(t, probe(t, testguest.Setup{}).OK("act", colour), "red")
	agent := probe(t, testguest.Setup{
		Binding: wasm.Binding{Settings: map[string]string{"colour": "blue"}},
		Turn:    host.TurnConfig{Truncation: abi.Truncation{Unit: abi.UnitTokens, Limit: 10_000}},
	})
	equal(t, agent.OK("act", colour), "blue")
	equal(t, agent.OK("act", op{Op: "budget", Count: 1 << 20}.json()), "48000")
}

func TestItemsAreStampedClosedAndLimited(t *testing.T) {
	agent := probe(t, testguest.Setup{Binding: wasm.Binding{ID: "given", Limits: wasm.Limits{Items: 3}}})
	callID := agent.Call("act", op{Op: "start", Count: 1, Text: "payload"}.json()).CallID
	var seen []string
	for _, event := range agent.Events() {
		equal(t, event.Extension+" "+event.CallID, "given "+callID)
		if seen = append(seen, string(event.Type)); event.Item != nil {
			seen = append(seen, fmt.Sprintf("%s %v", event.Item.Payload, event.Item.Failed))
		}
	}
	equal(t, strings.Join(seen, ", "), `item_started, "payload" false, legacy, item_completed, "payload" true`)
	agent.OK("act", op{Op: "emit", Count: 3}.json())
	agent.Fails("act", op{Op: "emit", Count: 4}.json(), "3 items (limits.items)")
}

func TestTheHistoryNeedsItsGrantAndComesInPages(t *testing.T) {
	var session host.Config
	for i := range 5 {
		session.History = append(session.History, json.RawMessage(fmt.Sprintf(`{"type":"message","n":%d,"text":"%030000d"}`, i, 0)))
	}
	read := op{Op: "history", Count: 99}.json()
	probe(t, testguest.Setup{Session: session}).Fails("act", read, "no history grant", "--allow history")
	binding := wasm.Binding{Allow: []string{"history"}, Limits: wasm.Limits{Message: 64 << 10}}
	if got := probe(t, testguest.Setup{Session: session, Binding: binding}).OK("act", read); !strings.HasPrefix(got, `5 [{"type":"message","n":0`) || !strings.Contains(got, `"n":4`) {
		t.Errorf("got %s", got)
	}
}

func TestAnExtensionsCornerOfAStoreIsKeyedByTheIdentityThatTheHostGave(t *testing.T) {
	var set wasm.Set
	for _, id := range []string{"one", "two"} {
		set.Put(mustBind(t, testguest.Load(t, probePath), wasm.Binding{ID: id, Namespace: id}))
	}
	agent := testguest.StartWith(t, &set, testguest.Setup{})
	for _, scope := range []string{"session", "thread", "turn"} {
		agent.OK("one.store", op{Op: "set", In: scope, Path: "key", Text: scope}.json())
		equal(t, agent.OK("one.store", op{Op: "get", In: scope, Path: "key"}.json()), scope+" true")
		equal(t, agent.OK("two.store", op{Op: "get", In: scope, Path: "key"}.json()), " false")
		equal(t, agent.OK("one.store", op{Op: "list", In: scope, Path: "k"}.json()), "key")
		agent.OK("one.store", op{Op: "delete", In: scope, Path: "key"}.json())
		equal(t, agent.OK("one.store", op{Op: "list", In: scope}.json()), "")
	}
}

func TestCompareAndSetLosesNoUpdate(t *testing.T) {
	agent := probe(t, testguest.Setup{})
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			for range 10 {
				agent.Call("store", op{Op: "increment", In: "session", Path: "n"}.json())
			}
		})
	}
	all.Wait()
	equal(t, agent.OK("store", op{Op: "get", In: "session", Path: "n"}.json()), "80 true")
}

func TestStorageNeedsItsGrantAndStoresAreLimited(t *testing.T) {
	set := op{Op: "set", In: "storage", Path: "key", Text: "kept"}.json()
	setup := testguest.Setup{Binding: wasm.Binding{Limits: wasm.Limits{Store: 1 << 10}}, Session: host.Config{Storage: registry.NewMemoryStore()}}
	probe(t, setup).Fails("store", set, "--allow storage")
	setup.Binding.Allow = []string{"storage"}
	probe(t, setup).OK("store", set)
	agent := probe(t, setup)
	equal(t, agent.OK("peek", op{Op: "get", In: "storage", Path: "key"}.json()), "kept true")
	agent.Fails("peek", set, "read-only")
	agent.Fails("store", op{Op: "set", In: "session", Path: "key", Text: "x", Count: 1025}.json(), "1 KiB (limits.store)")
}

func TestEchoShowsWhatTheSnapshotHeld(t *testing.T) {
	agent := testguest.Start(t, testguest.Load(t, "guests/echo"), testguest.Setup{
		Binding: allowing("history", "read"),
		Session: host.Config{History: []json.RawMessage{[]byte(`{"type":"message"}`)}},
		Turn:    host.TurnConfig{ID: "turn", Model: "modèl", Truncation: abi.Truncation{Unit: abi.UnitBytes, Limit: 9000}},
	})
	result := agent.Call("echo", `{"z":12345678901234567890,"a":1}`)
	want := fmt.Sprintf(`{"arguments":{"z":12345678901234567890,"a":1},"call_id":%q,"turn_id":"turn","model":"modèl",`+
		`"turn_metadata":"{\"model\":\"mod\\u00e8l\",\"turn_id\":\"turn\"}","truncation":{"unit":"bytes","limit":9000},"source":{"kind":"direct"},`+
		`"environments":[{"id":"local","cwd":%[2]q,"sandbox":[{"path":%[2]q,"access":"write"}]}],"history":[{"type":"message"}]}`, result.CallID, agent.Workspace)
	equal(t, result.Text(), want)
	if text := agent.OK("echo", `{"history":false}`); strings.Contains(text, "message") {
		t.Errorf("the history was read: %s", text)
	}
}
