package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/printable"
)

func explainCommand() *cobra.Command {
	var (
		o      options
		asJSON bool
	)
	command := &cobra.Command{
		Use:   "explain TOOL",
		Short: "Say whether a model sees a tool, and if not, why",
		Example: `  wasmhost explain image_gen.imagegen
  wasmhost explain --load ./guests/web web.run --json`,
		Args: needs(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			return o.withStep(command.Context(), args[0], func(step *host.Step) error {
				explanations := step.Plan().Explain(args[0])
				if asJSON {
					return printJSON(explanations)
				}
				var lines []string
				for _, explanation := range explanations {
					lines = append(lines, printable.Line(explanation.String()))
				}
				return printText(strings.Join(lines, "\n"))
			})
		},
	}
	o.addFlags(command.Flags())
	o.addCodeModeFlag(command.Flags())
	command.Flags().BoolVar(&asJSON, "json", false, "print a JSON array, with an entry for each contributor of that name")
	return command
}
