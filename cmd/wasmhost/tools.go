package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/registry"
)

func toolsCommand() *cobra.Command {
	var (
		o            options
		asJSON, flat bool
	)
	command := &cobra.Command{
		Use:   "tools",
		Short: "List the tools",
		Example: `  wasmhost tools
  wasmhost tools --load ./guests/editor --json`,
		Args: needs(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			return o.withStep(command.Context(), "", func(step *host.Step) error {
				switch {
				case flat:
					return printJSON(append([]registry.FlatTool{}, step.FlatTools()...))
				case asJSON:
					return printJSON(append([]registry.Spec{}, step.Tools()...))
				}
				return printText(toolTable(step.Plan().Tools()))
			})
		},
	}
	o.addFlags(command.Flags())
	o.addCodeModeFlag(command.Flags())
	command.Flags().BoolVar(&asJSON, "json", false, "print the tools array of a Responses API request")
	command.Flags().BoolVar(&flat, "flat", false, "print the tools as plain functions in JSON, for other APIs")
	return command
}

func toolTable(tools []*registry.Tool) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, tool := range tools {
		about := summary(tool.Spec.Description)
		if tool.Traits.Exposure != abi.ExposureDirect {
			about = fmt.Sprintf("(%s) %s", tool.Traits.Exposure, about)
		}
		fmt.Fprintf(table, "%s\t%s\n", printable.Line(tool.Name.String()), about)
	}
	table.Flush()
	return text.String()
}

// summary returns the first sentence of a description, for one line of a table.
func summary(description string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(description), "\n")
	first = printable.Line(first)
	if end := strings.Index(first, ". "); end >= 0 {
		first = first[:end+1]
	}
	if runes := []rune(first); len(runes) > 120 {
		return string(runes[:117]) + "..."
	}
	return first
}
