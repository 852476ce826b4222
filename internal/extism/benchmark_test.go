package extism_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	sdk "github.com/extism/go-sdk"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

// BenchmarkAgainstTheSDK calls one plugin in turns here and in the SDK alone,
// without and with its timeout.
func BenchmarkAgainstTheSDK(b *testing.B) {
	code := shippedCode(b, "count_vowels")
	x := must(load(b, testguest.Engine(), code).Bind(wasm.Binding{}))(b)
	stores := storesOf(b, testguest.StartWith(b, x, testguest.Setup{}))
	var plugins [2]*sdk.Plugin
	for n, timeout := range []uint64{0, 60_000} {
		manifest := sdk.Manifest{Wasm: []sdk.Wasm{sdk.WasmData{Data: code}}, Timeout: timeout}
		plugins[n] = must(sdk.NewPlugin(b.Context(), manifest, sdk.PluginConfig{}, nil))(b)
		defer plugins[n].Close(b.Context())
	}
	for _, size := range []int{10, 100_000} {
		b.Run(fmt.Sprint(size, "B"), func(b *testing.B) {
			text := strings.Repeat("a", size)
			arguments, input := `{"input":"`+text+`"}`, []byte(text)
			var spent [3]time.Duration
			must(execute(b.Context(), x, stores, "count_vowels", arguments))(b)
			for b.Loop() {
				for n := range spent {
					var err error
					began := time.Now()
					if n < len(plugins) {
						_, _, err = plugins[n].Call("count_vowels", input)
					} else {
						_, err = execute(b.Context(), x, stores, "count_vowels", arguments)
					}
					if spent[n] += time.Since(began); err != nil {
						b.Fatal(err)
					}
				}
			}
			b.ReportMetric(float64(spent[2])/float64(b.N), "ns/op")
			b.ReportMetric(float64(spent[2])/float64(spent[0]), "x-sdk")
			b.ReportMetric(float64(spent[2])/float64(spent[1]), "x-sdk-with-timeout")
		})
	}
}
