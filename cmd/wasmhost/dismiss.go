package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

func dismissCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "dismiss ID",
		Short: "Stop a model from suggesting a plugin or a connector",
		Long: "Stop a model from suggesting a plugin (NAME@MARKETPLACE) or a connector (any other id).\n" +
			"This adds it to tool_suggest.disabled_tools in config.toml; to undo it, delete it there.",
		Example: "  wasmhost dismiss editor@guests",
		Args:    needs(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			config, err := new(options).config()
			if err != nil {
				return err
			}
			if err := config.ToolSuggest.Dismiss(args[0]); err != nil {
				return failed(err)
			}
			if !strings.Contains(args[0], "@") {
				return printText(fmt.Sprintf("the connector %s will not be suggested; for a plugin, write %[1]s@MARKETPLACE", args[0]))
			}
			return printText("the plugin " + args[0] + " will not be suggested")
		},
	}
}
