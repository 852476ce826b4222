package wasm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/sandbox"
	"github.com/wasmhost/wasmhost/internal/units"
	"github.com/wasmhost/wasmhost/registry"
)

// A Process is one run of a WASI command.
type Process struct {
	// Args starts with the program's name.
	Args []string
	Env  map[string]string
	// A nil stream is empty, or discards. What is written to each counts
	// against a limit of Limits.WrittenBytes.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Environment has the files. The guest sees its directory as "/".
	Environment registry.Environment
}

// An ExitError is the error of a command that ended by itself, with a status
// other than zero.
type ExitError struct {
	Status int
	// Refusals has the last things that the sandbox refused it, each with its fix.
	Refusals []string
}

func (e *ExitError) Error() string {
	return strings.Join(append([]string{fmt.Sprintf("the command exited with status %d", e.Status)}, e.Refusals...), "\n")
}

// Run runs a module of kind [Command] to its end. The error is an [*ExitError]
// if it exited with a status other than zero, and matches
// [context.DeadlineExceeded] if it ran out of time.
//
// If the run ends while a stream blocks, that one Read or Write is left behind.
func (x *Extension) Run(ctx context.Context, process Process) error {
	if x.module.description.Kind != Command {
		return errors.New("the module is not a WASI command (it has no _start): use `wasmhost call` for its tools")
	}
	v := &invocation{extension: x, call: &registry.Call{Environments: []registry.Environment{process.Environment}}}
	limit := x.limits.WrittenBytes
	return v.runCommand(ctx, process, limit, fmt.Sprintf("%s (limits.written_bytes)", units.Bytes(limit)))
}

func (v *invocation) runCommand(ctx context.Context, process Process, outputLimit int64, limitName string) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	call := &sandbox.Call{Export: exportStart, Args: process.Args}
	for _, name := range slices.Sorted(maps.Keys(process.Env)) {
		call.Env = append(call.Env, [2]string{name, process.Env[name]})
	}
	capped := func(stream io.Writer) io.Writer {
		if stream == nil {
			stream = io.Discard
		}
		return &cappedWriter{stream, outputLimit, func() { stop(fmt.Errorf("the command's output passed %s", limitName)) }}
	}
	call.World.Stdin, call.World.Stdout, call.World.Stderr = process.Stdin, capped(process.Stdout), capped(process.Stderr)
	call.World.StreamsBlock = true
	err := v.run(ctx, sandbox.AsCommand, call)
	if exit, ok := errors.AsType[*sandbox.ExitError](err); ok && exit.Status != 0 {
		return &ExitError{Status: int(exit.Status), Refusals: v.refusals}
	} else if ok || err == nil {
		return nil
	}
	return v.withRefusals(err)
}

type cappedWriter struct {
	to     io.Writer
	room   int64
	passed func()
}

func (w *cappedWriter) Write(p []byte) (int, error) {
	if w.room -= int64(len(p)); w.room < 0 {
		w.passed()
		return 0, io.ErrShortWrite
	}
	return w.to.Write(p)
}

func commandManifest() abi.Manifest {
	return abi.Manifest{Name: "command", Description: "A command-line program, in a sandbox.", Tools: []abi.Tool{{
		Name:        "run",
		Description: "Runs the program. It sees the workspace as /.",
		InputSchema: `{"type":"object","additionalProperties":false,"properties":{` +
			`"args":{"type":"array","items":{"type":"string"},"description":"the arguments, without the program's name"},` +
			`"stdin":{"type":"string","description":"its standard input"}}}`,
		OutputSchema: `{"type":"object","required":["stdout","stderr","exit_code"],"properties":{` +
			`"stdout":{"type":"string"},"stderr":{"type":"string"},"exit_code":{"type":"integer"},` +
			`"refused":{"type":"array","items":{"type":"string"},"description":"what the sandbox refused, if the program failed"}}}`,
	}}}
}

// runAsTool runs a command with the arguments of a call.
func (v *invocation) runAsTool(ctx context.Context) (registry.Output, error) {
	var in struct {
		Args  []string `json:"args"`
		Stdin string   `json:"stdin"`
	}
	if err := json.Unmarshal([]byte(v.call.Payload.Text), &in); err != nil {
		return registry.Output{}, fmt.Errorf("wrong arguments: %w", err)
	}
	var stdout, stderr bytes.Buffer
	limit := v.extension.limits.Message
	err := v.runCommand(ctx, Process{
		Args: append([]string{v.extension.namespace}, in.Args...), Stdin: strings.NewReader(in.Stdin), Stdout: &stdout, Stderr: &stderr,
	}, limit, units.Bytes(limit)+" (limits.message)")
	exit := &ExitError{}
	if err != nil && !errors.As(err, &exit) {
		return registry.Output{}, err
	}
	value, err := json.Marshal(struct {
		Stdout   string   `json:"stdout"`
		Stderr   string   `json:"stderr"`
		ExitCode int      `json:"exit_code"`
		Refused  []string `json:"refused,omitempty"`
	}{stdout.String(), stderr.String(), exit.Status, exit.Refusals})
	return registry.Output{Value: value, Failed: exit.Status != 0}, err
}
