package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/storage"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func start(t *testing.T, home string, setup testguest.Setup) *testguest.Agent {
	setup.Binding, setup.Session.Storage = wasm.Binding{ID: "notes", Allow: []string{"storage"}}, storage.Open(home, "")
	return testguest.Start(t, testguest.Load(t, "guests/notes"), setup)
}

func TestNotesOutlastTheirSessionAndAreControlTools(t *testing.T) {
	home, controlCalls := t.TempDir(), 0
	counted := testguest.Setup{Session: host.Config{Analytics: func(host.AnalyticsEvent) { controlCalls++ }}}
	steps := [][3]string{
		{"list_files_by_prefix", `{}`, "No notes."},
		{"write_file", `{"path":"/work/../plan.md","text":"Café first"}`, `{"path":"plan.md","bytes":11}`},
		{"append_to_file", `{"path":"plan.md","text":"then tests\r\n"}`, `{"path":"plan.md","bytes":24}`},
		{"append_to_file", `{"path":"people/ann.md","text":"likes the CAFÉ"}`, `{"path":"people/ann.md","bytes":15}`},
		{"read_file", `{"path":"./plan.md"}`, "Café first\nthen tests\r\n"},
		{"list_files_by_prefix", `{"prefix":"/pe"}`, "people/ann.md"},
		{"search_contents", `{"query":"café"}`, "people/ann.md:1:likes the CAFÉ\nplan.md:1:Café first"},
		{"search_contents", `{"query":"tests","prefix":"plan"}`, "plan.md:2:then tests"},
		{"write_file", `{"path":"plan.md","text":""}`, `{"path":"plan.md","bytes":0}`},
		{"search_contents", `{"query":"tests"}`, "No matches."},
	}
	for _, step := range steps {
		if got := start(t, home, counted).OK(step[0], step[1]); got != step[2] {
			t.Errorf("%s %s gives %q", step[0], step[1], got)
		}
	}
	if controlCalls != len(steps) {
		t.Errorf("%d calls were known as those of control tools", controlCalls)
	}
}

func TestAWrongCallSaysWhatIsWrong(t *testing.T) {
	agent := start(t, t.TempDir(), testguest.Setup{})
	agent.Fails("read_file", `{"path":"missing"}`, "there is no note missing")
	agent.Fails("write_file", `{"path":"..","text":"x"}`, "not the path of a note")
	agent.Fails("search_contents", `{"query":""}`, "one line")
	testguest.Start(t, testguest.Load(t, "guests/notes"), testguest.Setup{}).Fails("list_files_by_prefix", `{}`, "--allow storage")
}

func TestPagesFitTheBudgetAndAddUpToTheWhole(t *testing.T) {
	const notes, budget = 30, 120
	agent := start(t, t.TempDir(), testguest.Setup{Turn: host.TurnConfig{Truncation: abi.Truncation{Unit: abi.UnitBytes, Limit: 100}}})
	long := strings.Repeat("é漢", 100)
	agent.OK("write_file", fmt.Sprintf(`{"path":"long","text":%q}`, long))
	for i := range notes {
		agent.OK("write_file", fmt.Sprintf(`{"path":"n/%02d","text":"needle"}`, i))
	}
	var (
		text    string
		entries = map[string]bool{}
	)
	for tool, input := range map[string]string{"read_file": `"path":"long"`, "list_files_by_prefix": `"prefix":"n/"`, "search_contents": `"query":"needle"`} {
		for offset, more := 0, true; more; more = offset > 0 {
			var page struct {
				Text    string
				Paths   []string
				Matches []match
				Next    int
			}
			output := agent.Call(tool, fmt.Sprintf(`{%s,"offset":%d}`, input, offset)).Output
			if err := json.Unmarshal(output.Value, &page); err != nil || len(output.Text()) > budget {
				t.Fatalf("%s gives %s, %v", tool, output.Text(), err)
			}
			text, offset = text+page.Text, page.Next
			for _, found := range page.Matches {
				page.Paths = append(page.Paths, found.String())
			}
			for _, entry := range page.Paths {
				if entries[entry] {
					t.Errorf("%s came twice", entry)
				}
				entries[entry] = true
			}
		}
	}
	if text != long || len(entries) != 2*notes {
		t.Errorf("got %d entries, and %q", len(entries), text)
	}
}
