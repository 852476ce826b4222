package registry

import (
	"encoding/json"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/jsonio"
)

// An Output is the result of a call.
type Output struct {
	// Content is what the model reads. If there is none it reads Value, a
	// string as its text.
	Content []abi.Part
	// Value is what hooks and scripts get. If there is none they get the text.
	Value json.RawMessage
	// Failed says that the tool ran and has bad news, which the output tells.
	Failed bool
}

// Text returns an output that holds only text.
func Text(text string) Output {
	return Output{Content: []abi.Part{{Type: abi.PartText, Text: text}}}
}

// Parts returns what the model reads, before any cut.
func (o Output) Parts() []abi.Part {
	if len(o.Content) > 0 {
		return o.Content
	}
	text, isString := jsonio.Unquote(o.Value)
	if !isString {
		text = string(o.Value)
	}
	return Text(text).Content
}

// Text returns the text of [Output.Parts], with a newline between parts.
func (o Output) Text() string {
	var texts []string
	for _, part := range o.Parts() {
		if part.Type == abi.PartText {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// JSON returns what hooks and scripts get: Value, or else the text as a string.
func (o Output) JSON() json.RawMessage {
	if len(o.Value) > 0 {
		return o.Value
	}
	return jsonio.AppendString(nil, o.Text())
}
