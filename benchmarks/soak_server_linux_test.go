package benchmarks

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/rewrite"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

const (
	soakUsers = 8
	// capacity is the default of serve.max_calls.
	capacity = 256
	// The limits are low so that passing them is quick, and the timeouts so that the server soon comes to rest.
	soakConfig = `
[audit]
file = "audit.jsonl"
[engine]
idle_timeout = "2s"
[limits]
memory = "40MiB"
timeout = "10m"
[extensions.unruly]
load = "unruly.wasm"
allow = ["read", "storage"]
[extensions.stuck]
load = "stuck.wasm"
limits = { timeout = "20ms" }
[serve]
max_message = "128KiB"
session_timeout = "10s"
[serve.tokens]
`
	restsAfter = 12 * time.Second
)

// A soaked is `wasmhost serve --http` as a process.
type soaked struct {
	b       *testing.B
	address string
	client  *http.Client
}

func tokenOf(user int) string { return fmt.Sprint("the-token-of-user-", user) }

func startSoaked(b *testing.B) *soaked {
	const unruly = "benchmarks/testdata/unruly"
	testguest.Load(b, unruly)
	stuck, err := rewrite.AppendCustom(testguest.Code(b, "testdata/wat/start_loops.wasm"), abi.ManifestSection,
		abi.Marshal(&abi.Manifest{Name: "stuck", Tools: []abi.Tool{{Name: "do", Parallel: true}}}))
	check(b, err)
	s := &soaked{b, testguest.FreeAddress(b), &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: capacity}}}
	base, config := b.TempDir(), soakConfig
	server := exec.Command(goBuild(b, "./cmd/wasmhost"), "serve", "--http", s.address, "--workspace", filepath.Join(base, "work"))
	server.Env = []string{"WASMHOST_HOME=" + filepath.Join(base, "home"), "WASMHOST_CACHE=" + testguest.CacheDir()}
	for user := range soakUsers {
		config += fmt.Sprintf("user%d = \"TOKEN%[1]d\"\n", user)
		server.Env = append(server.Env, fmt.Sprintf("TOKEN%d=%s", user, tokenOf(user)))
	}
	testguest.WriteFiles(b, base, map[string]string{
		"home/config.toml": config, "home/unruly.wasm": string(testguest.Code(b, unruly)), "home/stuck.wasm": string(stuck),
		"work/file.txt": fileText, "outside.txt": "",
	})
	log, err := os.Create(filepath.Join(base, "stderr"))
	check(b, err)
	defer log.Close()
	server.Stderr = log
	check(b, server.Start())
	b.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	s.await("start", func() bool {
		said, err := os.ReadFile(log.Name())
		check(b, err)
		if strings.HasSuffix(string(said), "\n") && !strings.HasPrefix(string(said), "wasmhost: serving MCP") {
			b.Fatalf("the server says: %s", said)
		}
		return len(said) > 0
	})
	return s
}

func (s *soaked) await(what string, done func() bool) {
	for start := time.Now(); !done(); time.Sleep(time.Millisecond) {
		if time.Since(start) > 3*time.Minute {
			s.b.Fatalf("the server does not %s", what)
		}
	}
}

func (s *soaked) metrics() map[string]float64 {
	request, err := http.NewRequestWithContext(s.b.Context(), http.MethodGet, "http://"+s.address+"/metrics", nil)
	check(s.b, err)
	request.Header.Set("Authorization", "Bearer "+tokenOf(0))
	response, err := s.client.Do(request)
	check(s.b, err)
	defer response.Body.Close()
	values := map[string]float64{}
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if name, value, _ := strings.Cut(lines.Text(), " "); name != "#" {
			values[name], err = strconv.ParseFloat(value, 64)
			check(s.b, err)
		}
	}
	return values
}

// gauges has the metrics that must not grow, by the names that they are reported with.
var gauges = map[string]string{
	"heap": "go_gc_heap_live_bytes", "resident": "process_resident_memory_bytes",
	"descriptors": "process_open_fds", "goroutines": "go_goroutines",
}

// levels returns the gauges of the server at rest. Memory swings with the
// collector, so it is the median over some cycles, which requests of junk drive.
func (s *soaked) levels() map[string]float64 {
	s.client.CloseIdleConnections()
	time.Sleep(restsAfter)
	const cycles, settling, measured = "go_gc_duration_seconds_count", 10, 10
	first, samples := s.metrics()[cycles], map[string][]float64{}
	c, junk := &caller{server: s}, strings.Repeat("x", 120*kilobyte)
	s.await("collect garbage", func() bool {
		for range 10 {
			check(s.b, posts(junk)(s.b.Context(), c))
		}
		now := s.metrics()
		for name, metric := range gauges {
			if now[cycles] >= first+settling {
				samples[name] = append(samples[name], now[metric])
			}
		}
		return now[cycles] >= first+settling+measured
	})
	levels := map[string]float64{}
	for name := range gauges {
		if levels[name] = median(samples[name]); levels[name] == 0 {
			s.b.Fatalf("/metrics lacks %s", gauges[name])
		}
	}
	return levels
}
