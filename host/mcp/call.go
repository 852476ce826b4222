package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/registry"
)

// A call is one run of a tool for the client. If it asks the user in the
// sessionless protocol, it spans several requests.
type call struct {
	name string
	// questions, done and cancel are set if the call can be parked.
	questions chan *question
	done      chan *sdk.CallToolResult
	cancel    context.CancelCauseFunc

	mu sync.Mutex
	// request is nil between requests, and after the last.
	request  *sdk.CallToolRequest
	ctx      context.Context
	progress progress
}

type callKey struct{}

// callOf returns the call that ctx derives from, or nil.
func callOf(ctx context.Context) *call {
	c, _ := ctx.Value(callKey{}).(*call)
	return c
}

func (c *call) attach(ctx context.Context, request *sdk.CallToolRequest) (detach func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ctx, c.request = ctx, request
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.request == request {
			c.ctx, c.request = nil, nil
		}
	}
}

func isSessionless(request *sdk.CallToolRequest) bool {
	return request.ProtocolVersion() >= sessionless
}

func (s *session) callTool(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	ctx, release := whileConnected(ctx, request)
	defer release()
	name, _ := ctx.Value(toolNameKey{}).(string)
	if request.Params.RequestState != "" {
		return s.resume(ctx, name, request)
	}
	if result := s.settleRoot(ctx, request); result != nil {
		return result, nil
	}
	step, err := s.nextStep(ctx, request.Session)
	if err != nil {
		return nil, err
	}
	tool, err := findTool(step.Plan(), name)
	if err != nil {
		return nil, invalidParams(err)
	}
	c := &call{name: name}
	defer c.attach(ctx, request)()
	run := func(ctx context.Context) *sdk.CallToolResult {
		// A fatal error is in the result too.
		result, _ := step.Call(context.WithValue(ctx, callKey{}, c), requestFor(tool, request.Params.Arguments, c))
		return resultOf(tool, result)
	}
	// Only a core tool can ask, so the others are spared a goroutine.
	if tool.Source != registry.SourceCore || !isSessionless(request) {
		return run(ctx), nil
	}
	return s.runParkable(ctx, c, run), nil
}

func requestFor(tool *registry.Tool, arguments json.RawMessage, c *call) host.Request {
	request := host.Request{Tool: tool.Name, Payload: abi.Payload{Kind: abi.KindFunction}}
	if string(arguments) != "null" {
		request.Payload.Text = string(arguments)
	}
	if c != nil {
		request.Events = c.forward
	}
	return request
}

// resultOf gives the client what the model is meant to read. Some clients show
// the model structured content in place of all else, so the value goes as that
// only where it is what the text says anyway, and was not too long to stay whole.
func resultOf(tool *registry.Tool, result host.Result) *sdk.CallToolResult {
	out := &sdk.CallToolResult{IsError: !result.Success, Content: make([]sdk.Content, len(result.Content))}
	for i, part := range result.Content {
		if part.Type == abi.PartImage {
			out.Content[i] = &sdk.ImageContent{MIMEType: part.MediaType, Data: part.Data}
		} else {
			out.Content[i] = &sdk.TextContent{Text: part.Text}
		}
	}
	value, own := result.Output.Value, result.Output.Content
	if !result.Success || !bytes.HasPrefix(bytes.TrimSpace(value), []byte("{")) {
		return out
	}
	if len(own) == 0 {
		if result.Content[0].Text == string(value) {
			out.StructuredContent = value
		}
		return out
	}
	whole := slices.EqualFunc(own, result.Content, func(a, b abi.Part) bool { return a.Text == b.Text })
	// Another server has made its own choice.
	if whole && (tool.Source == registry.SourceMCP || len(own) == 1 && repeats(own[0].Text, value)) {
		out.StructuredContent = value
	}
	return out
}

// repeats reports whether text is the value, however it is laid out.
func repeats(text string, value json.RawMessage) bool {
	if text == string(value) {
		return true
	}
	a, b := jsontext.Value(text), jsontext.Value(value).Clone()
	return a.Canonicalize() == nil && b.Canonicalize() == nil && bytes.Equal(a, b)
}

func failure(err error) *sdk.CallToolResult {
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: err.Error()}}}
}

func invalidParams(err error) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
}

var errClientGone = errors.New("the client has gone")
