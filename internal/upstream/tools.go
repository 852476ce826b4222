package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/internal/schema"
	"github.com/wasmhost/wasmhost/registry"
)

// Bounds on a server's list, far above real ones.
const (
	maxUpstreamTools       = 2000
	maxUpstreamList        = 16 << 20
	maxUpstreamDescription = 16 << 10
	maxUpstreamRefusals    = 5
)

// A definition is what we take of a listed tool. Its hints are left
// out: nothing holds a server to them.
type definition struct{ name, description, input, output string }

type page struct {
	Tools []struct {
		Name         string          `json:"name"`
		Description  string          `json:"description"`
		InputSchema  json.RawMessage `json:"inputSchema"`
		OutputSchema json.RawMessage `json:"outputSchema"`
	} `json:"tools"`
}

// listTools returns the server's tools, and in refused why any were left out.
func (c *connection) listTools() (tools []registry.Executor, refused, err error) {
	about := c.session.InitializeResult()
	if about.Capabilities == nil || about.Capabilities.Tools == nil {
		return nil, nil, nil
	}
	definitions, err := c.listDefinitions()
	if err != nil {
		return nil, nil, err
	}
	var refusals []error
	taken, instructions := map[string]bool{}, prose(c.scrub(about.Instructions))
	for _, definition := range definitions {
		tool, err := definition.checked()
		if err == nil && taken[tool.Name] {
			err = errors.New("an earlier one has that name")
		}
		if err != nil {
			refusals = append(refusals, fmt.Errorf("its tool %s is left out: %w", excerpt.Quote(definition.name), err))
			continue
		}
		taken[tool.Name] = true
		tools = append(tools, &remoteTool{link: c.link, remote: definition.name,
			name: registry.Name{Namespace: c.link.Name, Name: tool.Name},
			spec: registry.ToolSpec(c.link.Name, instructions, tool)})
	}
	if more := len(refusals) - maxUpstreamRefusals; more > 0 {
		refusals = append(refusals[:maxUpstreamRefusals], fmt.Errorf("and so are %d more", more))
	}
	return tools, errors.Join(refusals...), nil
}

func (c *connection) listDefinitions() (definitions []definition, err error) {
	for cursor, size, pages := "", 0, 1; ; pages++ {
		var listed *sdk.ListToolsResult
		text, err := c.exchange(c.ctx, nil, func(ctx context.Context, _ string) (err error) {
			listed, err = c.session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
			return err
		})
		if err != nil {
			return nil, err
		}
		// The SDK would answer from its cache, and hide that the server is gone.
		listed.TTLMs = 0
		var page page
		if err := json.Unmarshal([]byte(text), &page); err != nil {
			return nil, fmt.Errorf("its list of tools is malformed: %w", err)
		}
		for _, tool := range page.Tools {
			definitions = append(definitions, definition{tool.Name, tool.Description, string(tool.InputSchema), string(tool.OutputSchema)})
		}
		if size += len(text); size > maxUpstreamList || max(pages, len(definitions)) > maxUpstreamTools {
			return nil, fmt.Errorf("its list passes %d tools or pages, or %d MiB", maxUpstreamTools, maxUpstreamList>>20)
		}
		if cursor = listed.NextCursor; cursor == "" {
			return definitions, nil
		}
	}
}

var (
	toolNameForm = regexp.MustCompile(`^[A-Za-z0-9_./-]{1,128}$`)
	// Model APIs refuse these two, which MCP servers use.
	separators = strings.NewReplacer(".", "_", "/", "_")
)

func (d definition) checked() (tool abi.Tool, err error) {
	if !toolNameForm.MatchString(d.name) {
		return tool, errors.New("a name must be 1 to 128 letters, digits, _, -, . or /")
	}
	if err := checkUpstreamSchema(d.input); err != nil {
		return tool, err
	}
	tool = abi.Tool{Name: separators.Replace(d.name), Description: prose(d.description), InputSchema: d.input}
	// The tool works without this one.
	if checkUpstreamSchema(d.output) == nil {
		tool.OutputSchema = d.output
	}
	return tool, nil
}

func checkUpstreamSchema(text string) error {
	var root map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &root) != nil || string(root["type"]) != `"object"` {
		return errors.New(`its schema must have "type": "object"`)
	}
	return schema.Check([]byte(text))
}

// prose leaves a model no text that a person could not see too.
func prose(text string) string {
	return printable.Text(excerpt.Clip(text, maxUpstreamDescription))
}
