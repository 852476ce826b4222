package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/parts"
	"github.com/wasmhost/wasmhost/registry"
)

// turnMetadata is the key in a call's _meta under which servers look for it.
const turnMetadata = "x-codex-turn-metadata"

// A remoteTool is the executor of one tool of a server. It outlives the
// connection that listed it.
type remoteTool struct {
	link *link
	// remote is its name on the server.
	remote string
	name   registry.Name
	spec   registry.Spec
}

func (t *remoteTool) Name() registry.Name { return t.name }
func (t *remoteTool) Spec() registry.Spec { return t.spec }

func (t *remoteTool) Traits() registry.Traits {
	return registry.Traits{Exposure: t.link.Exposure, Parallel: t.link.Parallel, Extension: t.link.owner, Network: true}
}

type selectedUpstreamTool struct{ *remoteTool }

func (t selectedUpstreamTool) Traits() registry.Traits {
	traits := t.remoteTool.Traits()
	traits.Exposure = abi.ExposureDirect
	return traits
}

// Execute never returns a fatal error, and never sends a call twice.
func (t *remoteTool) Execute(ctx context.Context, call *registry.Call) (registry.Output, error) {
	state := t.link.state.Load()
	c := state.connection
	if c == nil {
		return registry.Output{}, state.problem
	}
	late := fmt.Errorf("the MCP server %s did not answer within %v (timeout)", t.link.Name, t.link.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, t.link.Timeout, late)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()

	t.link.unsettled.Add(1)
	result, err := c.exchange(ctx, call.Emitter, func(ctx context.Context, token string) error {
		params := &sdk.CallToolParams{Name: t.remote, Arguments: json.RawMessage(call.Payload.Text), Meta: sdk.Meta{"progressToken": token}}
		if call.TurnMetadata != "" {
			params.Meta[turnMetadata] = json.RawMessage(call.TurnMetadata)
		}
		if c.session.InitializeResult().ProtocolVersion >= sessionless {
			params.Meta[sdk.MetaKeyLogLevel] = "info" //nolint:staticcheck // deprecated, with nothing in its place
		}
		answer, err := c.session.CallTool(ctx, params)
		if err == nil && (answer.NeedsInput() || answer.InputRequests != nil) {
			return errors.New("it asks for more input or for the call again, which is not supported")
		}
		return err
	})
	settle := func() { t.link.unsettled.Add(-1) }
	if ctx.Err() == nil {
		settle()
	} else {
		time.AfterFunc(grace/2, settle)
	}
	if err == nil {
		return outputOf(result)
	}
	// Listing its tools shows whether the server is still there.
	t.link.markStale()
	switch {
	case errors.Is(context.Cause(ctx), late):
		return registry.Output{}, late
	case c.ctx.Err() != nil:
		return registry.Output{}, fmt.Errorf("the MCP server %s was lost during the call: %w", t.link.Name, c.explain(err))
	}
	return registry.Output{}, fmt.Errorf("the MCP server %s: %s", t.link.Name, prose(c.scrub(err.Error())))
}

type content struct {
	Type     string   `json:"type"`
	Text     string   `json:"text"`
	MIMEType string   `json:"mimeType"`
	Data     []byte   `json:"data"`
	Blob     []byte   `json:"blob"`
	URI      string   `json:"uri"`
	Resource *content `json:"resource"`
}

func outputOf(text string) (registry.Output, error) {
	var result struct {
		Content    []content       `json:"content"`
		Structured json.RawMessage `json:"structuredContent"`
		IsError    bool            `json:"isError"`
	}
	if err := json.Unmarshal([]byte(strings.ToValidUTF8(text, "\uFFFD")), &result); err != nil {
		return registry.Output{}, fmt.Errorf("the server's result is malformed: %w", err)
	}
	output := registry.Output{Failed: result.IsError}
	if string(result.Structured) != "null" {
		output.Value = result.Structured
	}
	for _, content := range result.Content {
		output.Content = append(output.Content, content.part())
	}
	return output, nil
}

// part says in words what a model cannot take, so that nothing goes missing unnoticed.
func (c content) part() abi.Part {
	if c.Type == "resource" && c.Resource != nil {
		c = content{Type: c.Type, Text: c.Resource.Text, MIMEType: c.Resource.MIMEType, Data: c.Resource.Blob}
	}
	switch image := (abi.Part{Type: abi.PartImage, MediaType: c.MIMEType, Data: c.Data}); {
	case parts.Check(&image) == nil:
		return image
	case c.Type == "resource_link":
		c.Text = "[a link to the resource " + c.URI + "]"
	case c.Type != "text" && c.Text == "":
		c.Text = fmt.Sprintf("[%s left out: %d bytes of %s]", c.Type, len(c.Data), excerpt.Quote(c.MIMEType))
	}
	return abi.Part{Type: abi.PartText, Text: c.Text}
}
