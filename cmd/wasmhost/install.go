package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/grant"
	"github.com/wasmhost/wasmhost/internal/secretfile"
)

func installCommand() *cobra.Command {
	var (
		request  install.Request
		settings []string
		yes      bool
	)
	command := &cobra.Command{
		Use:   "install SOURCE",
		Short: "Install a plugin, after showing what it may do",
		Long: "Install a plugin, after showing what it may do. SOURCE is a .wasm file, a folder of Go\n" +
			"source, an HTTPS URL, an oci:// reference, or name@marketplace. With no terminal and\n" +
			"no --yes, the answer is no.",
		Example: `  wasmhost install ./guests/notes
  wasmhost install oci://registry.example.com/acme/words:1.0 --as acme_words
  wasmhost install fetch.wasm --allow net:go.dev --yes`,
		Args: needs(1, 1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if request.Settings, err = parseSettings(settings); err != nil {
				return err
			}
			if slices.Equal(request.Allow, []string{"none"}) {
				request.Allow = []string{}
			}
			if err := checkGrants(request.Allow); err != nil {
				return err
			}
			ctx := command.Context()
			request.Source = args[0]
			return withInstaller(ctx, func(installer *install.Installer) error {
				offer, err := installer.Prepare(ctx, request)
				if err == nil && !offer.Unchanged {
					err = consent(ctx, offer, "Install it?", answer{yes: yes, signerNamed: request.Signer != ""})
				}
				if err == nil {
					err = installer.Install(ctx, offer) // even if unchanged: that repairs a damaged module
				}
				switch {
				case err != nil:
					return fmt.Errorf("cannot install %s: %w", args[0], err)
				case offer.Unchanged:
					return printText(title(offer.Plugin) + " is installed already")
				}
				defer remindOfSecrets(offer.Plugin)
				return printText("installed " + title(offer.Plugin))
			})
		},
	}
	flags := command.Flags()
	flags.BoolVarP(&yes, "yes", "y", false, "accept without being asked")
	flags.StringVar(&request.As, "as", "", "install it under this `NAME`, which becomes its namespace")
	flags.StringArrayVar(&request.Allow, "allow", nil, "give this `GRANT` instead of those that it asks for; requested stands for\nthose, and none for nothing (repeatable)")
	flags.StringArrayVar(&settings, "set", nil, "give a setting, as `KEY=VALUE` (repeatable)")
	flags.StringVar(&request.Digest, "digest", "", "refuse a module with another `DIGEST`, written as sha256:HEX")
	flags.StringVar(&request.Signer, "signer", "", "refuse a module that this minisign `KEY` did not sign; with --yes, accept a\nchange of signer to it (none means unsigned)")
	flags.BoolVar(&request.Downgrade, "downgrade", false, "allow an older version than the installed one")
	flags.BoolVar(&request.Replace, "replace", false, "take the place, storage and secrets of a plugin of this name from another source")
	return command
}

// checkGrants finds a mistyped grant before anything is fetched.
func checkGrants(typed []string) error {
	for _, text := range typed {
		if _, err := grant.Parse(text); err != nil && text != grant.Requested {
			return err
		}
	}
	return nil
}

// remindOfSecrets names the secrets that a plugin may use and that have no value.
func remindOfSecrets(p *install.Plugin) {
	home, _ := homeDirs()
	stored, err := secretfile.Read(home)
	told := map[string]bool{}
	for _, text := range p.Grants {
		if g, _ := grant.Parse(text); err == nil && g.Kind == grant.Secret && stored[p.ID][g.Name] == "" && !told[g.Name] {
			told[g.Name] = true
			say("wasmhost", fmt.Sprintf("the secret %s has no value yet: give it with `wasmhost secret set %s %[1]s`", g.Name, p.Name))
		}
	}
}
