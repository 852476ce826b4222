// Package host runs the tools of an agent: it takes the items that a model
// wrote, and gives back the outputs to send it next.
//
// A [Session] is one conversation, with its history. A [Turn] answers one
// message of the user. A [Step] is one request to the model within a turn, and
// the calls that come back. Every call takes the same path: pre-use hooks,
// observers, the schema, the executor, post-use hooks, observers again.
//
// Sessions, turns and steps are safe for concurrent use. docs/pipeline.md and
// docs/hooks.md are the manual.
package host
