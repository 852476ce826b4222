package build

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

const getClang = "put the bin folder of https://github.com/WebAssembly/wasi-sdk first on PATH, " +
	"or on Debian, `apt install clang lld wasi-libc libclang-rt-dev-wasm32`"

// flagsFile has a project's further flags, one on a line. Editors read it too, through clangd.
const flagsFile = "compile_flags.txt"

var clang = compiler{program: "clang", missing: "building a folder of C source needs clang on PATH: " + getClang}

// buildC compiles the .c files in dir.
func buildC(ctx context.Context, dir string) ([]byte, error) {
	sources, err := sourceFiles(dir, ".c")
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "wasmhost-build-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	output := filepath.Join(scratch, "guest.wasm")
	// By default the stack is 64 KiB, and overflows into the guest's data instead of trapping.
	flags := []string{"--target=wasm32-wasi", "-mexec-model=reactor", "-O2", "-Wl,-z,stack-size=1048576,--stack-first", "-o", output}
	args := slices.Clone(flags)
	for _, name := range sources {
		args = append(args, "./"+name) // a name may start like a flag
	}
	if _, err := os.Stat(filepath.Join(dir, flagsFile)); err == nil {
		args = append(args, "@"+flagsFile)
	}
	if _, err = clang.run(ctx, dir, args...); err == nil {
		return os.ReadFile(output)
	}
	// If it runs, and fails on an empty file too, the source is not at fault.
	if _, absent := clang.run(ctx, scratch, "--version"); absent == nil {
		if _, lacking := clang.run(ctx, scratch, append(flags, "-include", "stdlib.h", "-x", "c", "-")...); lacking != nil {
			return nil, fmt.Errorf("this clang cannot build for wasm32-wasi: %s\n%w", getClang, lacking)
		}
	}
	return nil, err
}
