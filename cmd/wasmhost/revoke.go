package main

import (
	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/install"
)

func revokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke PLUGIN GRANT...",
		Short: "Take grants away from an installed plugin",
		Long: "Take grants away from an installed plugin, from a session's next step on. Write each\n" +
			"as `wasmhost list` shows it. An update does not give them back.",
		Example: "  wasmhost revoke editor write",
		Args:    needs(2, -1),
		RunE: func(command *cobra.Command, args []string) error {
			return changeGrants(command.Context(), args[0], install.Change{Revoke: args[1:]})
		},
	}
}
