package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/install"
)

func setCommand() *cobra.Command {
	var (
		change install.Change
		yes    bool
	)
	command := &cobra.Command{
		Use:   "set PLUGIN KEY=VALUE...",
		Short: "Change an installed plugin's settings",
		Long: "Change an installed plugin's settings, from a session's next step on. If a grant\n" +
			"depends on one, as net:{host} does, you are asked for the new grant. The plugin sees\n" +
			"its settings: for a key, use `wasmhost secret`.",
		Example: `  wasmhost set web search_url=https://search.example.com
  wasmhost set web --unset search_url`,
		Args: needs(1, -1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if change.Set, err = parseSettings(args[1:]); err != nil {
				return err
			}
			if len(change.Set)+len(change.Unset) == 0 {
				return errors.New("give a KEY=VALUE or --unset KEY; `wasmhost inspect PLUGIN` shows the settings")
			}
			return withInstaller(command.Context(), func(installer *install.Installer) error {
				offer, err := installer.PrepareChange(args[0], change)
				if err != nil {
					return err
				}
				return apply(command.Context(), installer, offer, "Change it?", answer{yes: yes})
			})
		},
	}
	command.Flags().StringArrayVar(&change.Unset, "unset", nil, "return the setting `KEY` to its default (repeatable)")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "accept the grants that follow from the new values without being asked")
	return command
}
