package wasm_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "goroutine ") {
			t.Errorf("the error lacks %q, or has a stack: %v", part, err)
		}
	}
}

func TestABadModuleIsRefusedWithItsCause(t *testing.T) {
	engine := testguest.NewEngine(t, wasm.Config{Limits: wasm.Limits{Timeout: 50 * time.Millisecond, Module: 1 << 20}})
	const header = "\x00asm\x01\x00\x00\x00"
	script := wat(t, "script")
	for name, c := range map[string]struct {
		code []byte
		want string
	}{
		"empty":              {nil, "empty"},
		"not Wasm":           {[]byte("#!/bin/sh\necho hello\n"), "not a WebAssembly"},
		"cut":                {script[:len(script)/2], "cut"},
		"a component":        {[]byte("\x00asm\x0d\x00\x01\x00"), "component"},
		"a huge count":       {[]byte(header + "\x01\x05\xff\xff\xff\xff\x0f"), "4294967295"},
		"too large":          {make([]byte, 1<<20+1), "limits.module"},
		"missing export":     {wat(t, "missing_export"), "does not export wasmhost_call"},
		"missing describe":   {script, "does not export wasmhost_describe"},
		"unknown import":     {wat(t, "unknown_import"), `imports "system" from "env"`},
		"newer import":       {wat(t, "newer_import"), `"fs_reed" from wasmhost_v1, which this host does not have: it may need a newer wasmhost, or mean fs_read`},
		"mistyped import":    {wat(t, "mistyped_import"), "wasmhost_v1.log with type (i64)->()"},
		"endless start":      {wat(t, "start_loops"), "during initialization, the guest was stopped at its time limit of 50ms"},
		"endless initialize": {wat(t, "initialize_loops"), "during initialization, the guest was stopped at its time limit of 50ms"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := engine.Load(t.Context(), c.code)
			wantError(t, err, c.want)
		})
	}
}

func TestAGoGuestBuiltAsACommandIsToldTheBuildMode(t *testing.T) {
	output := filepath.Join(t.TempDir(), "command.wasm")
	command := exec.Command("go", "build", "-trimpath", "-o", output, "../../guests/echo")
	command.Env = append(command.Environ(), build.GoEnv...)
	if said, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	code, err := os.ReadFile(output)
	if err != nil {
		t.Fatal(err)
	}
	_, err = testguest.Engine().Load(t.Context(), code)
	wantError(t, err, "-buildmode=c-shared")
}

func TestABadManifestIsRefusedWithItsCause(t *testing.T) {
	function := func(schema string) func(*abi.Manifest) {
		return func(m *abi.Manifest) { m.Tools[0] = abi.Tool{Name: "do", InputSchema: schema} }
	}
	need := func(n abi.Need) func(*abi.Manifest) { return func(m *abi.Manifest) { m.Needs = []abi.Need{n} } }
	for want, change := range map[string]func(*abi.Manifest){
		"no tools":                func(m *abi.Manifest) { m.Tools = nil },
		"two tools are named do":  func(m *abi.Manifest) { m.Tools = append(m.Tools, m.Tools[0]) },
		`name "../x" must be`:     func(m *abi.Manifest) { m.Name = "../x" },
		"printable text":          func(m *abi.Manifest) { m.Namespace = "a\x1b[2Jb" },
		"not an exposure":         func(m *abi.Manifest) { m.Tools[0].Exposure = "loud" },
		"not function or custom":  func(m *abi.Manifest) { m.Tools[0].Kind = abi.KindSearch },
		"may ask for at most":     func(m *abi.Manifest) { m.Limits.TimeoutMS = 1 << 62 },
		"input schema: ":          function(`{"type":"object","$ref":"#"}`),
		"tool do: input schema: ": function(`{"type":"object","$ref":"https://example.com/schema"}`),
		`"type": "object"`:        function(`{"type":"string"}`),
		"no such grant":           need(abi.Need{Grant: "root"}),
		"is not declared":         need(abi.Need{Grant: "net:{host}"}),
		"not the name of a":       need(abi.Need{Grant: "secret:KEY@example.com", Header: "A\r\nB"}),
	} {
		manifest := scriptManifest("1")
		change(&manifest)
		_, err := testguest.Engine().Load(t.Context(), stamp(t, wat(t, "script"), manifest))
		wantError(t, err, want)
	}
}

func TestTextThatGoesWithEachToolCannotMultiplyPastALimit(t *testing.T) {
	long := strings.Repeat("x", 64<<10)
	for _, manifest := range []abi.Manifest{{Description: long}, {Needs: []abi.Need{{Grant: "read", Unmet: long}}}} {
		manifest.Name = "many"
		for i := range 1024 {
			manifest.Tools = append(manifest.Tools, abi.Tool{Name: strconv.Itoa(i)})
		}
		_, err := testguest.Engine().Load(t.Context(), stamp(t, wat(t, "script"), manifest))
		wantError(t, err, "each of its 1024 tools", "16384 bytes together")
	}
}

