package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/schema"
)

var errUnanswered = errors.New("the user did not answer in time (serve.ask_timeout)")

const emptyForm = `{"type":"object","properties":{}}`

// ask is the session's [host.Client.Ask].
func (s *session) ask(ctx context.Context, q host.Question) (none host.Reply, err error) {
	c := callOf(ctx)
	request, requestCtx, err := c.askable()
	if err != nil {
		return none, err
	}
	form := cmp.Or(string(q.Schema), emptyForm)
	compiled, err := schema.Cached(form)
	if err != nil {
		return none, fmt.Errorf("the question's schema: %w", err)
	}
	params := &sdk.ElicitParams{Mode: "form", Message: cmp.Or(q.Prompt, q.Message), RequestedSchema: json.RawMessage(form)}
	for key, value := range membersOf(q.Meta) {
		if params.Meta == nil {
			params.Meta = sdk.Meta{}
		}
		params.Meta[key] = value
	}

	// Nothing says when a client drops a question, and other calls must not wait to find out.
	host.Yield(ctx)
	ctx, cancel := context.WithTimeoutCause(ctx, s.config.AskTimeout, errUnanswered)
	defer cancel()
	ctx, release := endingWith(ctx, s.stopping, fmt.Errorf("%w: %w", host.ErrNobodyToAsk, errStopping))
	defer release()
	var result *sdk.ElicitResult
	if c.questions != nil {
		result, err = c.askByParking(ctx, params)
	} else {
		// The request's context tells the SDK which stream the question goes on.
		asking, release := endingWith(requestCtx, ctx, nil)
		defer release()
		result, err = request.Session.Elicit(asking, params)
	}
	if err != nil {
		return none, cmp.Or(context.Cause(ctx), fmt.Errorf("asking the user: %w", err))
	}
	return replyOf(result, compiled)
}

// askable returns the request through which the user can be asked now.
func (c *call) askable() (*sdk.CallToolRequest, context.Context, error) {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
	}
	if c == nil || c.request == nil {
		return nil, nil, fmt.Errorf("%w: no call of the client's is waiting", host.ErrNobodyToAsk)
	}
	can := c.request.ClientCapabilities()
	if can == nil || can.Elicitation == nil || can.Elicitation.Form == nil && can.Elicitation.URL != nil {
		return nil, nil, fmt.Errorf("%w: the client does not show forms (elicitation)", host.ErrNobodyToAsk)
	}
	return c.request, c.ctx, nil
}

func replyOf(result *sdk.ElicitResult, form *schema.Schema) (reply host.Reply, err error) {
	if result.Meta != nil {
		reply.Meta, _ = json.Marshal(result.Meta) // it came as JSON
	}
	switch reply.Action = host.Action(result.Action); reply.Action {
	case host.Decline, host.Cancel:
	case host.Accept:
		content := []byte("{}")
		if result.Content != nil {
			content, _ = json.Marshal(result.Content)
			reply.Content = content
		}
		if err := form.Validate(content); err != nil {
			return host.Reply{}, fmt.Errorf("the client's answer does not fit the question: %w", err)
		}
	default:
		return host.Reply{}, fmt.Errorf("the client's answer is %s, not accept, decline or cancel", excerpt.Quote(result.Action))
	}
	return reply, nil
}

// endingWith returns a context that also ends when other does, for that cause.
func endingWith(ctx, other context.Context, cause error) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(other, func() { cancel(cause) })
	return ctx, func() { stop(); cancel(nil) }
}
