package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/internal/scaffold"
)

func newCommand() *cobra.Command {
	project := scaffold.Project{Version: version()}
	command := &cobra.Command{
		Use:   "new DIR",
		Short: "Start an extension in Go, Rust or C",
		Long:  "Make a working extension in a new or empty folder, with a test, a README and a copy of the SDK.",
		Example: `  wasmhost new hello
  wasmhost new hello --lang rust`,
		Args: needs(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			project.Dir = args[0]
			name, err := scaffold.Create(project)
			if err != nil {
				return fmt.Errorf("cannot make %s: %w", args[0], err)
			}
			return printText(fmt.Sprintf("made the extension %s. Try it:\n  wasmhost call --load %s %[1]s.greet name=Ada\n  wasmhost test %[2]s\n  wasmhost build %[2]s",
				name, printable.ShellWord(args[0])))
		},
	}
	command.Flags().StringVar((*string)(&project.Language), "lang", "go", "the `LANGUAGE`: go, rust or c")
	command.Flags().StringVar(&project.Name, "name", "", "the extension's `NAME` (default: the folder's)")
	return command
}
