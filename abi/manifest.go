package abi

// A Manifest is what a module says of itself. It grants nothing.
type Manifest struct {
	Name        string `msgpack:"name" json:"name"`
	Version     string `msgpack:"version" json:"version,omitempty"`
	Description string `msgpack:"description" json:"description,omitempty"`
	// Namespace holds the tools. It is Name if empty; [DefaultNamespace]
	// puts them at the top level.
	Namespace string    `msgpack:"namespace" json:"namespace,omitempty"`
	Tools     []Tool    `msgpack:"tools" json:"tools"`
	Needs     []Need    `msgpack:"needs" json:"needs,omitempty"`
	Settings  []Setting `msgpack:"settings" json:"settings,omitempty"`
	Limits    Limits    `msgpack:"limits" json:"limits,omitzero"`
	// FreshStart asks for initialization to run before every call, instead of
	// once. It is slower, and random state seeded there no longer repeats.
	FreshStart bool `msgpack:"fresh_start" json:"fresh_start,omitempty"`
}

// A Tool describes one tool of a module.
type Tool struct {
	Name        string `msgpack:"name" json:"name"`
	Description string `msgpack:"description" json:"description,omitempty"`
	// Kind is KindFunction if empty.
	Kind Kind `msgpack:"kind" json:"kind,omitempty"`
	// InputSchema and OutputSchema are JSON Schemas, as text.
	InputSchema  string   `msgpack:"input_schema" json:"input_schema,omitempty"`
	OutputSchema string   `msgpack:"output_schema" json:"output_schema,omitempty"`
	Grammar      *Grammar `msgpack:"grammar" json:"grammar,omitempty"`
	// Exposure is ExposureDirect if empty.
	Exposure Exposure `msgpack:"exposure" json:"exposure,omitempty"`
	// Parallel lets the tool run beside other calls of its step.
	Parallel bool `msgpack:"parallel" json:"parallel,omitempty"`
	// ReadOnly makes its calls run without the grants to write files or storage.
	ReadOnly bool `msgpack:"read_only" json:"read_only,omitempty"`
	// SearchText replaces the text by which a tool search finds the tool.
	SearchText string `msgpack:"search_text" json:"search_text,omitempty"`
}

// A Grammar tells the model the form of a custom tool's text. Syntax is "lark"
// or "regex". The host does not enforce it.
type Grammar struct {
	Syntax     string `msgpack:"syntax" json:"syntax"`
	Definition string `msgpack:"definition" json:"definition"`
}

// An Exposure says where a tool appears, and so who may call it.
type Exposure string

// The exposures. A deferred tool is left out of the model's list, and found by
// a tool search. Only the embedding program can call a hidden one.
const (
	ExposureDirect            Exposure = "direct"
	ExposureDirectModelOnly   Exposure = "direct_model_only"
	ExposureDeferred          Exposure = "deferred"
	ExposureDeferredModelOnly Exposure = "deferred_model_only"
	ExposureCodeModeOnly      Exposure = "code_mode_only"
	ExposureHidden            Exposure = "hidden"
)

// Valid reports whether e is one of the exposures.
func (e Exposure) Valid() bool {
	switch e {
	case ExposureDirect, ExposureDirectModelOnly, ExposureDeferred,
		ExposureDeferredModelOnly, ExposureCodeModeOnly, ExposureHidden:
		return true
	}
	return false
}

// A Need is a grant that a module asks for, such as "read" or "net:{host}",
// where {host} stands for the value of that setting.
type Need struct {
	Grant  string `msgpack:"grant" json:"grant"`
	Reason string `msgpack:"reason" json:"reason,omitempty"`
	// Header or Query names the one place in a request where the secret of a
	// secret grant may go. With neither, it is the Authorization header.
	Header string `msgpack:"header" json:"header,omitempty"`
	Query  string `msgpack:"query" json:"query,omitempty"`
	// Unmet tells the model what the tools do without this grant, or without a
	// value for its secret. The host then puts it before their descriptions.
	Unmet string `msgpack:"unmet" json:"unmet,omitempty"`
}

// A Setting is a value that the user can give an extension. The guest sees it,
// so it is no place for a secret.
type Setting struct {
	Name        string `msgpack:"name" json:"name"`
	Description string `msgpack:"description" json:"description,omitempty"`
	Default     string `msgpack:"default" json:"default,omitempty"`
	Required    bool   `msgpack:"required" json:"required,omitempty"`
}

// Limits are those that a module wants raised. Zero asks for nothing.
type Limits struct {
	MemoryBytes int64 `msgpack:"memory_bytes" json:"memory_bytes,omitempty"`
	TimeoutMS   int64 `msgpack:"timeout_ms" json:"timeout_ms,omitempty"`
}

// A Step is the input of [ExportTools].
type Step struct {
	Settings map[string]string `msgpack:"settings"`
}

// A StepTools is the answer of [ExportTools]: the tools that this step has.
type StepTools struct {
	Tools []Offer `msgpack:"tools"`
	Error *Error  `msgpack:"error"`
}

// An Offer names a tool of the manifest. An empty Exposure keeps the manifest's.
type Offer struct {
	Name     string   `msgpack:"name"`
	Exposure Exposure `msgpack:"exposure"`
}
