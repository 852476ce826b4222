package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/internal/units"
)

func inspectCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "inspect SOURCE|NAME",
		Short: "Show a module's tools and the grants that it asks for",
		Long: "Show a module's tools, settings and the grants that it asks for. A module whose\n" +
			"manifest is not stamped into it runs once, with no grants, to describe itself.\n" +
			"SOURCE is a path, a URL or NAME@MARKETPLACE. NAME is an extension's; for an installed\n" +
			"plugin, its source, signer, grants and settings are shown too.",
		Example: `  wasmhost inspect tool.wasm
  wasmhost inspect ./guests/editor --json
  wasmhost inspect notes@guests
  wasmhost inspect echo`,
		Args: needs(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			var o options
			h, err := o.openBare(command.Context())
			if err != nil {
				return err
			}
			defer h.Close()
			// A bare name is the plugin's, even beside a folder of that name.
			if plugin, _ := installedAs(args[0]); plugin != nil && plugin.Err == nil {
				return inspectPlugin(plugin, asJSON)
			}
			if isPublished(args[0]) {
				return inspectPublished(command.Context(), h.Installer(), args[0], asJSON)
			}
			description, err := describe(command.Context(), h, args[0])
			switch {
			case err != nil:
				return failed(fmt.Errorf("cannot inspect %s: %w", args[0], err))
			case asJSON:
				return printJSON(description)
			}
			if description.Kind == wasm.Extism {
				description.Manifest.Name = nameOf(args[0]) // it has none, and is loaded under this one
			}
			return printText(descriptionTable(description))
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the digest, kind and whole manifest as JSON")
	return command
}

func inspectPlugin(p *install.Plugin, asJSON bool) error {
	if asJSON {
		return printJSON(struct {
			wasm.Description
			Plugin    listedPlugin      `json:"plugin"`
			Namespace string            `json:"namespace"`
			Settings  map[string]string `json:"settings,omitempty"`
		}{p.Module, listed(p), p.Namespace, p.Settings})
	}
	text := pluginTable(p)
	row := func(label, value string) { text += labelled(label, value) }
	row("granted", cmp.Or(strings.Join(p.Grants, ", "), "nothing"))
	for _, key := range slices.Sorted(maps.Keys(p.Settings)) {
		row("set", key+"="+p.Settings[key])
	}
	if p.Previous != nil {
		row("rollback", p.Previous.Version+" "+p.Previous.Module.Digest)
	}
	return printText(text)
}

func isPublished(what string) bool {
	_, err := os.Stat(what)
	return err != nil && (strings.Contains(what, "://") || strings.Contains(what, "@") && filepath.Base(what) == what)
}

func inspectPublished(ctx context.Context, installer *install.Installer, from string, asJSON bool) error {
	p, err := installer.Describe(ctx, from)
	switch {
	case err != nil:
		return failed(fmt.Errorf("cannot inspect %s: %w", from, err))
	case asJSON:
		return printJSON(struct {
			wasm.Description
			Signer string `json:"signer,omitempty"`
		}{p.Module, p.Signer})
	}
	return printText(pluginTable(p))
}

// pluginTable shows a module under the name that it is installed as, and where it is from.
func pluginTable(p *install.Plugin) string {
	module := p.Module
	module.Manifest.Name, module.Manifest.Version, module.Manifest.Namespace = p.Name, p.Version, p.Namespace
	return descriptionTable(module) + "\n" + labelled("source", p.Source+" "+p.Marketplace) + labelled("signer", cmp.Or(p.Signer, "none"))
}

func labelled(label, value string) string {
	return fmt.Sprintf("%-9s%s\n", label, printable.Line(value))
}

func describe(ctx context.Context, h *wasmhost.Host, what string) (wasm.Description, error) {
	if _, err := os.Stat(what); err != nil {
		extension, err := configured(what)
		if err != nil {
			return wasm.Description{}, err
		}
		if extension.Path == "" {
			loaded, err := h.Load(ctx, wasmhost.Extension{Name: extension.Name})
			if err != nil {
				return wasm.Description{}, err
			}
			return loaded.Module().Description(), nil
		}
		what = extension.Path
	}
	// People inspect what they do not trust yet.
	if language, err := build.LanguageOf(what); err == nil && language != build.LanguageGo {
		return wasm.Description{}, errors.New("building Rust or C can run the folder's code outside the sandbox: if you trust it, `wasmhost build` it and inspect the file")
	}
	module, err := h.ReadModule(ctx, what)
	if err != nil {
		return wasm.Description{}, err
	}
	defer module.Close()
	return module.Description(), nil
}

func descriptionTable(description wasm.Description) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(label, name, about string) {
		fmt.Fprintf(table, "%s\t%s\t%s\n", label, printable.Line(name), printable.Line(about))
	}
	manifest := description.Manifest
	fmt.Fprintf(&text, "%s (%s)\n%s\n%s\n\n", strings.TrimSpace(manifest.Name+" "+manifest.Version),
		strings.TrimSpace(string(description.Kind)+" "+description.Convention),
		printable.Line(manifest.Description), description.Digest)
	for _, tool := range manifest.Tools {
		name, about := abi.ToolName{Namespace: cmp.Or(manifest.Namespace, manifest.Name), Name: tool.Name}, summary(tool.Description)
		if tool.ReadOnly {
			about = "(read-only) " + about
		}
		row("tool", name.String(), about)
	}
	for _, need := range manifest.Needs {
		row("needs", need.Grant, need.Reason)
	}
	if memory := manifest.Limits.MemoryBytes; memory > 0 {
		row("needs", units.Bytes(memory), "of memory")
	}
	if timeout := manifest.Limits.TimeoutMS; timeout > 0 {
		row("needs", (time.Duration(timeout) * time.Millisecond).String(), "for a call")
	}
	for _, setting := range manifest.Settings {
		about := setting.Description
		if setting.Default != "" {
			about += fmt.Sprintf(" (default %q)", setting.Default)
		} else if setting.Required {
			about += " (required)"
		}
		row("setting", setting.Name, about)
	}
	if description.PerSettings {
		row("note", "settings", "It reads its settings as it lists its tools: see those for yours with `wasmhost tools --load FILE --set KEY=VALUE`.")
	}
	for _, fault := range description.Faults {
		row("note", "fault", fault)
	}
	table.Flush()
	return text.String()
}
