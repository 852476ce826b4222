package build

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const missingRust = "building a folder of Rust source needs cargo and rustc on PATH: install Rust from https://rustup.rs/, and run `rustup target add wasm32-wasip1`"

var (
	cargo = compiler{program: "cargo", missing: missingRust}
	rustc = compiler{program: "rustc", missing: missingRust}
)

func buildRust(ctx context.Context, dir string) ([]byte, error) {
	target, err := rustTarget(ctx, dir)
	if err != nil {
		return nil, err
	}
	messages, err := cargo.run(ctx, dir, "build", "--lib", "--release", "--target", target, "--message-format=json-render-diagnostics")
	if err != nil {
		return nil, err
	}
	// The package itself is built after all that it depends on.
	module := ""
	for line := range bytes.Lines(messages) {
		var artifact struct{ Filenames []string }
		_ = json.Unmarshal(line, &artifact) // a macro may print what it likes
		for _, name := range artifact.Filenames {
			if filepath.Ext(name) == ".wasm" {
				module = name
			}
		}
	}
	if module == "" {
		return nil, errors.New(`cargo built no .wasm file: put crate-type = ["cdylib"] under [lib] in Cargo.toml`)
	}
	return os.ReadFile(module)
}

// rustTarget returns the name that dir's toolchain has for WASI preview 1.
func rustTarget(ctx context.Context, dir string) (string, error) {
	known, err := rustc.run(ctx, dir, "--print", "target-list")
	if err != nil {
		return "", err
	}
	target := "wasm32-wasip1"
	if !slices.Contains(strings.Fields(string(known)), target) {
		target = "wasm32-wasi" // before Rust 1.78
	}
	library, err := rustc.run(ctx, dir, "--print", "target-libdir", "--target", target)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(strings.TrimSpace(string(library))); err != nil {
		return "", fmt.Errorf("the Rust target %s is not installed: run `rustup target add %[1]s`, or with Debian's Rust, `apt install libstd-rust-dev-wasm32`", target)
	}
	return target, nil
}
