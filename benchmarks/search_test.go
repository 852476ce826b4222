package benchmarks

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func BenchmarkSearch(b *testing.B) {
	const (
		editor = "guests/editor"
		// Its few matches fit on one page, so the whole tree is read.
		input = `{"pattern":"func (Must)?CompilePOSIX"}`
	)
	root, err := exec.Command("go", "env", "GOROOT").Output()
	check(b, err)
	source := filepath.Join(strings.TrimSpace(string(root)), "src")
	h := openHost(b, wasm.Config{}, wasmhost.Extension{Name: "editor", Module: testguest.Load(b, editor), Allow: []string{"read"}})
	turn, plain := startTurn(b, h, host.Config{Workspace: source}), plainWazero(b, editor, source)
	want := plain("search", input).Value
	same := func(got string) {
		if got != want || !strings.Contains(got, "regexp/regexp.go") {
			b.Fatalf("got %s, want %s", got, want)
		}
	}
	ms := medians(b, 9, 0,
		side{"sandboxed", func() { same(string(callTool(b, turn, "editor__search", input).Value)) }},
		side{"plain mount", func() { same(plain("search", input).Value) }})
	b.ReportMetric(ms["sandboxed"]/ms["plain mount"], "x-time-of-plain-mount")
}
