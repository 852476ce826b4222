package benchmarks

import (
	"bufio"
	"bytes"
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

// BenchmarkServe reports what a call over stdio takes beyond a native echo in a
// plain server of the MCP Go SDK, counted in clean calls.
func BenchmarkServe(b *testing.B) {
	input := arguments(kilobyte)
	ours, plain := goBuild(b, "./cmd/wasmhost"), goBuild(b, "./benchmarks/testdata/mcpecho")
	sides := []side{{"clean", cleanCall(b, openHost(b, wasm.Config{}), "echo", input)}}
	versions := []string{"2025-11-25", "2026-07-28"}
	for _, version := range versions {
		sides = append(sides,
			side{"serve " + version, stdioCall(b, version, "echo", input, ours, "serve")},
			side{"go-sdk " + version, stdioCall(b, version, "echo", input, plain)},
			side{"go-sdk, raw " + version, stdioCall(b, version, "raw_echo", input, plain)},
		)
	}
	ms := medians(b, 40, 25*time.Millisecond, sides...)
	for _, version := range versions {
		b.ReportMetric((ms["serve "+version]-ms["go-sdk "+version])/ms["clean"], "clean-calls-over-go-sdk-"+version)
		b.ReportMetric((ms["serve "+version]-ms["go-sdk, raw "+version])/ms["clean"], "clean-calls-over-raw-"+version)
	}
}

// stdioCall starts a server. The client only writes and reads lines, so that the time is the server's.
func stdioCall(b *testing.B, version, tool, input string, command ...string) func() {
	server := exec.Command(command[0], command[1:]...)
	server.Dir = b.TempDir()
	server.Env = append(server.Environ(), "WASMHOST_HOME="+b.TempDir(), "WASMHOST_CACHE="+testguest.CacheDir())
	in, err := server.StdinPipe()
	check(b, err)
	out, err := server.StdoutPipe()
	check(b, err)
	check(b, server.Start())
	b.Cleanup(func() { in.Close(); _ = server.Wait() })
	id, lines := 0, bufio.NewReaderSize(out, 64*kilobyte)
	request := func(method, params, want string) {
		id++
		_, err := fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`+"\n", id, method, params)
		check(b, err)
		if line, err := lines.ReadSlice('\n'); err != nil || !bytes.Contains(line, []byte(want)) {
			b.Fatalf("%v: %.300s", err, line)
		}
	}
	meta := `"_meta":{}`
	if version < "2026" {
		request("initialize", `"protocolVersion":"`+version+`","capabilities":{},"clientInfo":{"name":"benchmark","version":"1"}`, version)
	} else {
		meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"` + version + `","io.modelcontextprotocol/clientCapabilities":{}}`
	}
	request("tools/list", meta, tool)
	params := fmt.Sprintf(`%s,"name":%q,"arguments":%s`, meta, tool, input)
	return func() { request("tools/call", params, "lorem ipsum lorem") }
}
