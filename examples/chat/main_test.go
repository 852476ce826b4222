package main

import (
	"path/filepath"
	"testing"

	"github.com/wasmhost/wasmhost/examples/internal/scripted"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func TestTheAgentRunsFlatCallsUntilTheModelAnswers(t *testing.T) {
	client := scripted.Client(t, "/chat/completions",
		scripted.Exchange{
			Want: []string{"Where is the key?", `"function":{"name":"now"`, `"function":{"name":"editor__read_file"`, `"parameters":{"type":"object"`},
			Reply: `{"choices":[{"message":{"role":"assistant","tool_calls":[
				{"id":"1","type":"function","function":{"name":"editor__read_file","arguments":"{\"path\":\"notes.txt\"}"}},
				{"id":"2","type":"function","function":{"name":"now","arguments":"{}"}},
				{"id":"3","type":"function","function":{"name":"editor__apply_patch",
					"arguments":"{\"input\":\"*** Begin Patch\\n*** Delete File: notes.txt\\n*** End Patch\"}"}}]}}]}`,
		},
		scripted.Exchange{
			Want:  []string{`"tool_calls"`, "under the mat", `"tool_call_id":"1"`, `"content":"2`, `"tool_call_id":"2"`, "denied", `"tool_call_id":"3"`},
			Reply: `{"choices":[{"message":{"role":"assistant","content":"Under the mat."}}]}`,
		},
	)
	workspace := t.TempDir()
	testguest.WriteFiles(t, workspace, map[string]string{"notes.txt": "under the mat"})
	config := configure(workspace, filepath.Join(testguest.Root(), "guests", "editor"), testguest.CacheDir())
	if answer, err := ask(t.Context(), client, config, "m", "Where is the key?"); answer != "Under the mat." || err != nil {
		t.Errorf("got %q, %v", answer, err)
	}
}
