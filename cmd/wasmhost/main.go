// Wasmhost runs agent tools in a WebAssembly sandbox. See `wasmhost help`.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

// Exit statuses, beside zero and those that `run` passes on.
const (
	statusFailed  = 1
	statusWrong   = 2
	statusTimeout = 124
	statusStopped = 125
)

// An exitError ends the program with a status. With no cause, all is said already.
type exitError struct {
	status int
	cause  error
}

func (e *exitError) Error() string { return fmt.Sprint(e.cause) }
func (e *exitError) Unwrap() error { return e.cause }

// failed marks an error as that of a tool or an operation. An unmarked one
// means a wrong call or configuration.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return &exitError{statusFailed, err}
}

func main() {
	// Guests' memory is outside the heap, which is therefore tiny: by default
	// the collector would run a dozen times while one module loads.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal ends calls in good order, and a second ends the program.
	context.AfterFunc(ctx, stop)
	os.Exit(report(rootCommand().ExecuteContext(ctx)))
}

func report(err error) int {
	if err == nil {
		return 0
	}
	exit, marked := errors.AsType[*exitError](err)
	if !marked {
		exit = &exitError{statusWrong, err}
	}
	if exit.cause != nil {
		say("wasmhost", err.Error())
	}
	return exit.status
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "wasmhost",
		Short: "Run agent tools in a WebAssembly sandbox",
		Long: "wasmhost runs other people's agent tools without trusting them. A tool is a .wasm\n" +
			"file. Each call gets a clean sandbox that holds only what you granted.",
		Example: `  wasmhost call echo message=hi
  wasmhost call --load ./guests/editor --allow read editor.search pattern='func main'
  wasmhost inspect tool.wasm`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	root.AddCommand(
		callCommand(), runCommand(), toolsCommand(), explainCommand(), inspectCommand(),
		dispatchCommand(), execCommand(), serveCommand(), secretCommand(), versionCommand(),
		installCommand(), uninstallCommand(), listCommand(), updateCommand(), rollbackCommand(), syncCommand(),
		grantCommand(), revokeCommand(), setCommand(),
		marketplaceCommand(), searchCommand(), keygenCommand(), publishCommand(),
		newCommand(), buildCommand(), testCommand(),
		connectCommand(), dismissCommand(),
	)
	addCompletions(root)
	return root
}

// needs checks the number of a command's arguments. A most below zero means any.
func needs(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("usage: %s; see `%s --help`", command.UseLine(), command.CommandPath())
		}
		return nil
	}
}
