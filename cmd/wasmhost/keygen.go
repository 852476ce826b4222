package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/wasmhost/wasmhost/internal/signing"
)

func keygenCommand() *cobra.Command {
	var encrypt bool
	command := &cobra.Command{
		Use:   "keygen [FILE]",
		Short: "Make a key to sign plugins with",
		Long: "Make a minisign key to sign plugins with, and print its public half. The key is written to\n" +
			"FILE, or to signing.key in wasmhost's home, where publish looks for it. Keep a copy: those\n" +
			"who installed your plugin must agree again if its signer changes.",
		Example: `  wasmhost keygen
  wasmhost keygen release.key --password`,
		Args: needs(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			path, err := keyPath(strings.Join(args, ""))
			if err != nil {
				return err
			}
			password := ""
			if encrypt {
				if password, err = newPassword(command.Context()); err != nil {
					return err
				}
			}
			key, err := signing.Generate(path, password)
			if err != nil {
				return failed(err)
			}
			say("wasmhost", fmt.Sprintf("the secret key is in %s, and the public one in %s", path, signing.PublicPath(path)))
			return printText(key.Public())
		},
	}
	command.Flags().BoolVar(&encrypt, "password", false, "encrypt the key with a password, typed or read from stdin")
	return command
}

// keyPath returns the path that the user named, or else that of the home's key.
func keyPath(named string) (string, error) {
	if named != "" {
		return named, nil
	}
	home, _ := homeDirs()
	if home == "" {
		return "", errors.New("there is no home folder to keep a key in: name its file, or set WASMHOST_HOME")
	}
	return filepath.Join(home, "signing.key"), nil
}

func newPassword(ctx context.Context) (string, error) {
	password, err := readPassword(ctx, "Password")
	if err != nil || !term.IsTerminal(int(os.Stdin.Fd())) {
		return password, err
	}
	again, err := readPassword(ctx, "The same again")
	if err == nil && again != password {
		err = errors.New("the two passwords differ")
	}
	return password, err
}

// readPassword keeps spaces, as minisign does.
func readPassword(ctx context.Context, prompt string) (string, error) {
	text, err := readHidden(ctx, prompt)
	line, _, _ := strings.Cut(text, "\n")
	if line = strings.TrimSuffix(line, "\r"); err == nil && line == "" {
		err = errors.New("the password is empty: pipe it in, or type it at a terminal")
	}
	return line, err
}
