package dispatch

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/registry"
)

// A request is what a line asks for.
type request interface {
	// prepare checks what decoding could not.
	prepare() error
}

type bareItem json.RawMessage

func (bareItem) prepare() error { return nil }

// A control has the members of every control line.
type control struct {
	Type string          `json:"type"`
	ID   json.RawMessage `json:"id"`
}

func (control) prepare() error { return nil }

type cancelRequest struct{ control }

type toolsRequest struct {
	control
	Flat bool `json:"flat"`
}

type stepRequest struct {
	control
	Items []json.RawMessage `json:"items"`
}

func (r *stepRequest) prepare() error {
	if r.Items == nil {
		return errors.New(`it has no "items": give the list of what the model wrote`)
	}
	return nil
}

type turnRequest struct {
	control
	Model           string          `json:"model"`
	ReasoningEffort string          `json:"reasoning_effort"`
	Truncation      *abi.Truncation `json:"truncation"`
}

func (r *turnRequest) prepare() error {
	if t := r.Truncation; t != nil && (t.Limit < 0 || t.Limit > 0 && t.Unit != abi.UnitBytes && t.Unit != abi.UnitTokens) {
		return errors.New(`"truncation" needs a "unit" of "bytes" or "tokens", and a "limit" that is not negative`)
	}
	return nil
}

func (r *turnRequest) over(config host.TurnConfig) host.TurnConfig {
	config.Model = cmp.Or(r.Model, config.Model)
	config.ReasoningEffort = cmp.Or(r.ReasoningEffort, config.ReasoningEffort)
	if r.Truncation != nil {
		config.Truncation = *r.Truncation
	}
	return config
}

type sessionRequest struct {
	control
	SessionID string            `json:"session_id"`
	History   []json.RawMessage `json:"history"`
	Tools     []dynamicTool     `json:"tools"`
	Client    struct {
		Name        string `json:"name"`
		Elicitation bool   `json:"elicitation"`
	} `json:"client"`
}

// A dynamicTool is written like a tool of the Responses API.
type dynamicTool struct {
	Type        abi.Kind        `json:"type"`
	Namespace   string          `json:"namespace"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	Exposure    abi.Exposure    `json:"exposure"`
	Parallel    bool            `json:"parallel"`
}

func (r *sessionRequest) prepare() error {
	for i, tool := range r.Tools {
		switch {
		case tool.Name == "":
			return fmt.Errorf(`tool %d has no "name"`, i+1)
		case tool.Type != "" && tool.Type != abi.KindFunction && tool.Type != abi.KindCustom:
			return fmt.Errorf(`the "type" of %s is neither "function" nor "custom"`, excerpt.Quote(tool.Name))
		case tool.Parameters != nil && !jsonio.IsObject(tool.Parameters):
			return fmt.Errorf(`the "parameters" of %s are not a JSON Schema object`, excerpt.Quote(tool.Name))
		}
	}
	return nil
}

func (r *sessionRequest) config() host.Config {
	config := host.Config{ID: r.SessionID, History: r.History, Client: host.Client{Name: r.Client.Name}}
	for _, tool := range r.Tools {
		config.Dynamic = append(config.Dynamic, host.DynamicTool{Namespace: tool.Namespace, Tool: abi.Tool{
			Name: tool.Name, Description: tool.Description, Kind: tool.Type,
			InputSchema: string(tool.Parameters), Exposure: tool.Exposure, Parallel: tool.Parallel,
		}})
	}
	return config
}

type answerRequest struct {
	control
	CallID  string          `json:"call_id"`
	Output  json.RawMessage `json:"output"`
	Success *bool           `json:"success"`

	output    registry.Output
	delivered bool
}

var errOutput = errors.New(`"output" must be a string, or a list of input_text parts and input_image parts with base64 data URLs`)

func (r *answerRequest) prepare() (err error) {
	if r.CallID == "" {
		return errors.New(`it has no "call_id": copy that of the dynamic_call`)
	}
	r.output.Failed = r.Success != nil && !*r.Success
	r.output.Content, err = partsOf(r.Output)
	return err
}

func partsOf(output json.RawMessage) (parts []abi.Part, err error) {
	if text, ok := jsonio.Unquote(output); ok {
		return registry.Text(text).Content, nil
	}
	var wire []struct {
		Type string `json:"type"`
		Text string `json:"text"`
		URL  string `json:"image_url"`
	}
	if json.Unmarshal(output, &wire) != nil || wire == nil {
		return nil, errOutput
	}
	for _, part := range wire {
		if part.Type == "input_text" {
			parts = append(parts, abi.Part{Type: abi.PartText, Text: part.Text})
			continue
		}
		scheme, encoded, _ := strings.Cut(part.URL, ";base64,")
		mediaType, inline := strings.CutPrefix(scheme, "data:")
		data, err := base64.StdEncoding.DecodeString(encoded)
		if part.Type != "input_image" || !inline || len(data) == 0 || err != nil {
			return nil, errOutput
		}
		parts = append(parts, abi.Part{Type: abi.PartImage, MediaType: mediaType, Data: data})
	}
	return parts, nil
}
