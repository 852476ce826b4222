package main

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/internal/rewrite"
	"github.com/wasmhost/wasmhost/registry"
)

var flagWords = map[string][]string{
	"lang":    {"go", "rust", "c"},
	"sandbox": {"read-only", "workspace-write"},
	"allow":   {"read", "write", "storage", "history", "requested"},
}

// addCompletions has the shell complete what each command's usage calls TOOL, PLUGIN or DIR.
func addCompletions(root *cobra.Command) {
	for _, command := range root.Commands() {
		switch _, operands, _ := strings.Cut(strings.ReplaceAll(command.Use, "[", ""), " "); {
		case strings.HasPrefix(operands, "TOOL"):
			command.ValidArgsFunction = completeTool
		case strings.HasPrefix(operands, "PLUGIN"):
			command.ValidArgsFunction = completePlugin
		case strings.HasPrefix(operands, "DIR"):
			command.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
		}
		for flag, words := range flagWords {
			// This fails where the command has no such flag.
			_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
		}
	}
}

// completeTool completes a tool's name, and after that the keys of its arguments.
func completeTool(command *cobra.Command, args []string, typed string) (words []cobra.Completion, _ cobra.ShellCompDirective) {
	load, _ := command.Flags().GetStringArray("load")
	tools := knownTools(command.Context(), load)
	offer := func(word, about string) {
		// A manifest chose the word, and not every shell quotes what it completes.
		if strings.HasPrefix(word, typed) && printable.ShellWord(word) == word {
			words = append(words, cobra.CompletionWithDesc(word, summary(about)))
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(tools), func(a, b registry.Name) int { return strings.Compare(a.String(), b.String()) }) {
		if len(args) == 0 {
			offer(name.String(), tools[name].Description)
		} else if command.Name() == "call" && (args[0] == name.String() || args[0] == name.Name) {
			var input struct {
				Properties map[string]struct{ Description string }
			}
			_ = json.Unmarshal([]byte(tools[name].InputSchema), &input) // what does not fit is not offered
			for _, key := range slices.Sorted(maps.Keys(input.Properties)) {
				offer(key+"=", input.Properties[key].Description)
			}
		}
	}
	if len(args) > 0 {
		return words, cobra.ShellCompDirectiveNoSpace
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}

// knownTools returns the tools that can be told without building, compiling or
// starting anything: those of built-in extensions, plugins and stamped files.
func knownTools(ctx context.Context, load []string) map[registry.Name]abi.Tool {
	config, err := new(options).config()
	if err != nil {
		return nil
	}
	for _, path := range load {
		config.Extensions = append(config.Extensions, wasmhost.Extension{Path: path})
	}
	config.Extensions = slices.DeleteFunc(config.Extensions, func(e wasmhost.Extension) bool { return e.Path != "" && !isStamped(e.Path) })
	config.MCPServers = nil
	h, err := wasmhost.Open(ctx, config)
	if err != nil {
		return nil
	}
	defer h.Close()
	tools := map[registry.Name]abi.Tool{}
	for _, loaded := range h.Extensions() {
		declared := map[string]abi.Tool{}
		for _, tool := range loaded.Module().Description().Manifest.Tools {
			declared[tool.Name] = tool
		}
		for _, executor := range loaded.Tools() {
			tools[executor.Name()] = declared[executor.Name().Name]
		}
	}
	return tools
}

func isStamped(path string) bool {
	code, err := files.Read(path, maxInput)
	if err != nil {
		return false
	}
	info, err := rewrite.Inspect(code)
	return err == nil && info.Custom[abi.ManifestSection] != nil &&
		slices.ContainsFunc(info.Exports, func(e rewrite.Export) bool { return e.Name == abi.ExportCall })
}

func completePlugin(command *cobra.Command, args []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) > 0 && !strings.Contains(command.Use, "PLUGIN...") {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	_ = withInstaller(command.Context(), func(installer *install.Installer) error {
		plugins, err := installer.List()
		for _, plugin := range plugins {
			if strings.HasPrefix(plugin.Name, typed) && !slices.Contains(args, plugin.Name) {
				names = append(names, plugin.Name)
			}
		}
		return err
	})
	return names, cobra.ShellCompDirectiveNoFileComp
}
