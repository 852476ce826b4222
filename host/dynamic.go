package host

import (
	"context"
	"fmt"
	"sync"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/registry"
)

// A DynamicTool is one that the embedding client runs. Each call of it is an
// event of type [registry.EventDynamicCall], which [Session.Answer] answers.
type DynamicTool struct {
	Namespace, NamespaceDescription string
	abi.Tool
}

// Answer gives the output of a dynamic tool's call. It may be called from the
// event sink, or later. It fails if no such call is waiting.
func (s *Session) Answer(callID string, output registry.Output) error {
	waiting, ok := s.dynamic.pending.LoadAndDelete(callID)
	if !ok {
		return fmt.Errorf("no call of a dynamic tool with the id %s is waiting: it was answered or cancelled, or never made", excerpt.Quote(callID))
	}
	waiting.(chan registry.Output) <- output
	return nil
}

type dynamicTools struct {
	registry.List
	// pending has a channel for the answer to each call id.
	pending sync.Map
}

func newDynamicTools(tools []DynamicTool) *dynamicTools {
	d := new(dynamicTools)
	for _, tool := range tools {
		d.List = append(d.List, &dynamicExecutor{tool, registry.ToolSpec(tool.Namespace, tool.NamespaceDescription, tool.Tool), &d.pending})
	}
	return d
}

type dynamicExecutor struct {
	tool    DynamicTool
	spec    registry.Spec
	pending *sync.Map
}

func (d *dynamicExecutor) Name() registry.Name {
	return registry.Name{Namespace: d.tool.Namespace, Name: d.tool.Name}
}

func (d *dynamicExecutor) Spec() registry.Spec { return d.spec }

func (d *dynamicExecutor) Traits() registry.Traits {
	return registry.Traits{Exposure: d.tool.Exposure, Parallel: d.tool.Parallel, SearchText: d.tool.SearchText, ReadOnly: d.tool.ReadOnly, StopsOnCancel: true}
}

func (d *dynamicExecutor) Execute(ctx context.Context, call *registry.Call) (none registry.Output, err error) {
	emitter, ok := call.Emitter.(*emitter)
	if !ok || len(emitter.reporter.sinks) == 0 {
		return none, fmt.Errorf("%s is run by the client, but the session has no event sink to hand the call to", call.Tool)
	}
	answer := make(chan registry.Output, 1)
	if _, taken := d.pending.LoadOrStore(call.CallID, answer); taken {
		return none, fmt.Errorf("another call with the id %s is waiting for the client", excerpt.Quote(call.CallID))
	}
	defer d.pending.CompareAndDelete(call.CallID, answer)
	emitter.send(registry.Event{Type: registry.EventDynamicCall, Payload: &call.Payload})
	select {
	case output := <-answer:
		return output, nil
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
