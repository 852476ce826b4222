// Editor gives a coding agent its files: it reads, lists, searches and patches
// them. docs/editor.md describes the tools.
package main

import (
	"runtime/debug"

	"github.com/wasmhost/wasmhost/abi/guest"
	"github.com/wasmhost/wasmhost/guests/editor/internal/patch"
)

func init() {
	// The collector cannot see the sandbox's limit, which is 256 MiB by default.
	debug.SetMemoryLimit(160 << 20)

	guest.Register(
		guest.Extension{
			Name:        "editor",
			Version:     "1.0.0",
			Description: "Reads, lists, searches and patches the files of the workspace.",
			Needs: []guest.Need{
				{Grant: "read", Reason: "to read, list and search the files of the workspace"},
				{Grant: "write", Reason: "to apply patches"},
			},
		},
		guest.Func("read_file", readDescription, readFile).ReadOnly().Parallel(),
		guest.Func("list_files", listDescription, listFiles).ReadOnly().Parallel(),
		guest.Func("search", searchDescription, search).ReadOnly().Parallel(),
		guest.Custom("apply_patch", patchDescription, applyPatch).WithGrammar("lark", patch.Grammar),
	)
}

func main() {}
