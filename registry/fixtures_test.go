package registry

import (
	"context"
	"reflect"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
)

// A fake is a tool that says of itself whatever a test sets.
type fake struct {
	name   Name
	spec   Spec
	traits Traits
}

func (f fake) Name() Name                                     { return f.name }
func (f fake) Spec() Spec                                     { return f.spec }
func (f fake) Traits() Traits                                 { return f.traits }
func (f fake) Tools() []Executor                              { return []Executor{f} }
func (f fake) Execute(context.Context, *Call) (Output, error) { return Output{}, nil }

func (f fake) of(extension string) fake           { f.traits.Extension = extension; return f }
func (f fake) exposed(exposure abi.Exposure) fake { f.traits.Exposure = exposure; return f }

func described(namespace string, tool abi.Tool) fake {
	return fake{name: Name{Namespace: namespace, Name: tool.Name}, spec: ToolSpec(namespace, "", tool), traits: Traits{Exposure: tool.Exposure}}
}

func named(dotted string) fake {
	if namespace, name, ok := strings.Cut(dotted, "."); ok {
		return described(namespace, abi.Tool{Name: name})
	}
	return described("", abi.Tool{Name: dotted})
}

type perStep struct {
	List
	returns List
	err     error
}

func (p perStep) StepTools(context.Context, Stores) ([]Executor, error) { return p.returns, p.err }

var canSearch = Facts{Model: Model{ToolSearch: true}}

func planOf(facts Facts, contributors ...Contributor) *Plan {
	return NewBuilder().Tools(contributors...).Build().Plan(context.Background(), PlanConfig{Facts: facts})
}

func namesOf(tools []*Tool) string {
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Name.String())
	}
	return strings.Join(names, " ")
}

// outline is like "a ns(b c) <web_search>".
func outline(specs []Spec) string {
	var names []string
	for _, spec := range specs {
		switch spec.Type {
		case SpecNamespace:
			names = append(names, spec.Name+"("+outline(spec.Tools)+")")
		case SpecToolSearch, SpecWebSearch:
			names = append(names, "<"+string(spec.Type)+">")
		default:
			names = append(names, spec.Name)
		}
	}
	return strings.Join(names, " ")
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func says(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q does not say %q", text, phrase)
		}
	}
}
