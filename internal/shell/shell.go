// Package shell runs a command that the user configured, within bounds.
package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"
)

const (
	maxStderr = 8 << 10
	// pipeGrace is how long a command's children may keep its output open.
	pipeGrace = time.Second
)

// A Command is a line for the system's shell.
type Command struct {
	Line, Dir string
	Stdin     []byte
	// MaxStdout is how much it may print before it is killed.
	MaxStdout int
}

// A Result is what a command left. Stderr is only the start of that stream.
type Result struct {
	Status         int
	Stdout, Stderr []byte
}

// Run waits for the command. When ctx ends, it kills the command with all that
// it started. An exit status is no error.
func (c Command) Run(ctx context.Context) (Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stdout := &capped{room: c.MaxStdout, full: func() { cancel(fmt.Errorf("it printed more than %d bytes", c.MaxStdout)) }}
	stderr := &capped{room: maxStderr, full: func() {}}
	process := newProcess(ctx, c.Line)
	process.Dir, process.WaitDelay = c.Dir, pipeGrace
	process.Stdin, process.Stdout, process.Stderr = bytes.NewReader(c.Stdin), stdout, stderr

	err := process.Run()
	result := Result{Stdout: stdout.kept, Stderr: stderr.kept}
	if errors.Is(err, exec.ErrWaitDelay) {
		_ = process.Cancel() // those children may be gone by now
		err = errors.New("it left a process behind that holds its output open; redirect that process's streams")
	}
	if ctx.Err() != nil {
		return result, context.Cause(ctx)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		result.Status, err = exit.ExitCode(), nil
	}
	return result, err
}

type capped struct {
	kept []byte
	room int
	full func()
}

func (c *capped) Write(data []byte) (int, error) {
	keep := min(len(data), c.room)
	if c.kept, c.room = append(c.kept, data[:keep]...), c.room-keep; keep < len(data) {
		c.full()
	}
	return len(data), nil
}
