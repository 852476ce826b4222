package host

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/registry"
)

// ErrMalformedItem is wrapped by the error for an item that is not a JSON
// object, or that is a call with no id to answer to.
var ErrMalformedItem = errors.New("malformed item")

func malformed(index int, err error) error {
	if index == 0 {
		return fmt.Errorf("%w: %w", ErrMalformedItem, err)
	}
	return fmt.Errorf("%w (number %d): %w", ErrMalformedItem, index+1, err)
}

// FunctionCall returns a function_call item, for dispatching what a model
// called through the flat view.
func FunctionCall(callID, name, arguments string) json.RawMessage {
	item := jsonio.AppendString([]byte(`{"type":"function_call","call_id":`), callID)
	item = jsonio.AppendString(append(item, `,"name":`...), name)
	return append(jsonio.AppendString(append(item, `,"arguments":`...), arguments), '}')
}

// A callItem is a call as the model wrote it.
type callItem struct {
	id      string
	name    registry.Name
	payload abi.Payload
	// defect is why it cannot run, though it can be answered.
	defect error
}

// itemFields has the members of an item that a call needs, as JSON.
type itemFields struct {
	itemType, callID, name, namespace, arguments, input, execution []byte
}

func (f *itemFields) member(key string) *[]byte {
	switch key {
	case "type":
		return &f.itemType
	case "call_id":
		return &f.callID
	case "name":
		return &f.name
	case "namespace":
		return &f.namespace
	case "arguments":
		return &f.arguments
	case "input":
		return &f.input
	case "execution":
		return &f.execution
	}
	return nil
}

func (f *itemFields) read(item []byte) error {
	// From a bytes.Buffer the decoder reads in place. Repeated keys in a
	// search's arguments are left to the schema check, which answers the model.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(item), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return errors.New("it is not a JSON object")
	}
	for {
		key, err := decoder.ReadToken()
		if err != nil {
			return fmt.Errorf("it is not valid JSON: %w", err)
		}
		if key.Kind() == '}' {
			break
		}
		name := key.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return fmt.Errorf("it is not valid JSON: %w", err)
		}
		if member := f.member(name); member != nil {
			if *member != nil {
				return fmt.Errorf("it has the key %q twice", name)
			}
			end := int(decoder.InputOffset())
			*member = item[end-len(value) : end]
		}
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("something follows the end of its JSON object")
	}
	return nil
}

// decodeItem returns nil for an item that is not a call for the host to run.
func decodeItem(item []byte) (*callItem, error) {
	var fields itemFields
	if err := fields.read(item); err != nil {
		return nil, err
	}
	call := new(callItem)
	text := func(key string, value []byte) string {
		text, ok := jsonio.Unquote(value)
		if !ok && call.defect == nil {
			call.defect = fmt.Errorf("the call's %q is missing or is not a string", key)
		}
		return text
	}
	itemType, _ := jsonio.Unquote(fields.itemType)
	switch itemType {
	case "function_call":
		call.name.Name = text("name", fields.name)
		call.payload = abi.Payload{Kind: abi.KindFunction, Text: text("arguments", fields.arguments)}
	case "custom_tool_call":
		call.name.Name = text("name", fields.name)
		call.payload = abi.Payload{Kind: abi.KindCustom, Text: text("input", fields.input)}
	case "tool_search_call":
		if execution, _ := jsonio.Unquote(fields.execution); execution == "server" {
			return nil, nil
		}
		call.name.Name, fields.namespace = "tool_search", nil
		call.payload = abi.Payload{Kind: abi.KindSearch, Text: string(fields.arguments)}
	default:
		return nil, nil
	}
	if fields.namespace != nil && string(fields.namespace) != "null" {
		call.name.Namespace = text("namespace", fields.namespace)
	}
	if call.id, _ = jsonio.Unquote(fields.callID); call.id == "" {
		return nil, fmt.Errorf(`the %s of %s has no "call_id" to answer to`, itemType, excerpt.Quote(call.name.String()))
	}
	return call, nil
}

// encodeOutput returns the item that answers a payload of that kind.
func encodeOutput(kind abi.Kind, result *Result) json.RawMessage {
	size := 128 + len(result.CallID)
	for _, part := range result.Content {
		size += 64 + len(part.Text) + len(part.Text)/8 + base64.StdEncoding.EncodedLen(len(part.Data))
	}
	item := append(make([]byte, 0, size), `{"type":`...)
	switch kind {
	case abi.KindSearch:
		item = append(item, `"tool_search_output"`...)
	case abi.KindCustom:
		item = append(item, `"custom_tool_call_output"`...)
	default:
		item = append(item, `"function_call_output"`...)
	}
	item = jsonio.AppendString(append(item, `,"call_id":`...), result.CallID)

	if kind == abi.KindSearch {
		// This item has no room for a message, so a failure finds nothing.
		var found struct{ Tools json.RawMessage }
		if !result.Success || json.Unmarshal(result.Output.Value, &found) != nil || found.Tools == nil {
			found.Tools = json.RawMessage("[]")
		}
		return fmt.Appendf(item, `,"status":"completed","execution":"client","tools":%s}`, found.Tools)
	}
	item = append(item, `,"output":`...)
	if parts := result.Content; len(parts) == 1 && parts[0].Type == abi.PartText {
		return append(jsonio.AppendString(item, parts[0].Text), '}')
	}
	item = append(item, '[')
	for i, part := range result.Content {
		if i > 0 {
			item = append(item, ',')
		}
		if part.Type == abi.PartImage {
			item = jsonio.AppendString(append(item, `{"type":"input_image","detail":"auto","image_url":`...), "data:"+part.MediaType+";base64,")
			item = append(base64.StdEncoding.AppendEncode(item[:len(item)-1], part.Data), `"}`...)
		} else {
			item = append(jsonio.AppendString(append(item, `{"type":"input_text","text":`...), part.Text), '}')
		}
	}
	return append(item, "]}"...)
}
