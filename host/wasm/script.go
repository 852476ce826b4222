package wasm

import (
	"context"

	"github.com/wasmhost/wasmhost/abi"
)

// A cell is the emitter of the one call in which Code Mode runs its engine. The
// emitter of a session's call is none, so no grant or name leads to calling tools.
type cell interface {
	BeginScript()
	ServeScript(ctx context.Context, request *abi.ScriptRequest) (*abi.ScriptReply, error)
}

func (v *invocation) beginScript() {
	if v.call == nil {
		return
	}
	if cell, ok := v.call.Emitter.(cell); ok {
		cell.BeginScript()
	}
}

func (v *invocation) script(ctx context.Context, request *abi.ScriptRequest) (abi.Message, error) {
	cell, ok := v.call.Emitter.(cell)
	if !ok {
		err := failure(abi.CodeDenied, "calling tools is denied: only the engine of Code Mode may")
		v.trace("script", request.Tool, "", err)
		return nil, err
	}
	reply, err := cell.ServeScript(ctx, request)
	if reply == nil {
		return nil, err
	}
	return reply, err
}
