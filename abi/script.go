package abi

// A ScriptRequest is what the engine of Code Mode asks of the host. No other
// guest gets an answer.
type ScriptRequest struct {
	Op ScriptOp `msgpack:"op"`
	// Tool is an identifier, for ScriptFind and ScriptCall.
	Tool string `msgpack:"tool"`
	// ID, which the engine picks above zero, and Payload are those of a ScriptCall.
	ID      int     `msgpack:"id"`
	Payload Payload `msgpack:"payload"`
	// WaitMS bounds a ScriptNext. Below zero, nothing does.
	WaitMS int64 `msgpack:"wait_ms"`
	// Part is for ScriptOutput and ScriptNotify.
	Part Part `msgpack:"part"`
}

// A ScriptOp is an operation of a script engine.
type ScriptOp string

// The operations.
const (
	ScriptList   ScriptOp = "list"   // Value is [{"name", "description"}] of all tools
	ScriptFind   ScriptOp = "find"   // Error says why there is no such tool
	ScriptCall   ScriptOp = "call"   // starts a call, and does not wait
	ScriptNext   ScriptOp = "next"   // waits for the end of a call
	ScriptOutput ScriptOp = "output" // adds to what the model reads
	ScriptNotify ScriptOp = "notify" // the same, and tells the user now
	ScriptYield  ScriptOp = "yield"  // hands the model the output so far
)

// A ScriptReply answers a [ScriptRequest].
type ScriptReply struct {
	// ID is that of the call that ended, or zero if the wait did first.
	ID int `msgpack:"id"`
	// Value is JSON text, unless there is an Error.
	Value string `msgpack:"value"`
	Error *Error `msgpack:"error"`
}
