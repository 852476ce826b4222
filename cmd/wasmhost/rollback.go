package main

import (
	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/install"
)

func rollbackCommand() *cobra.Command {
	var yes bool
	command := &cobra.Command{
		Use:   "rollback PLUGIN",
		Short: "Return a plugin to its version before the last update",
		Long: "Return a plugin to its version before the last update, with no download. A second\n" +
			"rollback undoes the first. Its storage stays as it is.",
		Example: "  wasmhost rollback notes",
		Args:    needs(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			return withInstaller(command.Context(), func(installer *install.Installer) error {
				offer, err := installer.PrepareRollback(args[0])
				if err != nil {
					return err
				}
				// The earlier signer is one that the user has accepted before.
				if err := apply(command.Context(), installer, offer, "Roll it back?", answer{yes: yes, signerNamed: true}); err != nil {
					return err
				}
				return printText("rolled back to " + title(offer.Plugin))
			})
		},
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "accept the earlier version's grants and signer without being asked")
	return command
}
