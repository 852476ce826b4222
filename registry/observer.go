package registry

import (
	"context"

	"github.com/wasmhost/wasmhost/abi"
)

// An Observer is a lifecycle contributor: it sees every call and can change
// none. Calls wait for it, and parallel ones reach it at the same time.
//
// One that times or traces calls may also have the method
//
//	CallContext(ctx context.Context, call CallInfo) context.Context
//
// which comes before all else, and returns the context for the rest of the call.
type Observer interface {
	// CallStarted comes after the pre-use hooks. A call that ends sooner has
	// only a finish.
	CallStarted(ctx context.Context, call CallInfo)
	// CallFinished comes exactly once for each call. Its ctx is not cancelled.
	CallFinished(ctx context.Context, call CallInfo, outcome Outcome)
}

// A CallInfo is what an [Observer] learns of a call.
type CallInfo struct {
	SessionID, TurnID, CallID string
	// User is that of the session.
	User string
	Tool Name
	// Owner is the tool's extension, or else its source. It is empty if there is no such tool.
	Owner string
	// Payload is the input, as the pre-use hooks left it.
	Payload abi.Payload
	Source  abi.Source
	History History
	Stores  Stores
}

// A Status says how a call ended.
type Status string

// The ends of a call.
const (
	StatusCompleted Status = "completed" // the executor gave an output
	StatusBlocked   Status = "blocked"   // by a hook
	StatusFailed    Status = "failed"    // a wrong call, or the executor's error
	StatusAborted   Status = "aborted"   // cancelled
)

// An Outcome is the end of a call.
type Outcome struct {
	Status Status
	// Success is true if the call completed with an output that is not Failed.
	Success bool
	// Ran says whether the executor was reached.
	Ran bool
	// Err is the cause of any status but completed.
	Err error
}
