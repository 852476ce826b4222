package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/install"
)

func syncCommand() *cobra.Command {
	var yes bool
	command := &cobra.Command{
		Use:   "sync FILE",
		Short: "Make the installed plugins match a lock file",
		Long: "Make the installed plugins match a lock file: their modules, signers, grants and\n" +
			"settings. Those that it lacks are uninstalled, and keep their storage. It shows all\n" +
			"that would change, asks once, and does all of it or nothing.",
		Example: `  wasmhost list --lock > wasmhost.lock
  wasmhost sync wasmhost.lock`,
		Args: needs(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			return withInstaller(ctx, func(installer *install.Installer) error {
				sync, err := installer.PrepareSync(ctx, args[0])
				if err != nil {
					return err
				}
				var results []string
				for _, p := range sync.Removed {
					fmt.Fprintf(os.Stderr, "%s is not in the file, and will be uninstalled\n", title(p))
					results = append(results, "uninstalled "+title(p))
				}
				for _, offer := range sync.Offers {
					if !offer.Unchanged {
						fmt.Fprint(os.Stderr, offer.Text())
						results = append(results, "installed "+title(offer.Plugin))
					}
				}
				if len(results) == 0 {
					results = []string{"the plugins match the lock file"}
				} else if !yes {
					err = confirm(ctx, "Make these changes?", addYes)
				}
				if err == nil {
					err = installer.Sync(ctx, sync)
				}
				if err != nil {
					return err
				}
				for _, offer := range sync.Offers {
					remindOfSecrets(offer.Plugin)
				}
				return printText(strings.Join(results, "\n"))
			})
		},
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "accept the file's modules, signers and grants without being asked")
	return command
}
