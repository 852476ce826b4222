package registry

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/jsonio"
)

// A Tool is an executor as a plan registered it. Do not change it.
type Tool struct {
	// Name is canonical: the default namespace is empty.
	Name Name
	// FlatName matches [A-Za-z0-9_-]{1,64}, and is unique in the plan.
	FlatName string
	// Spec is the tool's own, without the namespace around it.
	Spec                 Spec
	NamespaceDescription string
	// Traits has an Exposure even if the executor gave none.
	Traits   Traits
	Source   Source
	Executor Executor
}

// Owner returns the tool's extension, or else its source.
func (t *Tool) Owner() string { return cmp.Or(t.Traits.Extension, string(t.Source)) }

// Context returns what a core tool adds to the model's context, or "".
func (t *Tool) Context() string {
	if executor, ok := t.Executor.(interface{ Context() string }); ok && t.Source == SourceCore {
		return executor.Context()
	}
	return ""
}

// A Caller is a side from which calls come.
type Caller int

// The callers.
const (
	CallerModel    Caller = iota // reaches direct and deferred tools
	CallerCodeMode               // reaches those not for the model only, and its own
	CallerEmbedder               // reaches every tool
)

// ExposedTo reports whether caller may call the tool.
func (t *Tool) ExposedTo(caller Caller) bool {
	switch t.Traits.Exposure {
	case abi.ExposureDirect, abi.ExposureDeferred:
		return true
	case abi.ExposureDirectModelOnly, abi.ExposureDeferredModelOnly:
		return caller == CallerModel || caller == CallerEmbedder
	case abi.ExposureCodeModeOnly:
		return caller == CallerCodeMode || caller == CallerEmbedder
	}
	return caller == CallerEmbedder
}

func (t *Tool) deferred() bool {
	return t.Traits.Exposure == abi.ExposureDeferred || t.Traits.Exposure == abi.ExposureDeferredModelOnly
}

// describe asks the executor about itself. The spec is still the executor's
// whole one until unwrap.
func (t *Tool) describe() error {
	if t.Executor == nil {
		return errors.New("an executor is nil")
	}
	t.Name = t.Executor.Name().Canonical()
	if executor, ok := t.Executor.(interface{ Traits() Traits }); ok {
		t.Traits = executor.Traits()
	}
	t.Traits.Exposure = cmp.Or(t.Traits.Exposure, abi.ExposureDirect)
	t.Spec = t.Executor.Spec()
	return nil
}

// unwrap finds the tool's own spec in what the executor gave, and checks it.
// The schemas that it shares with known, if not nil, have been checked before.
func (t *Tool) unwrap(known *Tool) error {
	if executor, ok := t.Executor.(interface{ defect() error }); ok && executor.defect() != nil {
		return executor.defect()
	}
	described, members := Name{}, []Spec{t.Spec}
	if t.Spec.Type == SpecNamespace {
		described.Namespace, members, t.NamespaceDescription = t.Spec.Name, t.Spec.Tools, t.Spec.Description
	}
	for _, member := range members {
		if described.Name = member.Name; member.Type == SpecToolSearch {
			described.Name = toolSearch.Name
		}
		if described.Canonical() == t.Name {
			t.Spec = member
			t.Spec.Name, t.Spec.DeferLoading = t.Name.Name, false
			return t.check(known)
		}
	}
	return fmt.Errorf("its name and its spec disagree: the spec describes %s", excerpt.Quote(described.String()))
}

func (t *Tool) check(known *Tool) error {
	spec := &t.Spec
	switch {
	case t.Name.Name == "":
		return errors.New("its name is empty")
	case !t.Traits.Exposure.Valid():
		return fmt.Errorf("%s is not an exposure", excerpt.Quote(string(t.Traits.Exposure)))
	case spec.Type != SpecFunction && spec.Type != SpecCustom && (spec.Type != SpecToolSearch || t.Name != toolSearch):
		return fmt.Errorf("its spec has the type %s, not function or custom", excerpt.Quote(string(spec.Type)))
	case known != nil && known.Spec.Parameters == spec.Parameters && known.Spec.OutputSchema == spec.OutputSchema:
		return nil
	// One schema that is not JSON would spoil the whole list.
	case spec.Parameters != "" && !jsonio.IsObject([]byte(spec.Parameters)):
		return errors.New("its input schema is not a JSON object")
	case spec.OutputSchema != "" && !jsonio.Valid([]byte(spec.OutputSchema)):
		return errors.New("its output schema is not JSON")
	}
	return nil
}
