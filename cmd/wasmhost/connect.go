package main

import (
	"github.com/spf13/cobra"
)

func connectCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "connect NAME URL",
		Short: "Add a remote MCP server as a source of tools",
		Long: "Add a remote MCP server to config.toml, and see that it lists its tools. It runs\n" +
			"outside the sandbox, and gets whatever a model passes to it. It stays added even if it\n" +
			"does not answer, so that a token can be stored for it.",
		Example: `  wasmhost connect tracker https://tracker.example.com/mcp
  wasmhost secret set tracker TOKEN`,
		Args: needs(2, 2),
		RunE: func(command *cobra.Command, args []string) error {
			h, err := new(options).openBare(command.Context())
			if err != nil {
				return err
			}
			defer h.Close()
			if err := h.Connect(command.Context(), args[0], args[1]); err != nil {
				return failed(err)
			}
			return printText("connected " + args[0])
		},
	}
}
