package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/install"
)

func updateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "update [PLUGIN...]",
		Short: "Update plugins from their sources",
		Long: "Update the named plugins, or all, and show what changed. One that wants a new grant or\n" +
			"has a new signer needs a yes at a terminal, or `wasmhost install SOURCE --yes`.",
		Example: `  wasmhost update
  wasmhost update notes`,
		RunE: func(command *cobra.Command, names []string) error {
			return withInstaller(command.Context(), func(installer *install.Installer) error {
				if len(names) == 0 {
					plugins, err := installer.List()
					if err != nil {
						return err
					}
					if len(plugins) == 0 {
						return printText("no plugin is installed")
					}
					for _, p := range plugins {
						names = append(names, p.Name)
					}
				}
				var left int
				for _, name := range names {
					if err := update(command.Context(), installer, name); err != nil {
						say("wasmhost", fmt.Sprintf("cannot update %s: %v", name, err))
						left++
					}
					if command.Context().Err() != nil {
						return errors.New("interrupted")
					}
				}
				if left > 0 {
					return fmt.Errorf("%d of %d not updated", left, len(names))
				}
				return nil
			})
		},
	}
}

func update(ctx context.Context, installer *install.Installer, name string) error {
	offer, err := installer.PrepareUpdate(ctx, name)
	if err != nil {
		return err
	}
	result := "updated to " + title(offer.Plugin)
	if offer.Unchanged {
		result, offer.Warnings = title(offer.Plugin)+" is up to date", nil
	}
	if err := apply(ctx, installer, offer, "Update it?", answer{otherwise: "run `" + offer.Plugin.InstallCommand() + "` with --yes"}); err != nil {
		return err
	}
	return printText(result)
}
