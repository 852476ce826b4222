package testguest

import (
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/wasmhost/wasmhost/internal/build"
)

// Toolchain makes sure that guests of that language can be built. Where they
// cannot the test is skipped, or in CI fails.
func Toolchain(t testing.TB, language build.Language) {
	t.Helper()
	if works := toolchains[language]; works == nil || works() {
		return
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("there is no %s toolchain for WASI", language)
	}
	t.Skipf("there is no %s toolchain for WASI; .ci/run installs one", language)
}

// Each compiles an empty file, so that a broken SDK cannot pass for a missing toolchain.
var toolchains = map[build.Language]func() bool{
	build.LanguageC: sync.OnceValue(func() bool {
		return compiles("clang", "--target=wasm32-wasi", "-mexec-model=reactor", "-include", "stdlib.h", "-x", "c", "-")
	}),
	build.LanguageRust: sync.OnceValue(func() bool {
		return compiles("rustc", "--target=wasm32-wasip1", "--crate-type=cdylib", "-") ||
			compiles("rustc", "--target=wasm32-wasi", "--crate-type=cdylib", "-")
	}),
}

func compiles(program string, args ...string) bool {
	dir, err := os.MkdirTemp("", "wasmhost-toolchain-")
	if err != nil {
		return false
	}
	defer os.RemoveAll(dir)
	command := exec.Command(program, args...)
	command.Dir = dir
	return command.Run() == nil
}
