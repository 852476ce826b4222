package registry

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
)

// A FlatTool is a tool as a plain function, for APIs without namespaces or
// custom tools. Its JSON is a Chat Completions function definition.
type FlatTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	// Tool has the rest: its traits, its output schema.
	Tool *Tool `json:"-"`
}

const customInput = `{"type":"object","properties":{"input":{"type":"string","description":"The text to give the tool."}},"required":["input"],"additionalProperties":false}`

// InputSchema returns the schema of a function call of the tool. A custom tool
// then takes its text as the one argument, "input".
func (t *Tool) InputSchema() string {
	if t.Spec.Type == SpecCustom {
		return customInput
	}
	return cmp.Or(t.Spec.Parameters, anyObject)
}

// Flat returns the tool as a plain function.
func (t *Tool) Flat() FlatTool {
	flat := FlatTool{Name: t.FlatName, Description: t.Spec.Description, Parameters: json.RawMessage(t.InputSchema()), Tool: t}
	if grammar := t.Spec.Grammar; grammar != nil {
		flat.Description += fmt.Sprintf("\n\nThe input follows this %s grammar:\n%s", grammar.Syntax, grammar.Definition)
	}
	return flat
}

// Flat returns the model's list as plain functions. Such a model can call only
// what is listed, so the deferred tools that an earlier step's search found
// are there too. The provider's own web search has no flat form.
func (p *Plan) Flat() []FlatTool {
	flat := []FlatTool{}
	for _, tool := range p.tools {
		if p.lists(tool) || tool.deferred() && p.found[tool.Name] {
			flat = append(flat, tool.Flat())
		}
	}
	return flat
}

const (
	maxFlatName = 64
	hashBytes   = 4
)

// plainFlatName is the flat name of most tools.
func plainFlatName(name Name) string {
	if name.Namespace == "" {
		return name.Name
	}
	return name.Namespace + "__" + name.Name
}

// freeFlatName adds a hash to any name that it has to alter, so that the
// result does not depend on which other tools are there.
func (p *Plan) freeFlatName(name Name) string {
	plain := plainFlatName(name)
	flat := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, plain)
	if flat == plain && len(flat) <= maxFlatName && p.byFlat[flat] == nil {
		return flat
	}
	if room := maxFlatName - 1 - 2*hashBytes; len(flat) > room {
		// The end is kept too, since that is where the tool's own name is.
		flat = flat[:room/2] + flat[len(flat)-(room-room/2):]
	}
	for attempt := 0; ; attempt++ {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", name.Namespace, name.Name, attempt))
		if hashed := fmt.Sprintf("%s_%x", flat, sum[:hashBytes]); p.byFlat[hashed] == nil {
			return hashed
		}
	}
}
