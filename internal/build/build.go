// Package build turns a folder of source into a module.
package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// A Language is one that has an SDK.
type Language string

// The languages, as --lang spells them.
const (
	LanguageGo   Language = "go"
	LanguageRust Language = "rust"
	LanguageC    Language = "c"
)

// Any builds the user's own source with its language's ordinary compiler. For
// Rust and C that can run code of the folder, outside any sandbox: a stranger's
// source is for [ConfinedGo].
func Any(ctx context.Context, dir, cacheDir string) ([]byte, error) {
	language, err := LanguageOf(dir)
	switch {
	case err != nil:
		return nil, err
	case language == LanguageRust:
		return buildRust(ctx, dir)
	case language == LanguageC:
		return buildC(ctx, dir)
	}
	return Go(ctx, dir, cacheDir)
}

// LanguageOf tells the language from the files in dir.
func LanguageOf(dir string) (Language, error) {
	goFiles, err := sourceFiles(dir, ".go")
	if err != nil {
		return "", err
	}
	if len(goFiles) > 0 {
		return LanguageGo, nil
	}
	if _, err := os.Stat(filepath.Join(dir, "Cargo.toml")); err == nil {
		return LanguageRust, nil
	}
	if cFiles, _ := sourceFiles(dir, ".c"); len(cFiles) > 0 {
		return LanguageC, nil
	}
	return "", errors.New("the folder has no Go source, Cargo.toml or C source: name a project's folder, or make one with `wasmhost new`")
}

// sourceFiles returns the names in dir that have the extension. Go's tests do not
// count, since they may be those of a guest in another language.
func sourceFiles(dir, extension string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		if isTest, _ := filepath.Match("*_test.go", name); filepath.Ext(name) == extension && !isTest && name[0] != '.' {
			names = append(names, name)
		}
	}
	return names, err
}

// A compiler is a program of a language's toolchain.
type compiler struct {
	program string
	// missing says how to get it.
	missing string
	env     []string
}

// run returns the program's output. A failure has the program's own words.
func (c compiler) run(ctx context.Context, dir string, args ...string) ([]byte, error) {
	var said bytes.Buffer
	command := exec.CommandContext(ctx, c.program, args...)
	command.Dir, command.Stderr, command.WaitDelay = dir, &said, time.Second
	command.Env = append(command.Environ(), c.env...)
	output, err := command.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New(c.missing)
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		name := c.program
		if args[0][0] != '-' {
			name += " " + args[0]
		}
		return nil, fmt.Errorf("%s failed (%w):\n%s", name, err, bytes.TrimSpace(said.Bytes()))
	}
	return output, nil
}
