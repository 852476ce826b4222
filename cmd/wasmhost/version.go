package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/abi"
)

// release is set by the linker, in .ci/release.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  wasmhost version",
		Args:    needs(0, 0),
		Run: func(*cobra.Command, []string) {
			fmt.Printf("wasmhost %s (ABI %s, %s, %s/%s)\n", version(), abi.ImportModule, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
