package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/install"
)

func grantCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "grant PLUGIN GRANT...",
		Short: "Give an installed plugin more grants",
		Long: "Give an installed plugin more grants, from a session's next step on. A GRANT is\n" +
			"read[:PATH], write[:PATH], net:HOST, secret:NAME@HOST, storage, history, or requested\n" +
			"for all that the plugin needs.",
		Example: `  wasmhost grant web net:go.dev
  wasmhost grant editor read:/usr/include`,
		Args: needs(2, -1),
		RunE: func(command *cobra.Command, args []string) error {
			return changeGrants(command.Context(), args[0], install.Change{Grant: args[1:]})
		},
	}
}

// changeGrants does not ask: the command is the user's yes.
func changeGrants(ctx context.Context, name string, change install.Change) error {
	if err := cmp.Or(checkGrants(change.Grant), checkGrants(change.Revoke)); err != nil {
		return err
	}
	return withInstaller(ctx, func(installer *install.Installer) error {
		offer, err := installer.PrepareChange(name, change)
		if err == nil {
			err = installer.Install(ctx, offer)
		}
		if err != nil {
			return err
		}
		printChanges(offer)
		remindOfSecrets(offer.Plugin)
		return printText(offer.Plugin.Name + " has " + cmp.Or(strings.Join(offer.Plugin.Grants, ", "), "no grants"))
	})
}
