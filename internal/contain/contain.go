// Package contain keeps a panic in the embedder's code from ending the process.
package contain

import (
	"fmt"
	"runtime/debug"
)

// A PanicError is a recovered panic. Its message leaves the stack out.
type PanicError struct {
	Value string
	Stack string
}

func (e *PanicError) Error() string { return "panic: " + e.Value }

// Run calls function, and returns its panic as a [*PanicError].
func Run(function func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{Value: fmt.Sprint(value), Stack: string(debug.Stack())}
		}
	}()
	return function()
}
