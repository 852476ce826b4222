package rewrite

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

var workloads = []string{"sha256", "flate", "sort", "json"}

var buildWorkloads = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "workloads")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "workloads.wasm")
	build := exec.Command("go", "build", "-buildmode=c-shared", "-buildvcs=false", "-o", file, "./testdata/workloads")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(file)
})

// startWorkloads returns the Go guest as it was built, and rewritten.
func startWorkloads(t testing.TB) (plain, metered api.Module) {
	code, err := buildWorkloads()
	noError(t, err)
	runtime := newRuntime(t, func() {})
	wasi_snapshot_preview1.MustInstantiate(t.Context(), runtime)
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions("_initialize")
	plain, err = runtime.InstantiateWithConfig(t.Context(), code, config)
	noError(t, err)
	metered, err = runtime.InstantiateWithConfig(t.Context(), mustRewrite(t, code), config)
	noError(t, err)
	return plain, metered
}

func TestGoGuestComputesTheSameWhenMetered(t *testing.T) {
	plain, metered := startWorkloads(t)
	for _, name := range workloads {
		if want, got := call(t, plain, name), call(t, metered, name); !slices.Equal(got, want) {
			t.Errorf("%s = %v, want %v", name, got, want)
		}
	}
}

// BenchmarkMetering reports metered time over unmetered time: for each
// workload, the median of rounds that run the two sides back to back.
func BenchmarkMetering(b *testing.B) {
	plain, metered := startWorkloads(b)
	sides := []api.Module{plain, metered}
	ratios := map[string][]float64{}
	for round := 0; b.Loop(); round++ {
		for _, name := range workloads {
			var took [2]time.Duration
			for turn := range sides {
				side := (round + turn) % 2
				start := time.Now()
				call(b, sides[side], name)
				took[side] = time.Since(start)
			}
			ratios[name] = append(ratios[name], float64(took[1])/float64(took[0]))
		}
	}
	product := 1.0
	for name, rounds := range ratios {
		slices.Sort(rounds)
		median := rounds[len(rounds)/2]
		product *= median
		b.ReportMetric(median, name+"-ratio")
	}
	b.ReportMetric(math.Pow(product, 1/float64(len(ratios))), "geomean-ratio")
}

func BenchmarkInspect(b *testing.B) {
	code, err := buildWorkloads()
	noError(b, err)
	for b.Loop() {
		_, err := Inspect(code)
		noError(b, err)
	}
}

func BenchmarkRewrite(b *testing.B) {
	code, err := buildWorkloads()
	noError(b, err)
	b.SetBytes(int64(len(code)))
	for b.Loop() {
		mustRewrite(b, code)
	}
}
