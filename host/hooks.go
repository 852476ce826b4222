package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/internal/schema"
	"github.com/wasmhost/wasmhost/registry"
)

// A HookEvent says when a hook runs.
type HookEvent string

// The moments at which hooks run.
const (
	PreToolUse  HookEvent = "PreToolUse"  // before the call
	PostToolUse HookEvent = "PostToolUse" // after a successful output
)

// defaultHookTimeout is how long a hook may take, unless it says otherwise.
const defaultHookTimeout = time.Minute

// A Hook is a policy that runs before or after calls.
type Hook struct {
	Event HookEvent
	// Matcher picks tools by "namespace__name", "namespace.name" or their flat
	// name. If it is nil, the hook runs for all.
	Matcher *regexp.Regexp
	// Custom asks for custom payloads too, as {"input": text}.
	Custom bool
	// Timeout is a minute by default.
	Timeout time.Duration
	// Run decides. If it fails, panics or times out before a call, the call is
	// blocked. After a call, that is a warning and the output stands.
	Run func(ctx context.Context, input HookInput) (HookDecision, error)

	// stopsOnCancel makes the host wait for a command to be killed.
	stopsOnCancel bool
}

// A HookInput tells a hook of a call. A command reads it as JSON.
type HookInput struct {
	Event     HookEvent `json:"hook_event_name"`
	SessionID string    `json:"session_id"`
	TurnID    string    `json:"turn_id"`
	// Workspace is the folder of the session's first environment.
	Workspace string `json:"cwd"`
	Model     string `json:"model"`
	// ToolName is the flat name.
	ToolName  string          `json:"tool_name"`
	ToolUseID string          `json:"tool_use_id"`
	ToolInput json.RawMessage `json:"tool_input"`
	// ToolResponse is the output's value, uncut, after a call.
	ToolResponse json.RawMessage `json:"tool_response,omitempty"`
}

// A HookDecision is a hook's answer. The zero value lets the call go on.
type HookDecision struct {
	// Block stops the call or, after it, withholds its output. The model
	// reads Reason instead.
	Block  bool
	Reason string
	// UpdatedInput, before a call, replaces the input.
	UpdatedInput json.RawMessage
}

func checkHooks(hooks []Hook) error {
	for i, hook := range hooks {
		if hook.Event != PreToolUse && hook.Event != PostToolUse || hook.Run == nil {
			return fmt.Errorf("hook %d needs a Run function, and %s or %s as its Event", i+1, PreToolUse, PostToolUse)
		}
	}
	return nil
}

// block marks the call as blocked, and returns the message for the model.
func (c *call) block(what, reason string) error {
	c.blocked = true
	return errors.New(what + ": " + cmp.Or(reason, "it gave no reason"))
}

func (c *call) reaches(hook Hook, event HookEvent) bool {
	return hook.Event == event &&
		(c.kind == abi.KindFunction || c.kind == abi.KindCustom && hook.Custom) &&
		(hook.Matcher == nil || matches(hook.Matcher, c.tool))
}

// matches tries namespace__name as it is too: another tool can take that flat name.
func matches(matcher *regexp.Regexp, tool *registry.Tool) bool {
	name := tool.Name
	return matcher.MatchString(tool.FlatName) || matcher.MatchString(name.String()) ||
		name.Namespace != "" && matcher.MatchString(name.Namespace+"__"+name.Name)
}

func (c *call) runPreUseHooks(ctx context.Context) error {
	for _, hook := range c.step.turn.session.hooks {
		if !c.reaches(hook, PreToolUse) {
			continue
		}
		input := c.hookInput(PreToolUse)
		// A policy must not be shown what a tool could read differently.
		if err := schema.WellFormed(input.ToolInput); err != nil && c.kind == abi.KindFunction {
			return c.wrongArguments(err)
		}
		decision, err := hook.run(ctx, input)
		if err == nil && decision.Block {
			return c.block("a hook blocked this call", decision.Reason)
		}
		if err == nil && decision.UpdatedInput != nil {
			err = c.rewrite(decision.UpdatedInput)
		}
		if err != nil {
			c.warnOfHook(ctx, PreToolUse, err)
			return c.block("this call was blocked, since a hook failed", err.Error())
		}
	}
	return nil
}

func (c *call) rewrite(input json.RawMessage) error {
	if !jsonio.IsObject(input) {
		return errors.New("its updated input is not a JSON object")
	}
	payload := abi.Payload{Kind: c.kind, Text: string(input)}
	if c.kind == abi.KindCustom {
		var err error
		if payload, err = customPayload(input); err != nil {
			return err
		}
	}
	c.info.Payload = payload
	return nil
}

func (c *call) runPostUseHooks(ctx context.Context, output registry.Output) error {
	for _, hook := range c.step.turn.session.hooks {
		if !c.reaches(hook, PostToolUse) {
			continue
		}
		input := c.hookInput(PostToolUse)
		input.ToolResponse = append(input.ToolResponse, output.JSON()...)
		decision, err := hook.run(ctx, input)
		// An output that a policy had no time to judge does not go out.
		if stopped := c.step.turn.stopped(ctx); stopped != nil {
			return stopped
		}
		if err != nil {
			c.warnOfHook(ctx, PostToolUse, err)
		} else if decision.Block {
			return c.block("the call ran, but a hook withheld its output", decision.Reason)
		}
	}
	return nil
}

func (c *call) warnOfHook(ctx context.Context, event HookEvent, err error) {
	if c.step.turn.stopped(ctx) == nil {
		c.reporter.warn(fmt.Errorf("a %s hook failed on %s: %w", event, c.info.Tool, err))
	}
}

// hookInput makes a copy for each hook, which may change or keep it.
func (c *call) hookInput(event HookEvent) HookInput {
	input := HookInput{
		Event:     event,
		SessionID: c.info.SessionID,
		TurnID:    c.info.TurnID,
		Model:     c.step.turn.model,
		ToolName:  c.tool.FlatName,
		ToolUseID: c.info.CallID,
	}
	if environments := c.step.turn.session.environments; len(environments) > 0 {
		input.Workspace = environments[0].Dir
	}
	if c.kind == abi.KindCustom {
		input.ToolInput = append(jsonio.AppendString([]byte(`{"input":`), c.info.Payload.Text), '}')
	} else {
		input.ToolInput = json.RawMessage(c.info.Payload.Text)
	}
	return input
}

func (h Hook) run(ctx context.Context, input HookInput) (HookDecision, error) {
	timeout := cmp.Or(h.Timeout, defaultHookTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it timed out after %v", timeout))
	defer cancel()
	decision, err := supervise(ctx, h.stopsOnCancel, func() (HookDecision, error) { return h.Run(ctx, input) })
	if ctx.Err() != nil && !errors.Is(err, context.Cause(ctx)) {
		err = context.Cause(ctx)
	}
	return decision, err
}
