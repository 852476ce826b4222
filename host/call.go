package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/contain"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/internal/schema"
	"github.com/wasmhost/wasmhost/registry"
)

// A call is one trip through the pipeline.
type call struct {
	step *Step
	// tool is nil if the name is unknown.
	tool *registry.Tool
	info registry.CallInfo
	// kind is that of the payload as it came, which the output must match.
	kind     abi.Kind
	reporter reporter
	// defect is why it cannot run.
	defect error

	result  Result
	fatal   error
	blocked bool
}

func (s *Step) newCall(request Request, defect error) *call {
	tool, unknown := s.plan.Lookup(request.Tool, request.Caller)
	c := &call{step: s, tool: tool, defect: cmp.Or(defect, unknown), reporter: s.turn.reporter()}
	c.info = registry.CallInfo{
		SessionID: s.turn.session.id,
		TurnID:    s.turn.id,
		User:      s.turn.session.user,
		CallID:    request.CallID,
		Tool:      request.Tool.Canonical(),
		Payload:   request.Payload,
		Source:    abi.Source{Kind: abi.SourceDirect},
		Stores:    s.stores,
	}
	if request.Caller == registry.CallerCodeMode {
		c.info.Source = abi.Source{Kind: abi.SourceCodeMode, CellID: request.CellID, NestedCallID: request.NestedCallID}
	}
	ownKind := abi.KindFunction
	if tool != nil {
		c.info.Tool, c.info.Owner = tool.Name, tool.Owner()
		c.reporter.stamp.Source, c.reporter.stamp.Extension = tool.Source, c.info.Owner
		if tool.Spec.Type == registry.SpecCustom {
			ownKind = abi.KindCustom
		}
	}
	c.kind = cmp.Or(request.Payload.Kind, ownKind)
	c.info.Payload.Kind = c.kind
	// Models write nothing at all for a tool without parameters.
	if c.kind != abi.KindCustom && strings.TrimSpace(request.Payload.Text) == "" {
		c.info.Payload.Text = "{}"
	}
	c.reporter.stamp.CallID, c.reporter.stamp.Tool = c.info.CallID, c.info.Tool
	c.reporter.sinks = c.reporter.sinks.with(request.Events)
	return c
}

func (c *call) parallel() bool { return c.defect != nil || c.tool.Traits.Parallel }

type contextObserver interface {
	CallContext(context.Context, registry.CallInfo) context.Context
}

// run gives the call exactly one result and one finish.
func (c *call) run(ctx context.Context) {
	turn := c.step.turn
	c.result.CallID = c.info.CallID
	c.observe(func(o registry.Observer) {
		if o, ok := o.(contextObserver); ok {
			ctx = cmp.Or(o.CallContext(ctx, c.info), ctx)
		}
	})
	place, err := c.admit(ctx)
	if err == nil {
		defer place.leave()
		ctx = context.WithValue(ctx, placeKey{}, place)
		c.result.Output, err = c.perform(ctx, place)
	}
	c.settle(ctx, err)
	c.result.Content = cut(c.result.Output.Parts(), turn.truncation.Budget(c.info.Source, math.MaxInt))

	if c.info.History == nil {
		c.info.History = turn.session.History()
	}
	c.observe(func(o registry.Observer) { o.CallFinished(context.WithoutCancel(ctx), c.info, c.result.Outcome) })
	c.recordControlTool()
}

// admit waits until the call may run.
func (c *call) admit(ctx context.Context) (*place, error) {
	if err := cmp.Or(c.step.turn.stopped(ctx), c.defect); err != nil {
		return nil, err
	}
	if !suits(c.kind, c.tool.Spec.Type) {
		return nil, registry.Fatal(fmt.Errorf("it is a %s tool, and was called with a %s payload", c.tool.Spec.Type, c.kind))
	}
	return c.step.turn.session.floor.take(ctx, c.tool.Traits)
}

func suits(payload abi.Kind, spec registry.SpecType) bool {
	return payload == abi.KindFunction ||
		payload == abi.KindCustom && spec == registry.SpecCustom ||
		payload == abi.KindSearch && spec == registry.SpecToolSearch
}

