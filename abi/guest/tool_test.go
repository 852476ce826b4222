package guest

import (
	"encoding/json"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

func TestAPointerToRawJSONTakesAnyValue(t *testing.T) {
	type input struct {
		One  *json.RawMessage              `json:"one"`
		Many map[string][]*json.RawMessage `json:"many"`
	}
	info, err := Func("f", "", func(*Call, input) (string, error) { return "", nil }).describe()
	if err != nil {
		t.Fatal(err)
	}
	var inferred jsonschema.Schema
	if err := json.Unmarshal([]byte(info.InputSchema), &inferred); err != nil {
		t.Fatal(err)
	}
	resolved, err := inferred.Resolve(nil)
	if err == nil {
		err = resolved.Validate(map[string]any{"one": "text", "many": map[string]any{"a": []any{true, nil}}})
	}
	if err != nil {
		t.Errorf("%s: %v", info.InputSchema, err)
	}
}
