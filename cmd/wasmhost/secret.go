package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/internal/builtin"
)

func secretCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "secret",
		Short: "Store or remove an extension's secrets",
		Long: "Store or remove a secret for one extension. EXTENSION is a plugin, a built-in one,\n" +
			"one named in config.toml, or the path of a module. The guest never sees the value, and\n" +
			"can use it only with a grant secret:NAME@HOST. EXTENSION may also be an MCP server of\n" +
			"config.toml, as mcp:NAME if an extension has that name too.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(&cobra.Command{
		Use:   "set EXTENSION NAME",
		Short: "Store a secret, read from stdin",
		Example: `  wasmhost secret set imagegen OPENAI_API_KEY
  gh auth token | wasmhost secret set github GITHUB_TOKEN`,
		Args: needs(2, 2),
		RunE: func(command *cobra.Command, args []string) error {
			return changeSecret(args[0], args[1], func() (string, error) { return readSecret(command.Context()) })
		},
	}, &cobra.Command{
		Use:     "remove EXTENSION NAME",
		Short:   "Remove a stored secret",
		Example: "  wasmhost secret remove imagegen OPENAI_API_KEY",
		Args:    needs(2, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			return changeSecret(args[0], args[1], func() (string, error) { return "", nil })
		},
	})
	return command
}

func changeSecret(what, name string, read func() (string, error)) error {
	set, err := secretSetter(what)
	if err != nil {
		return err
	}
	value, err := read()
	if err != nil {
		return err
	}
	return failed(set(name, value))
}

// secretSetter returns what stores the secrets of an MCP server or else an extension.
func secretSetter(word string) (func(name, value string) error, error) {
	home, _ := homeDirs()
	config, err := wasmhost.ReadHome(home)
	if err != nil {
		return nil, err
	}
	extension, err := configured(word)
	for _, server := range config.MCPServers {
		// A file that happens to have the name does not count.
		if word == "mcp:"+server.Name || word == server.Name && (err != nil || extension.Name == "") {
			return func(name, value string) error { return wasmhost.SetServerSecret(home, server, name, value) }, nil
		}
	}
	return func(name, value string) error { return wasmhost.SetSecret(home, extension, name, value) }, err
}

// configured returns the extension that a word on the command line means: one
// of config.toml, a built-in one, a plugin, or else the module at that path.
func configured(word string) (wasmhost.Extension, error) {
	home, _ := homeDirs()
	config, err := wasmhost.ReadHome(home)
	if err != nil {
		return wasmhost.Extension{}, err
	}
	for _, extension := range config.Extensions {
		if extension.Name == word {
			return extension, nil
		}
	}
	if slices.Contains(builtin.Names, word) {
		return wasmhost.Extension{Name: word}, nil
	}
	if plugin, err := installedAs(word); err != nil || plugin != nil {
		return wasmhost.Extension{Name: word, Installed: true}, err
	}
	if _, err := os.Stat(word); err != nil {
		return wasmhost.Extension{}, fmt.Errorf("there is no file, folder or extension %q: name a module's path, a plugin, an extension of config.toml, or one of %s",
			word, strings.Join(builtin.Names, ", "))
	}
	return wasmhost.Extension{Path: word}, nil
}

func readSecret(ctx context.Context) (string, error) {
	value, err := readHidden(ctx, "Value")
	switch value = strings.TrimSpace(value); {
	case err != nil:
		return "", fmt.Errorf("reading the secret from stdin: %w", err)
	case value == "":
		return "", errors.New("stdin was empty: pipe the secret in, or type it at a terminal")
	case !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl):
		return "", errors.New("a secret must be one line of UTF-8 text")
	}
	return value, nil
}
