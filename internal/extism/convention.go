package extism

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/internal/rewrite"
)

// A Convention says how a plugin's exports make tools.
type Convention string

// The conventions.
const (
	Plain Convention = "plain"  // each export is a tool
	V1    Convention = "mcp-v1" // mcp.run, and hyper-mcp's first
	V2    Convention = "mcp-v2" // hyper-mcp's second
)

// Valid reports whether c is one of the conventions.
func (c Convention) Valid() bool { return c == Plain || c == V1 || c == V2 }

const (
	exportStart        = "_start"
	exportInitialize   = "_initialize"
	exportConstructors = "__wasm_call_ctors"
	exportHaskell      = "hs_init"
)

// IsPlugin reports whether a module is built for Extism.
func IsPlugin(info *rewrite.Info) bool {
	return slices.ContainsFunc(info.Imports, func(i rewrite.Import) bool { return i.Module == EnvModule || i.Module == UserModule })
}

// callable returns the exports that Extism can call, less those of toolchains.
func callable(info *rewrite.Info) (names []string) {
	for _, export := range info.Exports {
		name := export.Name
		plumbing := name == exportInitialize || name == "hs_exit" || strings.HasPrefix(name, "__") || strings.HasPrefix(name, "asyncify_")
		if !plumbing && (export.Signature == "()->(i32)" || export.Signature == "()->()") {
			names = append(names, name)
		}
	}
	return names
}

// ConventionOf tells a plugin's convention from its exports.
func ConventionOf(info *rewrite.Info) Convention {
	switch names := callable(info); {
	case slices.Contains(names, "describe") && slices.Contains(names, "call"):
		return V1
	case slices.Contains(names, "list_tools") && slices.Contains(names, "call_tool"):
		return V2
	}
	return Plain
}

// PlainTools returns the tools of a plain plugin. _start is one only if it is alone.
func PlainTools(info *rewrite.Info) (tools []abi.Tool) {
	names := callable(info)
	for _, name := range names {
		if name != exportStart || len(names) == 1 {
			tools = append(tools, abi.Tool{
				Name: name, Description: fmt.Sprintf("Calls the plugin's function %s.", name),
				InputSchema: `{"type":"object","additionalProperties":false,"properties":{"input":{"type":"string","description":"the function's input"}}}`,
			})
		}
	}
	return tools
}

// ListRequest returns the export that lists the tools of V1 or V2, and its input.
func (c Convention) ListRequest() (export string, input []byte) {
	if c == V1 {
		return "describe", nil
	}
	return "list_tools", []byte(`{"context":{"id":1,"_meta":{}}}`)
}

// CallRequest returns the export that runs a tool, and its input.
func (c Convention) CallRequest(tool, arguments, callID string) (export string, input []byte, err error) {
	arguments = cmp.Or(strings.TrimSpace(arguments), "{}")
	if !jsonio.IsObject([]byte(arguments)) {
		return "", nil, fmt.Errorf("the arguments of %s are not a JSON object", tool)
	}
	switch name := jsonio.AppendString(nil, tool); c {
	case V1:
		return "call", fmt.Appendf(nil, `{"method":"tools/call","params":{"name":%s,"arguments":%s}}`, name, arguments), nil
	case V2:
		// A plugin reports progress only if it has a token for it.
		return "call_tool", fmt.Appendf(nil, `{"request":{"name":%s,"arguments":%s},"context":{"id":1,"_meta":{"progressToken":%s}}}`,
			name, arguments, jsonio.AppendString(nil, callID)), nil
	}
	var plain struct{ Input string }
	if err := json.Unmarshal([]byte(arguments), &plain); err != nil {
		return "", nil, fmt.Errorf("wrong arguments: %w", err)
	}
	return tool, []byte(plain.Input), nil
}
