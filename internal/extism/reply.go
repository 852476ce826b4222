package extism

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/parts"
	"github.com/wasmhost/wasmhost/registry"
)

// maxEntries bounds the tools of a list and the parts of a result.
const maxEntries = 10_000

// A list stops at maxEntries, since a few bytes of JSON make a large entry.
type list[Entry any] []Entry

func (l *list[Entry]) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if open, _ := decoder.Token(); open != nil && open != json.Delim('[') {
		return fmt.Errorf("%s is not a list", clipped(data))
	}
	for *l = (list[Entry]{}); decoder.More(); {
		if len(*l) == maxEntries {
			return fmt.Errorf("a list has more than %d entries", maxEntries)
		}
		var entry Entry
		if err := decoder.Decode(&entry); err != nil {
			return err
		}
		*l = append(*l, entry)
	}
	return nil
}

func clipped(data []byte) string { return excerpt.Quote(string(data[:min(len(data), 200)])) }

// ParseTools reads the answer to a ListRequest. It checks only the JSON: an
// entry that is no tool is a fault, and costs no other.
func ParseTools(answer []byte) (tools []abi.Tool, faults []error, err error) {
	var listed struct {
		Tools list[json.RawMessage]
		Name  string
	}
	if err := json.Unmarshal(answer, &listed); err != nil {
		return nil, nil, fmt.Errorf("its list of tools, %s, is malformed: %w", clipped(answer), err)
	}
	if listed.Tools == nil && listed.Name != "" {
		listed.Tools = append(listed.Tools, answer)
	}
	for n, entry := range listed.Tools {
		var tool struct {
			Name, Description, Title  string
			InputSchema, OutputSchema json.RawMessage
		}
		if err := json.Unmarshal(entry, &tool); err != nil {
			faults = append(faults, fmt.Errorf("entry %d of its list is malformed: %w", n+1, err))
			continue
		}
		// Its annotations are claims, and are not read.
		tools = append(tools, abi.Tool{
			Name: tool.Name, Description: cmp.Or(tool.Description, tool.Title),
			InputSchema: objectSchema(tool.InputSchema), OutputSchema: string(unlessNull(tool.OutputSchema)),
		})
	}
	return tools, faults, nil
}

func unlessNull(value json.RawMessage) json.RawMessage {
	if string(value) == "null" {
		return nil
	}
	return value
}

// objectSchema supplies the type that plugins often leave out.
func objectSchema(schema json.RawMessage) string {
	var root struct {
		Type json.RawMessage `json:"type"`
	}
	if schema = unlessNull(schema); schema == nil || json.Unmarshal(schema, &root) != nil || root.Type != nil {
		return string(schema)
	}
	if rest := bytes.TrimSpace(schema[1:]); rest[0] != '}' {
		return `{"type":"object",` + string(rest)
	}
	return ""
}

// content is a part of an MCP result, or the resource embedded in one.
type content struct {
	Type, MimeType, URI string
	Text                *string
	Data, Blob          []byte
}

// ParseOutput reads the answer to a CallRequest. What has an image type of models
// becomes an image.
func (c Convention) ParseOutput(answer []byte) (registry.Output, error) {
	if c == Plain {
		return plainOutput(answer), nil
	}
	var result struct {
		Content list[struct {
			content
			Resource *content
		}]
		StructuredContent json.RawMessage
		IsError           bool
	}
	err := json.Unmarshal(answer, &result)
	if err == nil && result.Content == nil && result.StructuredContent == nil && !result.IsError {
		err = errors.New("it has no content")
	}
	if err != nil {
		return registry.Output{}, fmt.Errorf("the plugin's reply, %s, is not an MCP result: %w", clipped(answer), err)
	}
	output := registry.Output{Value: unlessNull(result.StructuredContent), Failed: result.IsError}
	for _, entry := range result.Content {
		output.Content = append(output.Content, cmp.Or(entry.Resource, &entry.content).part())
	}
	if output.Value != nil && !utf8.Valid(output.Value) {
		output.Value = bytes.ToValidUTF8(output.Value, []byte("\uFFFD"))
	}
	return output, nil
}

func (c *content) part() abi.Part {
	data := c.Data
	if data == nil {
		data = c.Blob
	}
	switch {
	case len(data) > 0 && parts.IsImageType(c.MimeType):
		return abi.Part{Type: abi.PartImage, MediaType: c.MimeType, Data: data}
	case c.Text != nil:
		return abi.Part{Type: abi.PartText, Text: *c.Text}
	case len(data) == 0 && c.URI != "":
		return abi.Part{Type: abi.PartText, Text: c.URI}
	}
	return abi.Part{Type: abi.PartText, Text: fmt.Sprintf(
		"[%d bytes of type %s, which a model cannot take]", len(data), excerpt.Quote(cmp.Or(c.MimeType, c.Type)))}
}

func plainOutput(answer []byte) registry.Output {
	if utf8.Valid(answer) {
		return registry.Text(string(answer))
	}
	if mediaType := http.DetectContentType(answer); parts.IsImageType(mediaType) {
		return registry.Output{Content: []abi.Part{{Type: abi.PartImage, MediaType: mediaType, Data: answer}}}
	}
	return registry.Output{Value: fmt.Appendf(nil, `{"base64":%q}`, base64.StdEncoding.EncodeToString(answer))}
}
