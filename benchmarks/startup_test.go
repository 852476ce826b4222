package benchmarks

import (
	"os"
	"os/exec"
	"testing"

	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

// BenchmarkStartup times whole processes with warm caches. wazero runs a
// command of the size of the echo guest.
func BenchmarkStartup(b *testing.B) {
	ours, theirs := goBuild(b, "./cmd/wasmhost"), goBuild(b, "github.com/tetratelabs/wazero/cmd/wazero")
	home, cache, module := b.TempDir(), b.TempDir(), goBuild(b, "./benchmarks/testdata/command", build.GoEnv...)
	info, err := os.Stat(module)
	check(b, err)
	run := func(program string, args ...string) func() {
		return func() {
			command := exec.Command(program, args...)
			command.Env = append(command.Environ(), "WASMHOST_HOME="+home, "WASMHOST_CACHE=")
			if said, err := command.CombinedOutput(); err != nil {
				b.Fatalf("%v: %s", err, said)
			}
		}
	}
	ms := medians(b, 31, 0,
		side{"wasmhost call", run(ours, "call", "echo", "message=hi")},
		side{"wazero run", run(theirs, "run", "-cachedir", cache, module, `{"message":"hi"}`)})
	b.ReportMetric(ms["wasmhost call"]/ms["wazero run"], "x-time-of-wazero")
	b.ReportMetric(float64(len(testguest.Code(b, "guests/echo")))/float64(info.Size()), "x-size-of-wazeros-module")
}
