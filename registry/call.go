package registry

import (
	"context"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

// A Call is the snapshot that an executor gets. It is the executor's own copy:
// changing it changes nothing in the session.
type Call struct {
	TurnID, CallID string
	Tool           Name
	Model          string
	// TurnMetadata is a JSON object in pure ASCII, or empty.
	TurnMetadata string
	Truncation   abi.Truncation
	Source       abi.Source
	History      History
	Emitter      Emitter
	Environments []Environment
	// Payload is of the tool's own kind. Arguments have passed its schema.
	Payload abi.Payload
	Stores  Stores
}

// Budget returns how many bytes the response may have, given the tool's own
// maximum. A tool with more to say should page; the host cuts what is too long.
func (c *Call) Budget(maximum int) int { return c.Truncation.Budget(c.Source, maximum) }

// A History is the conversation, frozen.
type History interface {
	Len() int
	// At returns an item as JSON text.
	At(index int) string
}

// An Emitter carries what a call has to say before its output. It is safe for
// concurrent use, and does nothing once the call has ended.
type Emitter interface {
	Started(abi.Item)
	Completed(abi.Item)
	Progress(abi.Progress)
	Log(abi.Log)
}

// An Environment is a place where files are. Dir is empty if there is no workspace.
type Environment struct {
	ID      string
	Dir     string
	Context sandboxfs.Context
}

// FS opens the environment's files, as far as its context allows. The caller
// closes it.
func (e Environment) FS(ctx context.Context) (*sandboxfs.FS, error) {
	return sandboxfs.New(ctx, sandboxfs.Config{Dir: e.Dir, Context: e.Context})
}
