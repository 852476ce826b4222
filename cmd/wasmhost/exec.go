package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/codemode"
	"github.com/wasmhost/wasmhost/registry"
)

func execCommand() *cobra.Command {
	// The short wait shows output as it comes.
	o := options{codeMode: &codemode.Config{Wait: 250 * time.Millisecond}}
	command := &cobra.Command{
		Use:   "exec [FILE]",
		Short: "Run a Code Mode script: JavaScript that calls tools",
		Long: "Run JavaScript that calls tools, from FILE or stdin, and print what it prints. The script\n" +
			"runs in the sandbox, and reaches the world only through the object `tools`.",
		Example: `  echo 'text(await tools.echo({message: "hi"}))' | wasmhost exec
  echo 'for (const tool of ALL_TOOLS) text(tool.description)' | wasmhost exec --load ./guests/editor
  wasmhost exec --load ./guests/editor --allow write rename.js`,
		Args: needs(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			script, err := readText(command.Context(), append(args, "-")[0])
			if err != nil {
				return err
			}
			return o.withStep(command.Context(), "", func(step *host.Step) error {
				return runScript(command.Context(), step, script)
			})
		},
	}
	o.addFlags(command.Flags())
	return command
}

func runScript(ctx context.Context, step *host.Step, script string) error {
	for tool, input := "exec", script; ; {
		result, err := step.Call(ctx, host.Request{Tool: registry.Name{Name: tool}, Payload: abi.Payload{Text: input}})
		if err != nil || result.Status != registry.StatusCompleted {
			return failed(errors.New(result.Output.Text()))
		}
		var report struct {
			Status, Error string
			CellID        string `json:"cell_id"`
		}
		// The first part tells a model what the value tells us.
		if err := errors.Join(json.Unmarshal(result.Output.Value, &report), printParts(result.Output.Content[1:])); err != nil {
			return failed(err)
		}
		switch report.Status {
		case "failed":
			return failed(errors.New(report.Error))
		case "running":
			tool, input = "wait", fmt.Sprintf(`{"cell_id":%q}`, report.CellID)
		default:
			return nil
		}
	}
}
