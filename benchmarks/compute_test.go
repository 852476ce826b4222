package benchmarks

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

// plainWazero runs a guest with no metering, no limits and no policy, on one
// instance, with dir mounted as "/". It returns a way to call its tools.
func plainWazero(b *testing.B, path, dir string) func(tool, input string) abi.Output {
	ctx := b.Context()
	runtime := wazero.NewRuntimeWithConfig(ctx, cachedRuntime(b))
	b.Cleanup(func() { runtime.Close(context.Background()) })
	wasi_snapshot_preview1.MustInstantiate(ctx, runtime)
	compiled, err := runtime.CompileModule(ctx, testguest.Code(b, path))
	check(b, err)

	var (
		message []byte
		output  abi.Output
	)
	functions := runtime.NewHostModuleBuilder(abi.ImportModule)
	for _, imported := range compiled.ImportedFunctions() {
		if from, name, _ := imported.Import(); from == abi.ImportModule {
			functions.NewFunctionBuilder().WithGoModuleFunction(api.GoModuleFunc(func(_ context.Context, module api.Module, stack []uint64) {
				switch buffer, _ := module.Memory().Read(uint32(stack[0]), uint32(stack[1])); name {
				case "input":
					copy(buffer, message)
				case "output":
					check(b, abi.Unmarshal(buffer, &output, 0))
				default:
					b.Fatalf("the guest called %s", name)
				}
			}), imported.ParamTypes(), imported.ResultTypes()).Export(name)
		}
	}
	_, err = functions.Instantiate(ctx)
	check(b, err)
	module, err := runtime.InstantiateModule(ctx, compiled, wazero.NewModuleConfig().WithStartFunctions("_initialize").
		WithSysWalltime().WithSysNanotime().WithFSConfig(wazero.NewFSConfig().WithDirMount(dir, "/")))
	check(b, err)
	call := module.ExportedFunction(abi.ExportCall)
	return func(tool, input string) abi.Output {
		output = abi.Output{}
		message = abi.Marshal(&abi.ToolCall{Tool: abi.ToolName{Name: tool}, Payload: abi.Payload{Text: input}, Environments: []abi.Environment{{Cwd: "/"}}})
		_, err = call.Call(ctx, uint64(len(message)))
		if check(b, err); output.Error != nil {
			b.Fatal(output.Error)
		}
		return output
	}
}

// BenchmarkCompute times whole clean calls of work that is all computation.
func BenchmarkCompute(b *testing.B) {
	const (
		asTool   = "benchmarks/testdata/workloads"
		asPlugin = "internal/rewrite/testdata/workloads"
	)
	turn := startTurn(b, openHost(b, wasm.Config{}, wasmhost.Extension{Name: "work", Module: testguest.Load(b, asTool)}), host.Config{})
	plain, plugin := plainWazero(b, asTool, b.TempDir()), instantiateExtism(b, compileExtism(b, asPlugin, true))
	works := []string{"sha256", "flate", "sort", "json"}
	var sides []side
	for _, work := range works {
		want := plain(work, "{}").Value
		same := func(got string) {
			if got != want {
				b.Fatalf("%s gives %s, not %s", work, got, want)
			}
		}
		sides = append(sides,
			side{work, func() { same(string(callTool(b, turn, "work__"+work, "{}").Value)) }},
			side{work + ", plain wazero", func() { same(plain(work, "{}").Value) }},
			side{work + ", Extism", func() {
				sum, _, err := plugin.Call(work, nil)
				check(b, err)
				same(fmt.Sprint(sum))
			}})
	}
	ms, product := medians(b, 61, 0, sides...), 1.0
	for _, work := range works {
		product *= ms[work] / ms[work+", plain wazero"]
		b.ReportMetric(ms[work]/ms[work+", plain wazero"], "x-time-of-wazero-"+work)
		b.ReportMetric(ms[work+", Extism"]/ms[work], "x-faster-than-extism-"+work)
	}
	b.ReportMetric(math.Pow(product, 1/float64(len(works))), "x-time-of-wazero-geomean")
}
