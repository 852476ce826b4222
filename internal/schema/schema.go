// Package schema checks a tool's arguments against its JSON Schema.
//
// Package jsonschema gives the verdict. It trusts both the schema and the
// arguments, and here neither can be trusted, so this package bounds what they
// may cost before it sees them, and puts its verdict in words for a model.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/wasmhost/wasmhost/internal/contain"
	"github.com/wasmhost/wasmhost/internal/excerpt"
)

// Limits on a schema's text.
const (
	maxSchemaBytes  = 512 << 10
	maxSchemaDepth  = 64
	maxSchemaValues = 50_000
)

// A Schema is compiled, and safe for concurrent use.
type Schema struct {
	root     *node
	resolved *jsonschema.Resolved
	// footprint is roughly the bytes that it holds.
	footprint int
}

// Check reports whether [Compile] accepts a schema.
func Check(schema []byte) error {
	_, err := Cached(string(schema))
	return err
}

// Compile prepares a schema of draft 2020-12 or draft-07. An empty one accepts
// any object. It refuses remote references, references that loop without
// consuming input, and a schema that is too large or expands too far.
func Compile(schema []byte) (compiled *Schema, err error) {
	if len(schema) == 0 {
		schema = []byte("{}")
	}
	if len(schema) > maxSchemaBytes {
		return nil, fmt.Errorf("the schema has %d bytes, and the limit is %d", len(schema), maxSchemaBytes)
	}
	if _, _, err := decode(schema, maxSchemaDepth, maxSchemaValues); err != nil {
		return nil, fmt.Errorf("the schema is %w", err)
	}
	err = contain.Run(func() (err error) { compiled, err = compile(schema); return err })
	if err != nil {
		return nil, errors.New("the schema cannot be used: " + excerpt.Clip(err.Error(), 400))
	}
	return compiled, nil
}

const (
	draft07   = "http://json-schema.org/draft-07/schema#"
	draft2020 = "https://json-schema.org/draft/2020-12/schema"
)

func compile(text []byte) (*Schema, error) {
	root := new(jsonschema.Schema)
	if err := json.Unmarshal(text, root); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			if wrong.Field == "" {
				return nil, fmt.Errorf("a schema must be an object or a boolean, not %s", article(wrong.Value))
			}
			return nil, fmt.Errorf("%q cannot be %s", strings.ReplaceAll(wrong.Field, "schemaWithoutMethods.", ""), article(wrong.Value))
		}
		return nil, err
	}
	switch {
	case root.Schema == "" || strings.Contains(root.Schema, "json-schema.org/draft/2020-12/schema"):
		root.Schema = draft2020
	// Draft-07 only added keywords to draft-06.
	case strings.Contains(root.Schema, "json-schema.org/draft-07/schema"), strings.Contains(root.Schema, "json-schema.org/draft-06/schema"):
		root.Schema = draft07
	default:
		return nil, fmt.Errorf(`its "$schema" is %s; use %s or %s`, excerpt.Quote(root.Schema), draft2020, draft07)
	}
	g, err := newGraph(root)
	if err != nil {
		return nil, err
	}
	if err := checkExpansion(g.nodes); err != nil {
		return nil, err
	}
	resolved, err := root.Resolve(nil)
	if err != nil {
		return nil, err
	}
	return &Schema{root: g.nodes[0], resolved: resolved, footprint: 4*len(text) + 2048*len(g.nodes) + 2*g.pathBytes + 64*g.instructions}, nil
}

// Validate checks a call's arguments, which must be a JSON object. The error
// is a short message for a model, which names the wrong field.
func (s *Schema) Validate(arguments []byte) error {
	value, size, err := decodeArguments(arguments)
	if err != nil {
		return err
	}
	check := newSurvey(size)
	if refusal := check.visit(s.root, value, 0); refusal != nil {
		if errors.Is(refusal, errTooCostly) {
			if fault := diagnose(s.root, value, size, false); fault != nil {
				return fault
			}
		}
		return refusal
	}
	verdict := contain.Run(func() error { return s.resolved.Validate(value) })
	if verdict == nil {
		return nil
	}
	if fault := diagnose(s.root, value, size, true); fault != nil {
		return fault
	}
	return &fault{problem: "do not fit the schema: " + briefly(verdict)}
}

// WellFormed makes the checks of [Schema.Validate] that need no schema.
func WellFormed(arguments []byte) error {
	_, _, err := decodeArguments(arguments)
	return err
}
