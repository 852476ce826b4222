package abi

// A ToolCall is the snapshot that a guest gets of its call.
type ToolCall struct {
	TurnID string   `msgpack:"turn_id"`
	CallID string   `msgpack:"call_id"`
	Tool   ToolName `msgpack:"tool"`
	Model  string   `msgpack:"model"`
	// TurnMetadata is a JSON object in pure ASCII, or empty.
	TurnMetadata string     `msgpack:"turn_metadata"`
	Truncation   Truncation `msgpack:"truncation"`
	Source       Source     `msgpack:"source"`
	// HasHistory says whether the history host function will answer.
	HasHistory   bool          `msgpack:"has_history"`
	Environments []Environment `msgpack:"environments"`
	Payload      Payload       `msgpack:"payload"`
	// Settings has the user's values over the manifest's defaults.
	Settings map[string]string `msgpack:"settings"`
	// Secrets has a placeholder for each secret that is granted and bound.
	Secrets map[string]string `msgpack:"secrets"`
}

// DefaultNamespace is how the default namespace is spelled where the empty
// string cannot say it.
const DefaultNamespace = "functions"

// A ToolName names a tool. The empty namespace and [DefaultNamespace] are the same.
type ToolName struct {
	Namespace string `msgpack:"namespace" json:"namespace,omitempty"`
	Name      string `msgpack:"name" json:"name"`
}

// Canonical returns n with the default namespace spelled as the empty string,
// so that equal names compare equal.
func (n ToolName) Canonical() ToolName {
	if n.Namespace == DefaultNamespace {
		n.Namespace = ""
	}
	return n
}

// String returns "namespace.name", or the bare name in the default namespace.
func (n ToolName) String() string {
	if n = n.Canonical(); n.Namespace == "" {
		return n.Name
	}
	return n.Namespace + "." + n.Name
}

// A Kind says what a tool takes.
type Kind string

// The kinds of tool and of payload. A guest never sees KindSearch.
const (
	KindFunction Kind = "function"    // JSON arguments
	KindCustom   Kind = "custom"      // free text
	KindSearch   Kind = "tool_search" // the JSON arguments of a tool search
)

// A Payload is the input of a call.
type Payload struct {
	Kind Kind   `msgpack:"kind" json:"kind"`
	Text string `msgpack:"text" json:"text"`
}

// A SourceKind says who made a call.
type SourceKind string

// The makers of a call.
const (
	SourceDirect   SourceKind = "direct"    // the model, or the embedding program
	SourceCodeMode SourceKind = "code_mode" // a script that the model wrote
)

// A Source says where a call came from. The ids are set in Code Mode only.
type Source struct {
	Kind         SourceKind `msgpack:"kind" json:"kind"`
	CellID       string     `msgpack:"cell_id" json:"cell_id,omitempty"`
	NestedCallID string     `msgpack:"nested_call_id" json:"nested_call_id,omitempty"`
}

// A Unit is what a [Truncation] counts.
type Unit string

// The units of a truncation policy. A token counts as four bytes.
const (
	UnitBytes  Unit = "bytes"
	UnitTokens Unit = "tokens"
)

// A Truncation is the policy for how much of an output the model reads.
// A Limit of zero means no policy.
type Truncation struct {
	Unit  Unit `msgpack:"unit" json:"unit,omitempty"`
	Limit int  `msgpack:"limit" json:"limit,omitempty"`
}

// Budget returns how many bytes a response from source may have, given the
// tool's own maximum. A script gets that maximum. The model gets no more than
// 1.2 times the policy, rounded up in the policy's unit.
func (t Truncation) Budget(source Source, maximum int) int {
	// The third test also keeps the products below from overflowing.
	if source.Kind == SourceCodeMode || t.Limit <= 0 || t.Limit >= maximum {
		return maximum
	}
	units, size := uint64(t.Limit)+(uint64(t.Limit)+4)/5, uint64(1)
	if t.Unit == UnitTokens {
		size = 4
	}
	if units > uint64(maximum)/size {
		return maximum
	}
	return int(units * size)
}

// An Environment is a place where files are.
type Environment struct {
	ID string `msgpack:"id" json:"id"`
	// Cwd is the absolute working directory, with forward slashes.
	Cwd string `msgpack:"cwd" json:"cwd"`
	// Sandbox has the entries of the sandbox context. It informs and does not
	// promise: grants and protected names narrow it further.
	Sandbox []PathRule `msgpack:"sandbox" json:"sandbox,omitempty"`
}

// A PathRule gives "read", "write" or "deny" for a path and all beneath it.
type PathRule struct {
	Path   string `msgpack:"path" json:"path"`
	Access string `msgpack:"access" json:"access"`
}
