package wasm_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func compileWith(t *testing.T, config wasm.Config, code []byte) (*wasm.Module, error) {
	config.Compiler.InChild = true
	module, err := testguest.NewEngine(t, config).Load(t.Context(), code)
	if err != nil {
		t.Fatal(err)
	}
	return module, module.Compile(t.Context())
}

// commandOf returns a command with that many functions, each with that body.
func commandOf(functions int, body []byte) []byte {
	sized := func(data []byte) []byte { return append(binary.AppendUvarint(nil, uint64(len(data))), data...) }
	each := func(data []byte) []byte {
		return append(binary.AppendUvarint(nil, uint64(functions)), bytes.Repeat(data, functions)...)
	}
	return bytes.Join([][]byte{
		[]byte("\x00asm\x01\x00\x00\x00\x01\x04\x01\x60\x00\x00"),
		{3}, sized(each([]byte{0})),
		[]byte("\x05\x03\x01\x00\x01"),
		{7}, sized([]byte("\x02\x06_start\x00\x00\x06memory\x02\x00")),
		{10}, sized(each(sized(bytes.Join([][]byte{{0}, body, {0x0b}}, nil)))),
	}, nil)
}

// slowToCompile takes many seconds and over 100 MiB.
func slowToCompile() []byte {
	const loadAndStore = "\x41\x00\x41\x00\x28\x02\x00\x36\x02\x00"
	return commandOf(200, bytes.Repeat([]byte(loadAndStore), 5000))
}

func TestAChildCompilesWithACacheOrWithout(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	cache := t.TempDir()
	for _, dir := range []string{cache, "", filepath.Join(file, "unusable")} {
		module, err := compileWith(t, wasm.Config{CacheDir: dir}, wat(t, "cat"))
		if err != nil {
			t.Fatal(err)
		}
		agent := testguest.Start(t, module, testguest.Setup{Binding: wasm.Binding{Namespace: "cat"}})
		equal(t, agent.OK("cat.run", `{"stdin":"hi"}`), `{"stdout":"hi","stderr":"","exit_code":0}`)
	}
	// No child could finish in this time, so none is started.
	if _, err := compileWith(t, wasm.Config{CacheDir: cache, Compiler: wasm.Compiler{Timeout: 1}}, wat(t, "cat")); err != nil {
		t.Error(err)
	}
}

func TestAChildIsStoppedAtItsLimitsAndLeavesNothing(t *testing.T) {
	for _, c := range []struct {
		compiler wasm.Compiler
		code     []byte
		want     []string
	}{
		{wasm.Compiler{Timeout: 200 * time.Millisecond}, slowToCompile(), []string{"stopped after 200ms", "engine.compile_timeout"}},
		{wasm.Compiler{Memory: 48 << 20}, slowToCompile(), []string{"more than 48 MiB", "engine.compile_memory"}},
		{wasm.Compiler{}, commandOf(1, []byte("\x42\x00\x45\x1a")), []string{"not valid WebAssembly", "i32.eqz"}},
	} {
		cache := t.TempDir()
		_, err := compileWith(t, wasm.Config{CacheDir: cache, Compiler: c.compiler}, c.code)
		wantError(t, err, c.want...)
		if left, _ := os.ReadDir(cache); len(left) > 0 {
			t.Errorf("the cache has %v", left)
		}
	}
}
