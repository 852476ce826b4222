package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/host/wasm"
)

func runCommand() *cobra.Command {
	var (
		o   options
		env []string
	)
	command := &cobra.Command{
		Use:   "run FILE.wasm [-- ARG...]",
		Short: "Run a WASI command in the sandbox",
		Long: "Run a WASI command on the real stdin and stdout. It sees the workspace as /, if that\n" +
			"is granted. The exit status is the command's own, or 124 after a timeout, or 125 for\n" +
			"a refused module, a trap or another limit.",
		Example: `  wasmhost run --allow read grep.wasm -- -r TODO /src
  wasmhost run --allow write:out --env LANG=C --timeout 5m convert.wasm < in.txt`,
		Args: needs(1, -1),
		RunE: func(command *cobra.Command, args []string) error {
			process := wasm.Process{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
			process.Args = append([]string{filepath.Base(args[0])}, args[1:]...)
			for _, pair := range env {
				if !putPair(&process.Env, pair) {
					return fmt.Errorf("--env takes KEY=VALUE, not %q", pair)
				}
			}
			return run(command.Context(), &o, args[0], process)
		},
	}
	o.addSandboxFlags(command.Flags())
	command.Flags().StringArrayVar(&env, "env", nil, "set a variable for the command, as `KEY=VALUE` (repeatable); it sees no others")
	return command
}

func run(ctx context.Context, o *options, path string, process wasm.Process) error {
	h, err := o.openBare(ctx)
	if err != nil {
		return err
	}
	defer h.Close()
	module, err := h.ReadModule(ctx, path)
	if err != nil {
		return &exitError{statusStopped, fmt.Errorf("cannot run %s: %w", path, err)}
	}
	loaded, err := h.Load(ctx, wasmhost.Extension{Path: path, Module: module, Allow: o.allow})
	if err != nil {
		return err
	}
	if process.Environment, err = h.Environment(""); err != nil {
		return err
	}
	err = loaded.Run(ctx, process)
	exit, exited := errors.AsType[*wasm.ExitError](err)
	switch {
	case err == nil:
		return nil
	case exited:
		for _, refusal := range exit.Refusals {
			say("wasmhost", refusal)
		}
		// A status has eight bits, and a failure must not wrap round to success.
		return &exitError{status: cmp.Or(exit.Status%256, statusFailed)}
	case errors.Is(err, context.DeadlineExceeded):
		return &exitError{statusTimeout, err}
	}
	return &exitError{statusStopped, err}
}
