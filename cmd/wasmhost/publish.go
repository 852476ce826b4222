package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/internal/signing"
	"github.com/wasmhost/wasmhost/internal/source"
)

func publishCommand() *cobra.Command {
	var (
		release  source.Release
		keyFile  string
		unsigned bool
	)
	command := &cobra.Command{
		Use:   "publish FILE|DIR DESTINATION",
		Short: "Sign a module, and put it in a registry or a marketplace folder",
		Long: "Sign a module, and put it in an oci:// repository or a marketplace's folder. Its name and\n" +
			"version come from its manifest. A version that is published is never changed.",
		Example: `  wasmhost publish words.wasm oci://registry.example.com/acme/words
  wasmhost publish ./words ./my-marketplace --key release.key
  wasmhost publish jq.wasm ./my-marketplace --name jq --version 1.7.1`,
		Args: needs(2, 2),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if !unsigned {
				if release.Key, err = readSigningKey(command.Context(), keyFile); err != nil {
					return err
				}
			}
			return withSources(func(client *source.Client) error {
				digest, err := fillRelease(command.Context(), &release, args[0])
				place := ""
				if err == nil {
					done := working("Publishing " + release.Name)
					place, err = client.Publish(command.Context(), release, args[1])
					done()
				}
				if err != nil {
					return fmt.Errorf("cannot publish %s: %w", args[0], err)
				}
				signer := "none"
				if release.Key != nil {
					signer = release.Key.Public()
				}
				return printText(fmt.Sprintf("published %s %s\nsource  %s\ndigest  %s\nsigner  %s", release.Name, release.Version, place, digest, signer))
			})
		},
	}
	flags := command.Flags()
	flags.StringVar(&keyFile, "key", "", "sign with the minisign secret key in this `FILE` (default: that of keygen);\nits password, if it has one, is typed or read from stdin")
	flags.BoolVar(&unsigned, "unsigned", false, "publish with no signature")
	flags.StringVar(&release.Name, "name", "", "the `NAME` of a module that has no manifest")
	flags.StringVar(&release.Version, "version", "", "the `VERSION` of a module whose manifest has none")
	flags.StringVar(&release.Description, "description", "", "the `TEXT` that search shows (default: the manifest's)")
	command.MarkFlagsMutuallyExclusive("key", "unsigned")
	return command
}

func readSigningKey(ctx context.Context, named string) (*signing.PrivateKey, error) {
	path, err := keyPath(named)
	if err != nil {
		return nil, err
	}
	key, err := signing.ReadKey(path, func() (string, error) { return readPassword(ctx, "Password of the key") })
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no key at %s: make one with `wasmhost keygen`, name one with --key, or pass --unsigned", path)
	}
	return &key, err
}

// fillRelease reads the author's own module, as build does, and checks that it loads.
func fillRelease(ctx context.Context, release *source.Release, path string) (digest string, err error) {
	config, err := new(options).config()
	if err != nil {
		return "", err
	}
	engine, err := wasm.NewEngine(config.Engine)
	if err != nil {
		return "", err
	}
	defer engine.Close()
	if info, _ := os.Stat(path); info != nil && info.IsDir() {
		var built build.Release
		built, err = buildChecked(ctx, engine, config.Engine.CacheDir, path)
		release.Code = built.Code
	} else {
		release.Code, err = files.Read(path, engine.Limits().Module)
	}
	if err != nil {
		return "", err
	}
	module, err := engine.Load(ctx, release.Code)
	if err != nil {
		return "", err
	}
	defer module.Close()
	description := module.Description()
	return description.Digest, nameRelease(release, description)
}

func nameRelease(release *source.Release, module wasm.Description) error {
	// The host makes up the manifest of any other kind.
	if manifest := module.Manifest; module.Kind == wasm.Native {
		release.Name, release.Version = cmp.Or(release.Name, manifest.Name), cmp.Or(release.Version, manifest.Version)
		release.Description = cmp.Or(release.Description, manifest.Description)
		if release.Name != manifest.Name || manifest.Version != "" && release.Version != manifest.Version {
			return fmt.Errorf("its manifest says %s %s, and a flag cannot change that: change the source", manifest.Name, manifest.Version)
		}
	}
	if release.Name == "" || release.Version == "" {
		return errors.New("it does not tell its name and version: give them with --name and --version")
	}
	return nil
}
