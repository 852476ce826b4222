// Package registry says what a tool is, and decides which tools a step has.
//
// An [Executor] is a tool, and a [Contributor] offers executors. A [Builder]
// collects contributors into a [Registry], which cannot change and serves any
// number of sessions. For each step the registry asks its contributors again
// and makes a [Plan]: the order, the gates, who may call what, and why a tool
// is missing. Package host runs the calls.
//
// docs/pipeline.md is the manual.
package registry
