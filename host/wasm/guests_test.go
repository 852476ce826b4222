package wasm_test

import (
	"encoding/binary"
	"encoding/json"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/rewrite"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

const probePath = "host/wasm/testdata/probe"

func probe(t testing.TB, setup testguest.Setup) *testguest.Agent {
	t.Helper()
	return testguest.Start(t, testguest.Load(t, probePath), setup)
}

func allowing(grants ...string) wasm.Binding { return wasm.Binding{Allow: grants} }

// op is the input of the probe's tools.
type op struct {
	Op    string `json:"op"`
	Path  string `json:"path,omitempty"`
	Text  string `json:"text,omitempty"`
	In    string `json:"in,omitempty"`
	Count int    `json:"count,omitempty"`
}

func (o op) json() string {
	text, _ := json.Marshal(o)
	return string(text)
}

func wat(t testing.TB, name string) []byte { return testguest.Code(t, "testdata/wat/"+name+".wasm") }

func stamp(t testing.TB, code []byte, manifest abi.Manifest) []byte {
	t.Helper()
	stamped, err := rewrite.AppendCustom(code, abi.ManifestSection, abi.Marshal(&manifest))
	if err != nil {
		t.Fatal(err)
	}
	return stamped
}

func scriptManifest(version string) abi.Manifest {
	return abi.Manifest{Name: "script", Version: version, Tools: []abi.Tool{{Name: "do", Description: version, Kind: abi.KindCustom, Parallel: true}}}
}

func mustLoad(t testing.TB, engine *wasm.Engine, code []byte) *wasm.Module {
	t.Helper()
	module, err := engine.Load(t.Context(), code)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { module.Close() })
	return module
}

func mustBind(t testing.TB, module *wasm.Module, binding wasm.Binding) *wasm.Extension {
	t.Helper()
	extension, err := module.Bind(binding)
	if err != nil {
		t.Fatal(err)
	}
	return extension
}

func loadScript(t testing.TB, engine *wasm.Engine) *wasm.Module {
	t.Helper()
	return mustLoad(t, engine, stamp(t, wat(t, "script"), scriptManifest("1")))
}

func startScript(t testing.TB, limits wasm.Limits) *testguest.Agent {
	t.Helper()
	return testguest.Start(t, loadScript(t, testguest.Engine()), testguest.Setup{Binding: wasm.Binding{Limits: limits}})
}

// letters is the input that makes testdata/wat/script.wat run them.
func letters(script string) string { return "@@@@" + script + "." }

// stock is what the script guest found when its call began.
type stock struct {
	Checksum                   uint64
	Pages, Small               uint32
	Wide                       uint64
	Vector, Table, Descriptors uint32
	Segment                    [4]byte
	// These two are set during the call.
	Noted        int32
	DirtyNewPage uint32
}

func stockOf(t testing.TB, result host.Result) (s stock) {
	t.Helper()
	if !result.Success {
		t.Fatalf("the script failed: %s", result.Text())
	}
	if _, err := binary.Decode(result.Output.Content[0].Data, binary.LittleEndian, &s); err != nil {
		t.Fatal(err)
	}
	return s
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
