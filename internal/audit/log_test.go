package audit

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/registry"
)

func TestHalfALineOfAnEarlierProcessSpoilsNoOther(t *testing.T) {
	for _, earlier := range []string{`{"time":"20`, "{}\n"} {
		path := filepath.Join(t.TempDir(), "audit.jsonl")
		if err := os.WriteFile(path, []byte(earlier), 0o600); err != nil {
			t.Fatal(err)
		}
		log, err := Open(path, false)
		if err != nil {
			t.Fatal(err)
		}
		log.CallFinished(log.CallContext(t.Context(), registry.CallInfo{}), registry.CallInfo{}, registry.Outcome{})
		data, _ := os.ReadFile(path)
		if lines := strings.Split(string(data), "\n"); len(lines) != 3 || !json.Valid([]byte(lines[1])) {
			t.Errorf("the log has %q", data)
		}
	}
}
