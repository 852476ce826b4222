package extism_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func TestAPluginPastALimitIsStoppedAndNeverUsedAgain(t *testing.T) {
	brief, small := wasm.Limits{Timeout: 300 * time.Millisecond}, wasm.Limits{Memory: 8 << 20, Store: 64 << 10}
	for tool, c := range map[string]struct {
		limits wasm.Limits
		want   string
	}{
		"trap":                  {small, "trapped"},
		"spin":                  {brief, "time limit"},
		"spin_in_kernel":        {brief, "time limit"},
		"many_blocks":           {brief, "time limit"},
		"recurse":               {small, "call stack limit"},
		"grow":                  {small, "memory limit of 8 MiB"},
		"grow_kernel":           {small, "memory limit of 8 MiB"},
		"grow_both":             {small, "memory limit of 8 MiB"},
		"huge_block":            {small, "a block of 4294967297 bytes"},
		"many_variables":        {small, "limits.store"},
		"corrupt":               {small, "outside any block"},
		"corrupt_past_the_end":  {small, "outside any block"},
		"corrupt_after_free":    {small, "outside any block"},
		"corrupt_after_var_set": {small, "outside any block"},
		"corrupt_after_reset":   {small, "outside any block"},
	} {
		t.Run(tool, func(t *testing.T) {
			// The time limit is no part of what an instance is kept for, so count has the usual one.
			var set wasm.Set
			a := testguest.StartWith(t, &set, testguest.Setup{})
			with := func(limits wasm.Limits) *testguest.Agent {
				set.Put(must(testguest.Load(t, plainPath).Bind(wasm.Binding{Limits: limits}))(t))
				return a
			}
			usual := wasm.Limits{Memory: c.limits.Memory}
			equal(t, with(usual).OK("count", "{}")+a.OK("count", "{}"), "12")
			with(c.limits).Fails(tool, "{}", c.want)
			equal(t, with(usual).OK("count", "{}"), "1")
		})
	}
}

func TestTheKernelsBlocksStayApartUnderChurn(t *testing.T) {
	equal(t, start(t, v2Path, wasm.Binding{}).OK("do", op("churn")), "intact")
}

func TestAStartFunctionRunsUnderTheDeadline(t *testing.T) {
	start(t, "testdata/wat/extism_start_loops.wasm", wasm.Binding{Limits: wasm.Limits{Timeout: 100 * time.Millisecond}}).
		Fails("run", "{}", "during initialization", "time limit")
}

func TestOversizedInputAndOutputAreErrorsAndNeverEmpty(t *testing.T) {
	input := func(size int) string { return fmt.Sprintf(`{"input":"%s"}`, strings.Repeat("x", size)) }
	a := start(t, plainPath, wasm.Binding{Limits: wasm.Limits{Message: 64 << 10}})
	a.Fails("echo", input(65<<10), "limits.message")
	a.Fails("long_output", "{}", "limits.message")
	a = start(t, plainPath, wasm.Binding{Limits: wasm.Limits{Memory: 4 << 20}})
	a.Fails("echo", input(5<<20), "memory limit of 4 MiB")
	equal(t, len(a.OK("echo", input(2<<20))), 2<<20)
}

func TestAPluginThatStartsLargerThanItsLimitIsRefused(t *testing.T) {
	start(t, v2Path, wasm.Binding{Limits: wasm.Limits{Memory: 1 << 20}}).Fails("do", "{}", "memory limit of 1 MiB")
}

func TestStandardOutputGoesToTheLogWhateverTheEnvironmentSays(t *testing.T) {
	t.Setenv("EXTISM_ENABLE_WASI_OUTPUT", "1")
	file := must(os.Create(filepath.Join(t.TempDir(), "out")))(t)
	defer file.Close()
	a := start(t, v2Path, wasm.Binding{Limits: wasm.Limits{Log: 1000}})
	stdout, stderr := os.Stdout, os.Stderr
	os.Stdout, os.Stderr = file, file
	a.Call("do", op("print", "printed"))
	a.Call("do", op("print", strings.Repeat("x", 2000)))
	os.Stdout, os.Stderr = stdout, stderr
	equal(t, must(file.Stat())(t).Size(), 0)
	holds(t, a.Log(), "printed\n", "limits.log")
}