func (c *call) perform(ctx context.Context, place *place) (none registry.Output, err error) {
	turn := c.step.turn
	if err := c.runPreUseHooks(ctx); err != nil {
		return none, err
	}
	c.info.History = turn.session.History()
	c.observe(func(o registry.Observer) { o.CallStarted(ctx, c.info) })
	payload, err := c.checkedPayload()
	if err = cmp.Or(turn.stopped(ctx), err); err != nil {
		return none, err
	}

	emitter := newEmitter(turn.ctx, c.reporter)
	snapshot := &registry.Call{
		TurnID:       turn.id,
		CallID:       c.info.CallID,
		Tool:         c.info.Tool,
		Model:        turn.model,
		TurnMetadata: turn.metadata,
		Truncation:   turn.truncation,
		Source:       c.info.Source,
		History:      c.info.History,
		Emitter:      emitter,
		Environments: turn.environments(),
		Payload:      payload,
		Stores:       c.step.stores,
	}
	if c.tool.Source == registry.SourceCore {
		place.core.Store(c)
	}
	c.result.Ran = true
	executor := c.tool.Executor
	output, err := supervise(ctx, c.tool.Traits.StopsOnCancel, func() (registry.Output, error) {
		return executor.Execute(ctx, snapshot)
	})
	place.core.Store(nil)
	emitter.close()

	if _, panicked := errors.AsType[*contain.PanicError](err); panicked {
		c.reporter.warn(fmt.Errorf("%s: %w", c.info.Tool, err))
		err = fmt.Errorf("%s failed: %w", c.info.Tool, err)
	}
	if err = cmp.Or(turn.stopped(ctx), err); err != nil {
		return none, err
	}
	if err := checkOutput(output); err != nil {
		return none, fmt.Errorf("%s gave a malformed output: %w", c.info.Tool, err)
	}
	if !output.Failed {
		err = c.runPostUseHooks(ctx, output)
	}
	return output, err
}

// checkedPayload returns the payload for the executor.
func (c *call) checkedPayload() (abi.Payload, error) {
	payload := c.info.Payload
	if payload.Kind == abi.KindCustom {
		return payload, nil
	}
	compiled, err := schema.Cached(c.tool.InputSchema())
	if err != nil {
		return payload, fmt.Errorf("%s cannot be called until its author corrects its input schema: %w", c.info.Tool, err)
	}
	if err := compiled.Validate([]byte(payload.Text)); err != nil {
		return payload, c.wrongArguments(err)
	}
	if c.tool.Spec.Type == registry.SpecCustom {
		return customPayload([]byte(payload.Text))
	}
	return payload, nil
}

func (c *call) wrongArguments(err error) error {
	return fmt.Errorf("wrong arguments for %s: %w", c.info.Tool, err)
}

// customPayload takes a custom tool's text out of {"input": text}.
func customPayload(arguments []byte) (abi.Payload, error) {
	var wrapped struct{ Input *string }
	if json.Unmarshal(arguments, &wrapped) != nil || wrapped.Input == nil {
		return abi.Payload{}, errors.New(`the input of a custom tool must be {"input": "its text"}`)
	}
	return abi.Payload{Kind: abi.KindCustom, Text: *wrapped.Input}, nil
}

func checkOutput(output registry.Output) error {
	if len(output.Value) > 0 && !jsonio.Valid(output.Value) {
		return errors.New("its value is not JSON")
	}
	for _, part := range output.Content {
		if part.Type != abi.PartText && part.Type != abi.PartImage {
			return fmt.Errorf("a part has the type %s, not text or image", excerpt.Quote(string(part.Type)))
		}
		if part.Type == abi.PartImage && !strings.HasPrefix(part.MediaType, "image/") {
			return fmt.Errorf("an image has the media type %s, not one such as image/png", excerpt.Quote(part.MediaType))
		}
	}
	return nil
}

// settle turns the end of the pipeline into an outcome, and an error into an output.
func (c *call) settle(ctx context.Context, err error) {
	result := &c.result
	if err == nil {
		result.Status, result.Success = registry.StatusCompleted, !result.Output.Failed
		return
	}
	result.Status, result.Err = registry.StatusFailed, err
	message := err.Error()
	if cause := c.step.turn.stopped(ctx); cause != nil {
		result.Status, result.Err, message = registry.StatusAborted, cause, "aborted: "+cause.Error()
	} else if c.blocked {
		result.Status = registry.StatusBlocked
	} else if registry.IsFatal(err) {
		c.fatal = fmt.Errorf("%s ended the turn: %w", c.info.Tool, err)
		c.step.turn.cancel(c.fatal)
		message = c.fatal.Error()
	}
	result.Output = registry.Text(message)
	result.Output.Failed = true
}

func (c *call) observe(tell func(registry.Observer)) {
	for _, observer := range c.step.turn.session.observers {
		if err := contain.Run(func() error { tell(observer); return nil }); err != nil {
			c.reporter.warn(fmt.Errorf("the observer %T: %w", observer, err))
		}
	}
}
