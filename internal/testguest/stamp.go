package testguest

import (
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/rewrite"
)

// Stamped returns a tiny module with that manifest, which compiles in no time.
// Its tools are custom ones, and succeed on the input "@@@@.". If the manifest
// has none, it gets one named do.
func Stamped(t testing.TB, manifest abi.Manifest) []byte {
	t.Helper()
	if manifest.Tools == nil {
		manifest.Tools = []abi.Tool{{Name: "do", Kind: abi.KindCustom}}
	}
	code, err := rewrite.AppendCustom(Code(t, "testdata/wat/script.wasm"), abi.ManifestSection, abi.Marshal(&manifest))
	if err != nil {
		t.Fatal(err)
	}
	return code
}
