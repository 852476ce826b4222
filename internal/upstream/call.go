package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/registry"
)

// upstreamTurnMetadata is the key in a call's _meta under which servers look for it.
const upstreamTurnMetadata = "x-codex-turn-metadata"

// An upstreamTool is the executor of one tool of a server. It outlives the
// connection that listed it.
type upstreamTool struct {
	link *upstreamLink
	// remote is its name on the server.
	remote string
	name   registry.Name
	spec   registry.Spec
}

func (t *upstreamTool) Name() registry.Name { return t.name }
func (t *upstreamTool) Spec() registry.Spec { return t.spec }

func (t *upstreamTool) Traits() registry.Traits {
	return registry.Traits{Exposure: t.link.Exposure, Parallel: t.link.Parallel, Extension: t.link.owner, Network: true}
}

type selectedUpstreamTool struct{ *upstreamTool }

func (t selectedUpstreamTool) Traits() registry.Traits {
	traits := t.upstreamTool.Traits()
	traits.Exposure = abi.ExposureDirect
	return traits
}

// Execute never returns a fatal error, and never sends a call twice.
func (t *upstreamTool) Execute(ctx context.Context, call *registry.Call) (registry.Output, error) {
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
			params.Meta[upstreamTurnMetadata] = json.RawMessage(call.TurnMetadata)
		}
		if c.session.InitializeResult().ProtocolVersion >= upstreamSessionless {
			params.Meta[sdk.MetaKeyLogLevel] = "info" //nolint:staticcheck // deprecated, with nothing in its place
		}
		_, err := c.session.CallTool(ctx, params)
		return err
	})
	settle := func() { t.link.unsettled.Add(-1) }
	if ctx.Err() == nil {
		settle()
	} else {
		time.AfterFunc(upstreamGrace/2, settle)
	}
	if err == nil {
		return upstreamOutput(result)
	}
	// Listing its tools shows whether the server is still there.
	t.link.markStale()
	switch {
	case errors.Is(context.Cause(ctx), late):
		return registry.Output{}, late
	case c.ctx.Err() != nil:
		return registry.Output{}, fmt.Errorf("the MCP server %s was lost during the call: %w", t.link.Name, c.explain(err))
	}
	return registry.Output{}, fmt.Errorf("the MCP server %s: %s", t.link.Name, upstreamProse(c.scrub(err.Error())))
}

type upstreamContent struct {
	Type     string           `json:"type"`
	Text     string           `json:"text"`
	MIMEType string           `json:"mimeType"`
	Data     []byte           `json:"data"`
	Blob     []byte           `json:"blob"`
	URI      string           `json:"uri"`
	Resource *upstreamContent `json:"resource"`
}

func upstreamOutput(text string) (registry.Output, error) {
	var result struct {
		Content    []upstreamContent `json:"content"`
		Structured json.RawMessage   `json:"structuredContent"`
		IsError    bool              `json:"isError"`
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

// upstreamImageTypes are those that models take. The type is put into a data URL.
var upstreamImageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// part says in words what a model cannot take, so that nothing goes missing unnoticed.
func (c upstreamContent) part() abi.Part {
	if c.Type == "resource" && c.Resource != nil {
		c = upstreamContent{Type: c.Type, Text: c.Resource.Text, MIMEType: c.Resource.MIMEType, Data: c.Resource.Blob}
	}
	switch {
	case len(c.Data) > 0 && slices.Contains(upstreamImageTypes, c.MIMEType):
		return abi.Part{Type: abi.PartImage, MediaType: c.MIMEType, Data: c.Data}
	case c.Type == "resource_link":
		c.Text = "[a link to the resource " + c.URI + "]"
	case c.Type != "text" && c.Text == "":
		c.Text = fmt.Sprintf("[%s left out: %d bytes of %s]", c.Type, len(c.Data), excerpt.Quote(c.MIMEType))
	}
	return abi.Part{Type: abi.PartText, Text: c.Text}
}
