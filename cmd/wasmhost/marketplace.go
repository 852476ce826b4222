package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/internal/source"
)

// listingWait is how long a person is kept waiting for a stale marketplace.
const listingWait = 10 * time.Second

func marketplaceCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "marketplace",
		Short: "Add, remove, list or update marketplaces",
		Long:  "A marketplace is a list of plugins, in a folder, at a URL or in a git repository.",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(marketplaceAddCommand(), marketplaceListCommand(), &cobra.Command{
		Use:     "remove NAME",
		Short:   "Remove a marketplace; its installed plugins stay",
		Example: "  wasmhost marketplace remove guests",
		Args:    needs(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			return withSources(func(client *source.Client) error {
				if err := client.RemoveMarketplace(command.Context(), args[0]); err != nil {
					return err
				}
				return printText("removed " + args[0])
			})
		},
	}, &cobra.Command{
		Use:     "update [NAME...]",
		Short:   "Read the marketplaces' lists again",
		Example: "  wasmhost marketplace update",
		RunE: func(command *cobra.Command, names []string) error {
			return withSources(func(client *source.Client) error { return updateMarketplaces(command.Context(), client, names) })
		},
	})
	return command
}

func marketplaceAddCommand() *cobra.Command {
	var name string
	command := &cobra.Command{
		Use:   "add FOLDER|URL|REPOSITORY[#REF]",
		Short: "Add a marketplace",
		Long: "Add a marketplace: a folder with a marketplace.json, the URL of one, or a git repository.\n" +
			"A repository's address ends with .git, starts with git+ or ssh://, or is USER@HOST:PATH.",
		Example: `  wasmhost marketplace add ./guests
  wasmhost marketplace add https://plugins.example.com/marketplace.json --as acme
  wasmhost marketplace add https://git.example.com/acme/plugins.git#stable`,
		Args: needs(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			return withSources(func(client *source.Client) error {
				done := working("Reading the marketplace")
				listing, err := client.AddMarketplace(command.Context(), args[0], name)
				if done(); err != nil {
					return fmt.Errorf("cannot add the marketplace: %w", err)
				}
				return printListing("added", listing)
			})
		},
	}
	command.Flags().StringVar(&name, "as", "", "add it under this `NAME`, instead of the one that it gives itself")
	return command
}

func printListing(verb string, listing source.Listing) error {
	warnOfProblems(listing.Problems)
	noun := "plugins"
	if len(listing.Entries) == 1 {
		noun = "plugin"
	}
	return printText(fmt.Sprintf("%s %s, with %d %s", verb, listing.Name, len(listing.Entries), noun))
}

func warnOfProblems(problems []error) {
	for _, problem := range problems {
		say("wasmhost: warning", problem.Error())
	}
}

// updateMarketplaces goes on after one has failed.
func updateMarketplaces(ctx context.Context, client *source.Client, names []string) (failures error) {
	if len(names) == 0 {
		all, err := client.Marketplaces()
		if err != nil {
			return err
		}
		for _, m := range all {
			names = append(names, m.Name)
		}
	}
	if len(names) == 0 {
		fmt.Fprintln(os.Stderr, noMarketplace)
	}
	for _, name := range names {
		done := working("Reading " + name)
		listing, err := client.UpdateMarketplace(ctx, name)
		if done(); err == nil {
			err = printListing("updated", listing)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

const noMarketplace = "There is no marketplace; see `wasmhost marketplace add --help`."

func marketplaceListCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the marketplaces",
		Example: "  wasmhost marketplace list",
		Args:    needs(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			return withSources(func(client *source.Client) error {
				all, err := client.Marketplaces()
				switch {
				case err != nil:
					return err
				case asJSON:
					return printJSON(append([]source.Marketplace{}, all...))
				case len(all) == 0:
					fmt.Fprintln(os.Stderr, noMarketplace)
					return nil
				}
				var text strings.Builder
				table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
				fmt.Fprintln(table, "NAME\tKIND\tLOCATION")
				for _, m := range all {
					fmt.Fprintf(table, "%s\t%s\t%s\n", m.Name, m.Kind, printable.Line(m.Location))
				}
				table.Flush()
				return printText(text.String())
			})
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return command
}