// countingEngine is an engine on its own cache that counts its compilations.
func countingEngine(t *testing.T, cache string, count *atomic.Int32) *wasm.Engine {
	engine, err := wasm.NewEngine(wasm.Config{CacheDir: cache, Compiling: func(string) func() { count.Add(1); return func() {} }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { engine.Close() })
	return engine
}

func TestAModuleIsCompiledAtItsFirstCallAndThenComesFromTheCache(t *testing.T) {
	var compiled atomic.Int32
	cache := t.TempDir()
	for run := range int32(2) {
		engine := countingEngine(t, cache, &compiled)
		first, second := loadScript(t, engine), loadScript(t, engine)
		equal(t, compiled.Load(), run)
		testguest.Start(t, first, testguest.Setup{}).OK("do", letters(""))
		testguest.Start(t, second, testguest.Setup{}).OK("do", letters(""))
		equal(t, compiled.Load(), 1)
	}
}

func TestADamagedCacheEntryIsCompiledAgain(t *testing.T) {
	var compiled atomic.Int32
	cache := t.TempDir()
	call := func() {
		testguest.Start(t, loadScript(t, countingEngine(t, cache, &compiled)), testguest.Setup{}).OK("do", letters(""))
	}
	call()
	var paths []string
	_ = filepath.WalkDir(cache, func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	equal(t, len(paths), 3)
	for _, path := range paths {
		// In the machine code's file, these bytes are the count and offsets of functions.
		for _, damage := range []func([]byte) []byte{
			func(data []byte) []byte { return data[:len(data)/2] },
			func(data []byte) []byte { data[min(17, len(data)-1)] ^= 0x7f; return data },
		} {
			data, _ := os.ReadFile(path)
			if err := os.WriteFile(path, damage(data), 0o600); err != nil {
				t.Fatal(err)
			}
			before := compiled.Load()
			call()
			call()
			equal(t, compiled.Load(), before+1)
		}
	}
}

func TestACacheThatCannotBeWrittenOnlyCostsTime(t *testing.T) {
	var compiled atomic.Int32
	file := filepath.Join(t.TempDir(), "file")
	testguest.WriteFiles(t, filepath.Dir(file), map[string]string{"file": ""})
	testguest.Start(t, loadScript(t, countingEngine(t, file, &compiled)), testguest.Setup{}).OK("do", letters(""))
}

func TestAModuleThatDescribedItselfOnceNeedsNoCompilingToBeListed(t *testing.T) {
	described := testguest.Load(t, probePath).Description()
	name := "sha256-" + strings.TrimPrefix(described.Digest, "sha256:") + ".manifest"
	kept, err := os.ReadFile(filepath.Join(testguest.CacheDir(), name))
	if err != nil {
		t.Fatal(err)
	}
	cache := t.TempDir()
	testguest.WriteFiles(t, cache, map[string]string{name: string(kept)})
	var compiled atomic.Int32
	module := mustLoad(t, countingEngine(t, cache, &compiled), testguest.Code(t, probePath))
	equal(t, len(module.Description().Manifest.Tools), len(described.Manifest.Tools))
	equal(t, compiled.Load(), 0)
}

func TestAModuleLoadedLaterMustHaveItsDigest(t *testing.T) {
	var compiled atomic.Int32
	description := loadScript(t, testguest.Engine()).Description()
	other := stamp(t, wat(t, "script"), scriptManifest("2"))
	module, err := countingEngine(t, "", &compiled).LoadLater(description, func() ([]byte, error) { return other, nil })
	if err != nil {
		t.Fatal(err)
	}
	testguest.Start(t, module, testguest.Setup{}).Fails("do", letters(""), "has changed since it was described")
	equal(t, compiled.Load(), 0)
}

func TestTablesAndTheFirstSizeOfMemoryAreLimited(t *testing.T) {
	run := func(name string) error {
		return mustBind(t, mustLoad(t, testguest.Engine(), wat(t, name)), wasm.Binding{}).Run(t.Context(), wasm.Process{})
	}
	if err := run("table_grows"); err != nil {
		t.Errorf("the table grew: %v", err)
	}
	wantError(t, run("memory_large"), "memory limit of 256 MiB", "--memory")
}

func TestAClosedEngineRefusesCalls(t *testing.T) {
	engine := testguest.NewEngine(t, wasm.Config{})
	agent := testguest.Start(t, loadScript(t, engine), testguest.Setup{})
	agent.OK("do", letters(""))
	engine.Close()
	agent.Fails("do", letters(""), "the engine is closed")
}

func TestBindingChecksGrantsSettingsAndLimits(t *testing.T) {
	for want, binding := range map[string]wasm.Binding{
		"did you mean write?":         allowing("wirte"),
		"one grant at a time":         allowing("read,write"),
		"did you mean colour?":        {Settings: map[string]string{"color": "blue"}},
		"the setting server does not": {Settings: map[string]string{"server": "ftp://example.com"}},
		"more than a guest can":       {Limits: wasm.Limits{Memory: 8 << 30}},
	} {
		_, err := testguest.Load(t, probePath).Bind(binding)
		wantError(t, err, want)
	}
}

func TestRequestedMeansTheManifestsNeedsWithTheirSettings(t *testing.T) {
	module := testguest.Load(t, probePath)
	binding := allowing("requested")
	equal(t, strings.Join(mustBind(t, module, binding).Grants(), " "), "read storage")
	binding.Settings = map[string]string{"server": "git.example.com"}
	equal(t, strings.Join(mustBind(t, module, binding).Grants(), " "), "read storage net:git.example.com")
	equal(t, len(mustBind(t, module, wasm.Binding{}).Grants()), 0)
}

func TestADescriptionSaysWhatAnUnmetNeedCosts(t *testing.T) {
	description := func(binding wasm.Binding) string {
		return mustBind(t, testguest.Load(t, probePath), binding).Tools()[0].Spec().Tools[0].Description
	}
	equal(t, description(allowing()), "Nothing is kept.\n\nActs.")
	equal(t, description(allowing("storage")), "Acts.")
}

func TestACallerThatGivesUpDoesNotWaitForTheCompiler(t *testing.T) {
	release := make(chan struct{})
	engine, err := wasm.NewEngine(wasm.Config{Compiling: func(string) func() { <-release; return func() {} }})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	module := loadScript(t, engine)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := module.Compile(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	close(release)
	testguest.Start(t, module, testguest.Setup{}).OK("do", letters(""))
}
