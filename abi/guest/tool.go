package guest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/infer"
)

// A Tool is made by [Func] or [Custom]. Its methods return a changed copy.
type Tool struct {
	info          abi.Tool
	input, output reflect.Type
	run           func(*Call) (*abi.Output, error)
}

// A Presenter is a result that shows the model something other than its JSON:
// plain text, say, or an image. Hooks and scripts still get the JSON.
type Presenter interface {
	Content() []Part
}

// A Part is a piece of what the model reads.
type Part = abi.Part

// Text returns a part that holds text.
func Text(text string) Part { return Part{Type: abi.PartText, Text: text} }

// Image returns a part that holds an image file, of a media type such as "image/png".
func Image(mediaType string, data []byte) Part {
	return Part{Type: abi.PartImage, MediaType: mediaType, Data: data}
}

// Func makes a tool of a function. In is a struct or a map, from which the
// schema is inferred: a field's json tag gives its name, omitempty or omitzero
// makes it optional, and a jsonschema tag describes it. The host checks the
// arguments before the function runs.
//
// The model reads a string result as it is, a [Presenter]'s content, and any
// other result as JSON. An error is a message for the model.
func Func[In, Out any](name, description string, function func(*Call, In) (Out, error)) Tool {
	tool := Custom(name, description, func(call *Call, arguments string) (Out, error) {
		var in In
		if err := json.Unmarshal([]byte(arguments), &in); err != nil {
			var none Out
			return none, &abi.Error{Code: abi.CodeInvalid, Message: "wrong arguments: " + err.Error()}
		}
		return function(call, in)
	})
	tool.info.Kind, tool.input = abi.KindFunction, reflect.TypeFor[In]()
	warmJSON(tool.input)
	return tool
}

// Custom makes a tool that takes free text. Its result is treated as by [Func].
func Custom[Out any](name, description string, function func(*Call, string) (Out, error)) Tool {
	output := reflect.TypeFor[Out]()
	warmJSON(output)
	return Tool{
		info:   abi.Tool{Name: name, Description: description, Kind: abi.KindCustom},
		output: output,
		run: func(call *Call) (*abi.Output, error) {
			result, err := function(call, call.Payload.Text)
			if err != nil {
				return nil, err
			}
			return present(result)
		},
	}
}

// ReadOnly makes the tool's calls run without the grants to write.
func (t Tool) ReadOnly() Tool { t.info.ReadOnly = true; return t }

// Parallel lets the tool run beside other calls of its step.
func (t Tool) Parallel() Tool { t.info.Parallel = true; return t }

// WithExposure says where the tool appears. The default is in the model's list.
func (t Tool) WithExposure(exposure abi.Exposure) Tool { t.info.Exposure = exposure; return t }

// WithSearchText replaces the text by which a tool search finds the tool.
func (t Tool) WithSearchText(text string) Tool { t.info.SearchText = text; return t }

// WithGrammar tells the model the form of a custom tool's text. The syntax is
// "lark" or "regex".
func (t Tool) WithGrammar(syntax, definition string) Tool {
	t.info.Grammar = &abi.Grammar{Syntax: syntax, Definition: definition}
	return t
}

// WithInputSchema replaces the inferred schema of the arguments by this JSON
// Schema, for what a Go type cannot say: enums, ranges, patterns.
func (t Tool) WithInputSchema(schema string) Tool { t.info.InputSchema = schema; return t }

// WithOutputSchema replaces the inferred schema of the result.
func (t Tool) WithOutputSchema(schema string) Tool { t.info.OutputSchema = schema; return t }

func (t Tool) describe() (info abi.Tool, err error) {
	info = t.info
	if info.InputSchema == "" && t.input != nil {
		if info.InputSchema, err = inferSchema(t.input); err != nil {
			return info, fmt.Errorf("its input type %v has no schema: %w", t.input, err)
		}
	}
	if info.OutputSchema == "" && t.output != reflect.TypeFor[string]() {
		if info.OutputSchema, err = inferSchema(t.output); err != nil {
			return info, fmt.Errorf("its result type %v has no schema: %w", t.output, err)
		}
	}
	return info, nil
}

func inferSchema(t reflect.Type) (string, error) {
	schema, err := infer.Schema(t)
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(schema)
	return string(text), err
}

func present(result any) (*abi.Output, error) {
	if text, ok := result.(string); ok {
		return &abi.Output{Content: []Part{Text(text)}}, nil
	}
	value, err := encodeJSON(result)
	if err != nil {
		return nil, fmt.Errorf("the result cannot be written as JSON: %w", err)
	}
	output := &abi.Output{Value: value}
	if presenter, ok := result.(Presenter); ok {
		output.Content = presenter.Content()
	}
	return output, nil
}

// encodeJSON leaves <, > and & alone, since a model reads the text.
func encodeJSON(value any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	return text.String()[:text.Len()-1], nil
}
