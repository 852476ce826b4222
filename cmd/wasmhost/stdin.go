package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/internal/textfile"
)

const (
	// maxInput is the most that limits.message can be set to.
	maxInput  = 1 << 30
	maxSecret = 64 << 10
)

// untilDone gives up on read when ctx ends, since a signal does not end a read of stdin.
func untilDone(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var (
		data []byte
		err  error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		data, err = read()
	}()
	select {
	case <-done:
		return data, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func readStdin(ctx context.Context, limit int64) ([]byte, error) {
	return untilDone(ctx, func() ([]byte, error) { return files.ReadAll(os.Stdin, limit) })
}

// readText reads a file, or stdin if the path is "-".
func readText(ctx context.Context, path string) (_ string, err error) {
	var text []byte
	if path == "-" {
		path = "stdin"
		text, err = readStdin(ctx, maxInput)
	} else {
		text, err = files.Read(path, maxInput)
	}
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", path, err)
	}
	if text, err = textfile.Decode(text); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return string(text), nil
}

// readHidden reads what is typed unseen at a terminal, or else all of stdin.
func readHidden(ctx context.Context, prompt string) (_ string, err error) {
	var data []byte
	stdin := int(os.Stdin.Fd())
	if state, noTerminal := term.GetState(stdin); noTerminal != nil {
		data, err = readStdin(ctx, maxSecret)
	} else {
		// A read that is given up would leave the echo off.
		defer func() { _ = term.Restore(stdin, state) }()
		fmt.Fprint(os.Stderr, prompt+" (not shown): ")
		data, err = untilDone(ctx, func() ([]byte, error) { return term.ReadPassword(stdin) })
		fmt.Fprintln(os.Stderr)
	}
	return strings.TrimPrefix(string(data), "\uFEFF"), err
}

var answers = bufio.NewReader(os.Stdin)

// readAnswer returns the next line of the terminal in lower case, or "" if ctx ends first.
func readAnswer(ctx context.Context) string {
	line, err := untilDone(ctx, func() ([]byte, error) { return answers.ReadBytes('\n') })
	if err != nil {
		fmt.Fprintln(os.Stderr)
	}
	return strings.ToLower(strings.TrimSpace(string(line)))
}
