package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/internal/source"
)

func searchCommand() *cobra.Command {
	var (
		asJSON bool
		limit  int
	)
	command := &cobra.Command{
		Use:   "search [WORD...]",
		Short: "Search the marketplaces for plugins",
		Long:  "Search the names and descriptions in the marketplaces, best match first. With no word, list them.",
		Example: `  wasmhost search patch files
  wasmhost search --limit 0 --json`,
		RunE: func(command *cobra.Command, words []string) error {
			if limit < 0 {
				return errors.New("--limit takes a number of plugins, or 0 for all")
			}
			return withSources(func(client *source.Client) error {
				done := working("Reading the marketplaces")
				listings, err := client.Listings(command.Context(), listingWait)
				if done(); err != nil {
					return err
				}
				if len(listings) == 0 {
					fmt.Fprintln(os.Stderr, noMarketplace)
				}
				var entries []source.Entry
				unread := 0
				for _, listing := range listings {
					warnOfProblems(listing.Problems)
					if entries = append(entries, listing.Entries...); listing.Unread {
						unread++
					}
				}
				if unread > 0 && unread == len(listings) {
					return errors.New("no marketplace can be read: try `wasmhost marketplace update`")
				}
				found := source.Search(entries, strings.Join(words, " "))
				if limit > 0 && len(found) > limit {
					defer fmt.Fprintf(os.Stderr, "%d more match; --limit 0 shows all.\n", len(found)-limit)
					found = found[:limit]
				}
				if asJSON {
					return printJSON(found)
				}
				if len(found) == 0 && len(listings) > 0 {
					fmt.Fprintln(os.Stderr, "No plugin matches.")
				}
				return printText(entryTable(found))
			})
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print a JSON array of the entries")
	command.Flags().IntVar(&limit, "limit", 20, "show at most this `NUMBER` of plugins; 0 shows all")
	return command
}

func entryTable(entries []source.Entry) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, entry := range entries {
		fmt.Fprintf(table, "%s\t%s\t%s\n", entry.ID(), cmp.Or(entry.Version, "-"), summary(entry.Description))
	}
	table.Flush()
	return text.String()
}
