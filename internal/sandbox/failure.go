package sandbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tetratelabs/wazero/sys"

	"github.com/wasmhost/wasmhost/internal/units"
)

// A TimeoutError says that a guest was stopped at its time limit.
type TimeoutError struct{ Limit time.Duration }

func (e *TimeoutError) Error() string {
	return fmt.Sprintf("the guest was stopped at its time limit of %v (raise it with --timeout, or limits.timeout)", e.Limit)
}

// Is makes the error match context.DeadlineExceeded.
func (e *TimeoutError) Is(target error) bool { return target == context.DeadlineExceeded }

// An ExitError says that a guest called proc_exit.
type ExitError struct{ Status uint32 }

func (e *ExitError) Error() string { return fmt.Sprintf("the guest exited with status %d", e.Status) }

// A TrapError says that a guest did what WebAssembly forbids. Stack names its
// functions, innermost first.
type TrapError struct{ Reason, Stack string }

func (e *TrapError) Error() string { return "the guest trapped: " + e.Reason }

var errStack = fmt.Errorf("the guest was stopped at the call stack limit of %s: look for endless recursion", units.Bytes(maxStack))

func memoryError(limit int64) error {
	return fmt.Errorf("the guest needs more than its memory limit of %s (raise it with --memory, or limits.memory)", units.Bytes(limit))
}

func brokenABI(format string, values ...any) error {
	return fmt.Errorf("the guest broke the ABI: "+format, values...)
}

// explain turns wazero's error into one that says what happened.
func (r *run) explain(err error) error {
	if r.stopped != nil {
		return r.stopped
	}
	exit, exited := errors.AsType[*sys.ExitError](err)
	switch {
	case exited && exit.ExitCode() == 0:
		return &ExitError{}
	case r.outOfMemory:
		// A guest that is refused memory dies in its own way, which says less.
		return memoryError(r.call.Memory)
	case exited:
		return &ExitError{exit.ExitCode()}
	}
	reason, stack, _ := strings.Cut(err.Error(), "\nwasm stack trace:\n")
	if reason = strings.TrimPrefix(reason, "wasm error: "); reason == "stack overflow" {
		return errStack
	}
	stack, _, _ = strings.Cut(stack, "\n\nGo runtime stack trace:")
	// Each frame starts with the name of the module, which is empty, and a dot.
	return &TrapError{Reason: reason, Stack: demangled(strings.ReplaceAll(stack, "\t.", "\t"))}
}
