package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/internal/toolsuggest"
	"github.com/wasmhost/wasmhost/registry"
)

// askAtTerminal is the [host.Client.Ask] of a command.
func askAtTerminal(ctx context.Context, question host.Question) (host.Reply, error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return host.Reply{}, host.ErrNobodyToAsk
	}
	fmt.Fprintf(os.Stderr, "%s\nAccept? [y/N/never] ", printable.Text(question.Prompt))
	switch readAnswer(ctx) {
	case "y", "yes":
		return host.Reply{Action: host.Accept}, nil
	case "never":
		return host.Reply{Action: host.Decline, Meta: json.RawMessage(`{"persist":"always"}`)}, nil
	}
	return host.Reply{Action: host.Decline}, ctx.Err()
}

// suggestOnlyFor suits the look-up of candidates to a command about one tool.
// It has only one step: that waits for them if it is about them, and else not at all.
func suggestOnlyFor(config *wasmhost.Config, tool string) {
	switch tool {
	case "":
	case toolsuggest.ListTool, toolsuggest.RequestTool:
		config.ToolSuggest.Wait = 10 * time.Second
	default:
		config.Facts.Features[registry.FeatureToolSuggest] = false
	}
}
