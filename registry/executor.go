package registry

import (
	"context"
	"errors"

	"github.com/wasmhost/wasmhost/abi"
)

// A Name names a tool.
type Name = abi.ToolName

// An Executor is a tool. An error from Execute is a message for the model,
// unless it was made by [Fatal]. Name and Spec are called at every step, so
// they should return stored values.
//
// An executor may also have the method
//
//	Traits() Traits
//
// and a core one the method below, for text that the model needs beside its spec.
//
//	Context() string
//
// A core tool with the method
//
//	Amend(tools []*Tool)
//
// gets the tools of each plan before anyone else, and may change their
// descriptions and traits. That is how Code Mode adds its declarations.
type Executor interface {
	Name() Name
	Spec() Spec
	Execute(ctx context.Context, call *Call) (Output, error)
}

// Traits are what an executor says of itself. The zero value is a direct tool
// that runs alone.
type Traits struct {
	Exposure abi.Exposure
	// Parallel lets it run beside other calls of its session.
	Parallel bool
	// Waits says that a call only waits for other calls. It keeps its order
	// within a dispatch, but neither waits for the session's other calls to end
	// nor holds them up.
	Waits bool
	// SearchText replaces the text that is made from the spec.
	SearchText string
	// Extension is the identity under which its items are stamped.
	Extension string
	// ReadOnly and Network say what a call can do at most.
	ReadOnly, Network bool
	// StopsOnCancel promises that Execute returns soon after its context ends.
	// The host then runs it on the caller's goroutine and waits for it. Any
	// other executor gets a goroutine, which is abandoned on cancellation.
	StopsOnCancel bool
}

// A Contributor offers tools. It may be asked by several sessions at once.
//
// If it also has the method
//
//	StepTools(ctx context.Context, stores Stores) ([]Executor, error)
//
// then that gives the tools of each step, and Tools only declares which there
// may be. Tools that come with an error still register; the error is reported,
// and [Plan.Explain] shows it. One that needs the turn's facts has instead
//
//	StepToolsFor(ctx context.Context, stores Stores, facts Facts) ([]Executor, error)
//
// With the method
//
//	WhyNot(name Name) (reason, fix string)
//
// it can tell Explain why it left a declared tool out.
type Contributor interface {
	Tools() []Executor
}

// A List is a contributor of fixed tools.
type List []Executor

// Tools returns the list.
func (l List) Tools() []Executor { return l }

type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// Fatal marks an executor's error as one that ends the turn. Fatal(nil) is nil.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

// IsFatal reports whether err, or an error that it wraps, was made by [Fatal].
func IsFatal(err error) bool {
	_, fatal := errors.AsType[fatalError](err)
	return fatal
}
