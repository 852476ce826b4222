package main

import (
	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/install"
)

func uninstallCommand() *cobra.Command {
	var purge bool
	command := &cobra.Command{
		Use:   "uninstall PLUGIN...",
		Short: "Remove plugins",
		Long: "Remove plugins. Their storage and secrets stay, for the same plugin from the same\n" +
			"source and signer, until you run this with --purge.",
		Example: `  wasmhost uninstall notes
  wasmhost uninstall notes --purge`,
		Args: needs(1, -1),
		RunE: func(command *cobra.Command, args []string) error {
			return withInstaller(command.Context(), func(installer *install.Installer) error {
				remove, data := installer.Uninstall, "kept"
				if purge {
					remove, data = installer.Purge, "deleted"
				}
				for _, name := range args {
					if err := remove(command.Context(), name); err != nil {
						return err
					}
					if err := printText("uninstalled " + name + "; any storage and secrets are " + data); err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
	command.Flags().BoolVar(&purge, "purge", false, "delete its storage and secrets too, even if it was uninstalled before")
	return command
}
