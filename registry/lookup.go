package registry

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/suggest"
)

// ErrUnknownTool is wrapped by the errors of [Plan.Lookup] and [Plan.Resolve].
var ErrUnknownTool = errors.New("unknown tool")

// Lookup returns the tool that a call names; a name without a namespace may be
// a flat one. To a caller that it is not exposed to, a tool is as unknown as
// one that does not exist.
func (p *Plan) Lookup(name Name, caller Caller) (*Tool, error) {
	name = name.Canonical()
	tool := p.byName[name]
	if tool == nil && name.Namespace == "" {
		tool = p.byFlat[name.Name]
	}
	if tool != nil && tool.ExposedTo(caller) {
		return tool, nil
	}
	var names []Name
	for _, tool := range p.tools {
		if tool.ExposedTo(caller) {
			names = append(names, tool.Name)
		}
	}
	return nil, fmt.Errorf("%w %s%s", ErrUnknownTool, excerpt.Quote(name.String()), p.didYouMean(name.String(), names))
}

// Resolve returns the tool that a person means: "namespace.name", a flat name,
// or a bare name that only one tool has. Hidden tools count. The error says
// why a known tool is missing, or suggests the nearest name.
func (p *Plan) Resolve(typed string) (*Tool, error) {
	switch names := p.meant(typed, p.names()); len(names) {
	case 1:
		return p.byName[names[0]], nil
	case 0:
		why := p.Explain(typed)[0]
		return nil, fmt.Errorf("%w %s: %s; %s", ErrUnknownTool, excerpt.Quote(typed), why.Reason, why.Fix)
	default:
		var choices []string
		for _, name := range names[:min(len(names), 10)] {
			choices = append(choices, p.byName[name].FlatName)
			if name.String() != typed {
				choices[len(choices)-1] = name.String()
			}
		}
		return nil, fmt.Errorf("%w %s: several tools have that name; say which: %s",
			ErrUnknownTool, excerpt.Quote(typed), strings.Join(choices, ", "))
	}
}

func (p *Plan) names() []Name {
	names := make([]Name, len(p.tools))
	for i, tool := range p.tools {
		names[i] = tool.Name
	}
	return names
}

func (p *Plan) flatName(name Name) string {
	if tool := p.byName[name]; tool != nil {
		return tool.FlatName
	}
	return plainFlatName(name)
}

// meant returns the names that typed matches in the most exact spelling that
// matches any.
func (p *Plan) meant(typed string, names []Name) []Name {
	for _, spelled := range []func(Name) bool{
		func(n Name) bool { return n.String() == typed || n.Namespace == "" && "functions."+n.Name == typed },
		func(n Name) bool { return p.flatName(n) == typed },
		func(n Name) bool { return n.Name == typed },
	} {
		if matches := slices.DeleteFunc(slices.Clone(names), func(n Name) bool { return !spelled(n) }); len(matches) > 0 {
			return matches
		}
	}
	return nil
}

func (p *Plan) didYouMean(typed string, names []Name) string {
	if nearest := p.nearest(typed, names); nearest != "" {
		return fmt.Sprintf("; did you mean %s?", excerpt.Quote(nearest))
	}
	return ""
}

// nearest answers in the spelling that was typed, since a model with the flat
// view knows no other.
func (p *Plan) nearest(typed string, names []Name) string {
	spell := Name.String
	if strings.Contains(typed, "__") {
		spell = p.flatName
	}
	full, bare := make([]string, len(names)), make([]string, len(names))
	for i, name := range names {
		full[i], bare[i] = spell(name), name.Name
	}
	if nearest := suggest.Nearest(typed, full); nearest != "" {
		return nearest
	}
	if nearest := suggest.Nearest(typed[strings.LastIndexByte(typed, '.')+1:], bare); nearest != "" {
		return full[slices.Index(bare, nearest)]
	}
	return ""
}
