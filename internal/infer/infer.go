// Package infer gives a Go type its JSON Schema, for tools in the host and in a
// guest alike. It is copied into new projects with the Go SDK.
package infer

import (
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema returns the schema of what encoding/json makes of t.
func Schema(t reflect.Type) (*jsonschema.Schema, error) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	// These two encode as something other than the byte slices that they are.
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
	}})
	widenRaw(schema)
	return schema, err
}

// widenRaw mends *json.RawMessage, where the library's "null too" leaves null alone.
func widenRaw(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if len(schema.Types) == 1 && schema.Types[0] == "null" {
		schema.Types = nil
	}
	for _, property := range schema.Properties {
		widenRaw(property)
	}
	widenRaw(schema.Items)
	widenRaw(schema.AdditionalProperties)
}
