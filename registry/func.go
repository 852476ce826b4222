package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/infer"
	"github.com/wasmhost/wasmhost/internal/jsonio"
)

// A FuncTool is a Go function as a tool. It is an [Executor], and the
// [Contributor] of itself. Its methods return a changed copy.
type FuncTool struct {
	namespace string
	tool      abi.Tool
	spec      Spec
	traits    Traits
	run       func(context.Context, *Call) (Output, error)
	// err makes every plan refuse the tool.
	err error
}

// Func makes a tool of a function, in the default namespace. In is a struct or
// a map, from which the schema is inferred: a field's json tag gives its name,
// omitempty or omitzero makes it optional, and a jsonschema tag describes it.
// If a type has no schema, the tool is refused and [Plan.Explain] says why.
//
// The model reads a string result as it is, and any other as JSON. Return an
// [Output] to say more.
func Func[In, Out any](name, description string, function func(context.Context, *Call, In) (Out, error)) *FuncTool {
	t := Custom(name, description, func(ctx context.Context, call *Call, arguments string) (out Out, err error) {
		var in In
		if err := json.Unmarshal([]byte(arguments), &in); err != nil {
			return out, fmt.Errorf("wrong arguments: %w", err)
		}
		return function(ctx, call, in)
	})
	input, err := infer.Schema(reflect.TypeFor[In]())
	if err == nil && input.Type != "object" {
		err = fmt.Errorf("the input type %v is neither a struct nor a map", reflect.TypeFor[In]())
	}
	t.tool.Kind = abi.KindFunction
	t.tool.InputSchema, t.err = schemaText(input, err)
	return t.In("", "")
}

// Custom makes a tool that takes free text. Its result is treated as by [Func].
func Custom[Out any](name, description string, function func(context.Context, *Call, string) (Out, error)) *FuncTool {
	t := &FuncTool{
		tool: abi.Tool{Name: name, Description: description, Kind: abi.KindCustom},
		run: func(ctx context.Context, call *Call) (Output, error) {
			result, err := function(ctx, call, call.Payload.Text)
			if err != nil {
				return Output{}, err
			}
			return present(result)
		},
	}
	if out := reflect.TypeFor[Out](); out != reflect.TypeFor[string]() && out != reflect.TypeFor[Output]() {
		// A result needs no schema, so a recursive type simply has none.
		if text, err := schemaText(infer.Schema(out)); err == nil && text != "true" {
			t.tool.OutputSchema = text
		}
	}
	return t.In("", "")
}

// In puts the tool in a namespace, which the description is of.
func (t *FuncTool) In(namespace, description string) *FuncTool {
	moved := *t
	moved.namespace, moved.spec = namespace, ToolSpec(namespace, description, t.tool)
	return &moved
}

// With gives the tool these traits.
func (t *FuncTool) With(traits Traits) *FuncTool {
	changed := *t
	changed.traits = traits
	return &changed
}

// Name implements [Executor].
func (t *FuncTool) Name() Name { return Name{Namespace: t.namespace, Name: t.tool.Name} }

// Spec implements [Executor].
func (t *FuncTool) Spec() Spec { return t.spec }

// Traits returns what [FuncTool.With] set.
func (t *FuncTool) Traits() Traits { return t.traits }

// Execute implements [Executor].
func (t *FuncTool) Execute(ctx context.Context, call *Call) (Output, error) { return t.run(ctx, call) }

// Tools implements [Contributor].
func (t *FuncTool) Tools() []Executor { return []Executor{t} }

func (t *FuncTool) defect() error { return t.err }

func schemaText(schema *jsonschema.Schema, err error) (string, error) {
	if err != nil {
		return "", err
	}
	if schema.Type == "object" && schema.Properties == nil {
		// Some providers refuse an object schema without the keyword.
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	text, err := json.Marshal(schema)
	return string(text), err
}

func present(result any) (Output, error) {
	switch result := result.(type) {
	case Output:
		return result, nil
	case string:
		return Text(result), nil
	}
	value, err := jsonio.Marshal(result)
	if err != nil {
		return Output{}, fmt.Errorf("the result cannot be written as JSON: %w", err)
	}
	return Output{Value: value}, nil
}
