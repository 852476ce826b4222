package benchmarks

import (
	"testing"
	"time"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

// BenchmarkLanguages makes the clean call of BenchmarkCleanCall on each SDK's echo.
func BenchmarkLanguages(b *testing.B) {
	testguest.Toolchain(b, build.LanguageRust)
	testguest.Toolchain(b, build.LanguageC)
	echo := func(name, path string) side {
		module := testguest.Load(b, path)
		b.Logf("%s: %d KiB", name, len(testguest.Code(b, path))/kilobyte)
		h := openHost(b, wasm.Config{}, wasmhost.Extension{Name: "echo", Disabled: true}, wasmhost.Extension{Name: "built", Module: module})
		return side{name, cleanCall(b, h, "echo", arguments(kilobyte))}
	}
	ms := medians(b, 40, 25*time.Millisecond,
		echo("Go", "guests/echo"), echo("Rust", "benchmarks/testdata/rustecho"), echo("C", "benchmarks/testdata/cecho"))
	b.ReportMetric(ms["Rust"]/ms["Go"], "x-time-of-go-in-rust")
	b.ReportMetric(ms["C"]/ms["Go"], "x-time-of-go-in-c")
}
