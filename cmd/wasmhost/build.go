package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/files"
)

func buildCommand() *cobra.Command {
	var output string
	command := &cobra.Command{
		Use:   "build [DIR]",
		Short: "Build a folder of Go, Rust or C source into a module",
		Long: "Build a folder of Go, Rust or C source with its ordinary compiler, check the module, and\n" +
			"stamp its manifest into it. The compiler runs outside the sandbox: build only source that\n" +
			"you trust.",
		Example: `  wasmhost build
  wasmhost build hello -o hello.wasm`,
		Args: needs(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			dir := cmp.Or(strings.Join(args, ""), ".")
			config, err := new(options).config()
			if err != nil {
				return err
			}
			engine, err := wasm.NewEngine(config.Engine)
			if err != nil {
				return err
			}
			defer engine.Close()
			release, err := buildChecked(command.Context(), engine, config.Engine.CacheDir, dir)
			if err != nil {
				return failed(fmt.Errorf("cannot build %s: %w", dir, err))
			}
			manifest := release.Module.Description().Manifest
			output = cmp.Or(output, manifest.Name+".wasm")
			if err := writeModule(output, release.Code); err != nil {
				return failed(fmt.Errorf("cannot write %s: %w", output, err))
			}
			return printText(fmt.Sprintf("built %s: %s, %d KiB", output, strings.TrimSpace(manifest.Name+" "+manifest.Version), (len(release.Code)+1023)>>10))
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "", "write the module to this `FILE` (default: the extension's name and .wasm)")
	return command
}

// buildChecked builds a project, and tells its author of likely mistakes.
func buildChecked(ctx context.Context, engine *wasm.Engine, cacheDir, dir string) (build.Release, error) {
	done := working("Building " + nameOf(dir))
	release, err := build.Checked(ctx, engine, dir, cacheDir)
	done()
	for _, warning := range release.Warnings {
		say("wasmhost: warning", warning)
	}
	return release, err
}

// writeModule replaces an older module, and nothing else.
func writeModule(path string, code []byte) error {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > 0 && !startsLike(path, code[:4])) {
		return errors.New("it exists and is not a module: name another file with -o")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return files.ReplaceWithMode(path, code, 0o644)
}

func startsLike(path string, magic []byte) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	return bytes.Equal(start, magic)
}
