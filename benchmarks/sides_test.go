package benchmarks

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	extism "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

const peerPath = "benchmarks/testdata/peer"

// arguments returns echo's arguments, of that many bytes.
func arguments(size int) string {
	const frame = `{"history":false,"message":"%s"}`
	return fmt.Sprintf(frame, strings.Repeat("lorem ipsum ", size/12+1)[:size-len(frame)+2])
}

// openHost opens a host as an agent would, with the default limits and deadline.
func openHost(b *testing.B, engine wasm.Config, extensions ...wasmhost.Extension) *wasmhost.Host {
	engine.CacheDir = testguest.CacheDir()
	h, err := wasmhost.Open(b.Context(), wasmhost.Config{Home: b.TempDir(), Workspace: b.TempDir(), Engine: engine, Extensions: extensions})
	check(b, err)
	b.Cleanup(func() { h.Close() })
	return h
}

func startTurn(b *testing.B, h *wasmhost.Host, config host.Config) *host.Turn {
	session, err := h.NewSession(config)
	check(b, err)
	b.Cleanup(session.Close)
	return session.StartTurn(host.TurnConfig{Model: "model"})
}

// callTool plans a step and makes one call in it.
func callTool(b *testing.B, turn *host.Turn, tool, input string) registry.Output {
	step, err := turn.NextStep(b.Context())
	check(b, err)
	result, err := step.Call(b.Context(), host.Request{Tool: registry.Name{Name: tool}, Payload: abi.Payload{Text: input}})
	if err != nil || !result.Success {
		b.Fatalf("%v: %s", err, result.Text())
	}
	return result.Output
}

func checkEcho(b *testing.B, value []byte, input string) {
	if rest, ok := bytes.CutPrefix(value, []byte(`{"arguments":`)); !ok || len(rest) < len(input) || string(rest[:len(input)]) != input {
		b.Fatalf("that is no echo: %.200s", value)
	}
}

func cleanCall(b *testing.B, h *wasmhost.Host, tool, input string) func() {
	turn := startTurn(b, h, host.Config{})
	return func() { checkEcho(b, callTool(b, turn, tool, input).Value, input) }
}

// peerCall wraps a peer in what any host must do: encode the call, and decode
// and check the reply. A peer plans no step and checks no schema.
func peerCall(b *testing.B, input string, exchange func(message []byte) ([]byte, error)) func() {
	turn, cwd := "turn_"+rand.Text(), b.TempDir()
	call := abi.ToolCall{
		TurnID: turn, CallID: "call_" + rand.Text(), Tool: abi.ToolName{Name: "echo"}, Model: "model",
		TurnMetadata: `{"model":"model","turn_id":"` + turn + `"}`, Source: abi.Source{Kind: abi.SourceDirect},
		Environments: []abi.Environment{{ID: "local", Cwd: cwd}}, Payload: abi.Payload{Kind: abi.KindFunction, Text: input},
	}
	return func() {
		reply, err := exchange(abi.Marshal(&call))
		check(b, err)
		var output abi.Output
		check(b, abi.Unmarshal(reply, &output, 0))
		value := []byte(output.Value)
		if checkEcho(b, value, input); !jsonio.Valid(value) {
			b.Fatal("the reply is not JSON")
		}
	}
}

// cachedRuntime keeps a peer's machine code between runs of the benchmarks.
func cachedRuntime(b *testing.B) wazero.RuntimeConfig {
	cache, err := wazero.NewCompilationCacheWithDir(filepath.Join(testguest.CacheDir(), "peers"))
	check(b, err)
	b.Cleanup(func() { cache.Close(context.Background()) })
	return wazero.NewRuntimeConfig().WithCompilationCache(cache)
}

func compileExtism(b *testing.B, path string, timeout bool) *extism.CompiledPlugin {
	manifest := extism.Manifest{
		Wasm:   []extism.Wasm{extism.WasmData{Data: testguest.Code(b, path)}},
		Memory: &extism.ManifestMemory{MaxPages: 4096},
	}
	if timeout {
		manifest.Timeout = 60_000
	}
	compiled, err := extism.NewCompiledPlugin(b.Context(), manifest, extism.PluginConfig{EnableWasi: true, RuntimeConfig: cachedRuntime(b)}, nil)
	check(b, err)
	b.Cleanup(func() { compiled.Close(context.Background()) })
	return compiled
}

func instantiateExtism(b *testing.B, compiled *extism.CompiledPlugin) *extism.Plugin {
	config := wazero.NewModuleConfig().WithSysWalltime().WithSysNanotime()
	plugin, err := compiled.Instance(b.Context(), extism.PluginInstanceConfig{ModuleConfig: config})
	check(b, err)
	return plugin
}

func extismReused(b *testing.B, compiled *extism.CompiledPlugin, input string) func() {
	plugin := instantiateExtism(b, compiled)
	return peerCall(b, input, func(message []byte) ([]byte, error) {
		_, reply, err := plugin.Call("echo", message)
		return reply, err
	})
}

func extismFresh(b *testing.B, compiled *extism.CompiledPlugin, input string) func() {
	return peerCall(b, input, func(message []byte) ([]byte, error) {
		plugin := instantiateExtism(b, compiled)
		defer plugin.Close(b.Context())
		_, reply, err := plugin.Call("echo", message)
		return reply, err
	})
}

func nativeProcess(b *testing.B, input string) func() {
	program := goBuild(b, "./"+peerPath, "CGO_ENABLED=0")
	return peerCall(b, input, func(message []byte) ([]byte, error) {
		command := exec.CommandContext(b.Context(), program)
		command.Stdin = bytes.NewReader(message)
		return command.Output()
	})
}
