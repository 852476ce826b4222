package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/internal/signing"
)

func listCommand() *cobra.Command {
	var asJSON, asLock bool
	command := &cobra.Command{
		Use:   "list",
		Short: "List the installed plugins",
		Example: `  wasmhost list
  wasmhost list --lock > wasmhost.lock`,
		Args: needs(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			return withInstaller(command.Context(), func(installer *install.Installer) error {
				if asLock {
					return printLock(installer)
				}
				return printPlugins(installer, asJSON)
			})
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	command.Flags().BoolVar(&asLock, "lock", false, "print a lock file, for sync")
	command.MarkFlagsMutuallyExclusive("json", "lock")
	return command
}

func printLock(installer *install.Installer) error {
	lock, err := installer.Lock()
	if err != nil {
		return err
	}
	var text strings.Builder
	for line := range strings.Lines(string(lock)) {
		text.WriteString(printable.JSON(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return printText(text.String())
}

type listedPlugin struct {
	Name    string   `json:"name"`
	Version string   `json:"version,omitempty"`
	Source  string   `json:"source,omitempty"`
	Digest  string   `json:"digest,omitempty"`
	Signer  string   `json:"signer,omitempty"`
	Grants  []string `json:"grants"`
	Error   string   `json:"error,omitempty"`
}

func listed(p *install.Plugin) listedPlugin {
	return listedPlugin{Name: p.Name, Version: p.Version, Source: p.Source, Digest: p.Module.Digest, Signer: p.Signer, Grants: p.Grants}
}

func printPlugins(installer *install.Installer, asJSON bool) error {
	plugins, err := installer.List()
	if err != nil {
		return err
	}
	rows := []listedPlugin{}
	for _, p := range plugins {
		row := listed(p)
		if module, err := installer.Load(p); err != nil {
			row.Error = err.Error()
			say("wasmhost: warning", row.Error)
		} else {
			module.Close()
		}
		rows = append(rows, row)
	}
	switch {
	case asJSON:
		return printJSON(rows)
	case len(rows) == 0:
		fmt.Fprintln(os.Stderr, "No plugin is installed; see `wasmhost install --help`.")
		return nil
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tVERSION\tSIGNER\tSOURCE\tGRANTS")
	for _, row := range rows {
		_, keyID, _ := signing.PublicKey(row.Signer)
		cells := []string{row.Name, row.Version, keyID, row.Source, strings.Join(row.Grants, ", ")}
		for n, cell := range cells {
			cells[n] = cmp.Or(printable.Line(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	table.Flush()
	return printText(text.String())
}
