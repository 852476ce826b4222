package registry

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

func TestAPointerToRawJSONTakesAnyValue(t *testing.T) {
	type input struct {
		One  *json.RawMessage              `json:"one"`
		Many map[string][]*json.RawMessage `json:"many"`
	}
	text := Func("f", "", func(context.Context, *Call, input) (string, error) { return "", nil }).tool.InputSchema
	var inferred jsonschema.Schema
	if err := json.Unmarshal([]byte(text), &inferred); err != nil {
		t.Fatal(err)
	}
	resolved, err := inferred.Resolve(nil)
	if err == nil {
		err = resolved.Validate(map[string]any{"one": "text", "many": map[string]any{"a": []any{true, nil}}})
	}
	if err != nil {
		t.Errorf("%s: %v", text, err)
	}
}
