package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/examples/internal/scripted"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func TestTheAgentRunsCallsUntilTheModelAnswers(t *testing.T) {
	const reasoning = `{"type":"reasoning","id":"r1","summary":[],"new_field":12345678901234567890}`
	client := scripted.Client(t, "/responses",
		scripted.Exchange{
			Want: []string{`"model":"m"`, `"content":"Where is the key?"`, `"name":"now"`, `"type":"namespace","name":"editor"`},
			Reply: `{"status":"completed","output":[` + reasoning + `,
				{"type":"function_call","call_id":"1","namespace":"editor","name":"read_file","arguments":"{\"path\":\"notes.txt\"}"},
				{"type":"function_call","call_id":"2","name":"now","arguments":"{}"}]}`,
		},
		scripted.Exchange{
			Want: []string{"Where is the key?", reasoning, `"function_call_output","call_id":"1"`, "under the mat", `"call_id":"2","output":"2`},
			Reply: `{"status":"completed","output":[{"type":"custom_tool_call","call_id":"3","namespace":"editor","name":"apply_patch",
				"input":"*** Begin Patch\n*** Delete File: notes.txt\n*** End Patch"}]}`,
		},
		scripted.Exchange{
			Want:  []string{`"custom_tool_call_output","call_id":"3"`, "denied"},
			Reply: `{"status":"completed","output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Under the mat."}]}]}`,
		},
		scripted.Exchange{Reply: `{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"output":[]}`},
	)
	workspace := t.TempDir()
	testguest.WriteFiles(t, workspace, map[string]string{"notes.txt": "under the mat"})
	config := configure(workspace, filepath.Join(testguest.Root(), "guests", "editor"), testguest.CacheDir())
	if answer, err := ask(t.Context(), client, config, "m", "Where is the key?"); answer != "Under the mat." || err != nil {
		t.Errorf("got %q, %v", answer, err)
	}
	if _, err := ask(t.Context(), client, config, "m", "And then?"); err == nil || !strings.Contains(err.Error(), "max_output_tokens") {
		t.Errorf("a response that was cut short gave %v", err)
	}
}
