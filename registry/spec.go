package registry

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/jsonio"
)

// A SpecType is the type of an entry in a Responses API tool list.
type SpecType string

// The types of spec. The provider runs SpecWebSearch, so no executor has it.
const (
	SpecFunction   SpecType = "function"
	SpecCustom     SpecType = "custom"
	SpecNamespace  SpecType = "namespace"
	SpecToolSearch SpecType = "tool_search"
	SpecWebSearch  SpecType = "web_search"
)

// A Spec tells a model of a tool. Its JSON is that of the Responses API.
type Spec struct {
	Type        SpecType
	Name        string
	Description string
	// Parameters is the JSON Schema of the arguments, as text. If it is
	// empty, any object will do.
	Parameters string
	// OutputSchema is the JSON Schema of an output's Value, or empty. It is
	// for scripts and MCP clients, and is left out of the JSON.
	OutputSchema string
	// Strict asks the provider to hold the model to Parameters.
	Strict bool
	// Grammar is the form of a custom tool's text, if it has one.
	Grammar *abi.Grammar
	// DeferLoading marks the specs that a tool search returns.
	DeferLoading bool
	// Tools are the members of a namespace.
	Tools []Spec
	// ExternalWebAccess lets the provider's web search go past its cache.
	ExternalWebAccess bool
}

const anyObject = `{"type":"object","properties":{}}`

// ToolSpec returns the spec of one tool of a manifest: a function or custom
// spec, inside a namespace spec unless the namespace is the default.
func ToolSpec(namespace, namespaceDescription string, tool abi.Tool) Spec {
	spec := Spec{Name: tool.Name, Description: tool.Description, OutputSchema: tool.OutputSchema}
	if tool.Kind == abi.KindCustom {
		spec.Type, spec.Grammar = SpecCustom, tool.Grammar
	} else {
		spec.Type, spec.Parameters = SpecFunction, tool.InputSchema
	}
	if isDefault(namespace) {
		return spec
	}
	return Spec{Type: SpecNamespace, Name: namespace, Description: namespaceDescription, Tools: []Spec{spec}}
}

func isDefault(namespace string) bool { return namespace == "" || namespace == abi.DefaultNamespace }

// MarshalJSON returns the spec as the Responses API takes it.
func (s Spec) MarshalJSON() ([]byte, error) {
	wire, err := s.wire()
	if err != nil {
		return nil, err
	}
	return jsonio.Marshal(wire)
}

type wireSpec struct {
	Type              SpecType        `json:"type"`
	Name              string          `json:"name,omitempty"`
	Execution         string          `json:"execution,omitempty"`
	Description       *string         `json:"description,omitempty"`
	Parameters        json.RawMessage `json:"parameters,omitempty"`
	Strict            *bool           `json:"strict,omitempty"`
	Format            *wireFormat     `json:"format,omitempty"`
	DeferLoading      bool            `json:"defer_loading,omitempty"`
	Tools             []Spec          `json:"tools,omitempty"`
	ExternalWebAccess *bool           `json:"external_web_access,omitempty"`
}

type wireFormat struct {
	Type string `json:"type"`
	*abi.Grammar
}

func (s Spec) wire() (wireSpec, error) {
	wire := wireSpec{Type: s.Type, Name: s.Name, Description: &s.Description, DeferLoading: s.DeferLoading}
	switch s.Type {
	case SpecFunction:
		wire.Parameters, wire.Strict = json.RawMessage(cmp.Or(s.Parameters, anyObject)), &s.Strict
	case SpecCustom:
		if s.Grammar != nil {
			wire.Format = &wireFormat{"grammar", s.Grammar}
		}
	case SpecNamespace:
		wire.Tools = s.Tools
	case SpecToolSearch:
		wire.Name, wire.Execution, wire.Parameters = "", "client", json.RawMessage(cmp.Or(s.Parameters, anyObject))
	case SpecWebSearch:
		wire = wireSpec{Type: s.Type, ExternalWebAccess: &s.ExternalWebAccess}
	default:
		return wire, fmt.Errorf("%q is not a type of spec", s.Type)
	}
	return wire, nil
}
