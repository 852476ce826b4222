package benchmarks

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/codemode"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

func BenchmarkCodeMode(b *testing.B) {
	sleep := registry.Func("sleep", "Waits.", func(context.Context, *registry.Call, struct{}) (bool, error) {
		time.Sleep(100 * time.Millisecond)
		return true, nil
	}).With(registry.Traits{Parallel: true})
	h, err := wasmhost.Open(b.Context(), wasmhost.Config{
		Workspace: b.TempDir(), Engine: wasm.Config{CacheDir: testguest.CacheDir()},
		CodeMode: &codemode.Config{Wait: time.Hour}, Register: func(tools *registry.Builder) { tools.Tools(sleep) },
	})
	check(b, err)
	defer h.Close()
	turn, input := startTurn(b, h, host.Config{}), arguments(kilobyte)
	script := func(source, want string) func() {
		return func() {
			if got := callTool(b, turn, "exec", source).Content[1].Text; got != want {
				b.Fatalf("the script printed %.200s", got)
			}
		}
	}
	echo := cleanCall(b, h, "echo", input)
	ms := medians(b, 15, 100*time.Millisecond,
		side{"direct", echo},
		side{"trivial script", script(`text(1 + 1)`, "2")},
		side{"100 direct", func() {
			for range 100 {
				echo()
			}
		}},
		side{"100 nested", script(fmt.Sprintf(`const input = %s; let same = 0;
			for (let i = 0; i < 100; i++) same += (await tools.echo(input)).arguments.message === input.message;
			text(same)`, input), "100")},
		side{"one that waits", func() { callTool(b, turn, "sleep", "") }},
		side{"8 that wait", script(`text((await Promise.all(Array.from({length: 8}, () => tools.sleep()))).length)`, "8")},
	)
	b.ReportMetric(ms["trivial script"]/ms["direct"], "x-time-trivial")
	b.ReportMetric(ms["100 nested"]/ms["100 direct"], "x-time-nested")
	b.ReportMetric(ms["8 that wait"]/ms["one that waits"], "x-time-parallel")
}
