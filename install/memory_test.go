package install_test

import (
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/rewrite"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

// BenchmarkInstallMemory counts all that an install allocates before it compiles,
// which bounds what it holds, as a multiple of the module's size. The target is 3.
func BenchmarkInstallMemory(b *testing.B) {
	h := newHome(b)
	code := must(rewrite.AppendCustom(testguest.Stamped(b, needing("p", "1.0.0")), "padding", make([]byte, 33<<20)))(b)
	file := h.publishAt("p.wasm", code)
	h.sign(file, newSigner(b), "p", "1.0.0")
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(h.sources)))
	mux.HandleFunc("/chunked.wasm", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(code) })
	server := httptest.NewServer(mux)
	defer server.Close()

	for _, source := range [][2]string{{"signed file", file.Source}, {"signed URL", server.URL + "/p.wasm"}, {"URL of unknown length", server.URL + "/chunked.wasm"}} {
		b.Run(source[0], func(b *testing.B) {
			var start, compiling runtime.MemStats
			for b.Loop() {
				engine := must(wasm.NewEngine(wasm.Config{Compiling: func(string) func() {
					runtime.ReadMemStats(&compiling)
					return func() {}
				}}))(b)
				installer := must(install.New(install.Config{Home: b.TempDir(), Engine: engine}))(b)
				runtime.ReadMemStats(&start)
				succeeds(b, installer.Install(b.Context(), must(installer.Prepare(b.Context(), install.Request{Source: source[1]}))(b)))
				installer.Close()
				engine.Close()
			}
			ratio := float64(compiling.TotalAlloc-start.TotalAlloc) / float64(len(code))
			if b.ReportMetric(ratio, "x-module"); ratio < 1 || ratio > 3 {
				b.Errorf("it allocated %.2f times the module's size", ratio)
			}
		})
	}
}

// BenchmarkListUnchanged is what each step of a session pays to notice changes.
func BenchmarkListUnchanged(b *testing.B) {
	h := newHome(b)
	for name := range 20 {
		h.add(h.publish(needing(string(rune('a'+name)), "")))
	}
	for b.Loop() {
		must(h.List())(b)
	}
}
