package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/registry"
)

// idle has a schema and does no work, which leaves the host's own.
type idle struct{ registry.Executor }

func (idle) Traits() registry.Traits { return registry.Traits{StopsOnCancel: true} }

func (idle) Execute(_ context.Context, call *registry.Call) (registry.Output, error) {
	return registry.Text(call.Payload.Text), nil
}

// A caller dispatches calls whose argument, and so whose output, has one size.
type caller struct {
	step  *host.Step
	item  json.RawMessage
	calls int
	spent time.Duration
}

func newCaller(b *testing.B, size int, history []json.RawMessage) *caller {
	return &caller{
		step: firstStep(b, tools(registry.List{idle{count}}), host.Config{Workspace: b.TempDir(), History: history}),
		item: host.FunctionCall("000000000", "words__count", `{"text":"`+strings.Repeat("a", size)+`"}`),
	}
}

func (c *caller) call(b *testing.B) {
	c.calls++
	copy(c.item[len(`{"type":"function_call","call_id":"`):], strconv.Itoa(1e8+c.calls))
	start := time.Now()
	outputs, err := c.step.Dispatch(b.Context(), c.item)
	c.spent += time.Since(start)
	if err != nil || !outputs[0].Success {
		b.Fatal(err, outputs[0].Err)
	}
}

func BenchmarkCall(b *testing.B) {
	for _, size := range []int{1e3, 1e5, 1e6, 1e7} {
		b.Run(fmt.Sprint(size, "B"), func(b *testing.B) {
			c := newCaller(b, size, nil)
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				c.call(b)
			}
		})
	}
}

// The target is a ratio of at most 1.2.
func BenchmarkCallWithHistory(b *testing.B) {
	history := make([]json.RawMessage, 10_000)
	for i := range history {
		history[i] = item(fields{"role": "user", "content": strings.Repeat("a", 1000)})
	}
	none, long := newCaller(b, 10, nil), newCaller(b, 10, history)
	for b.Loop() {
		none.call(b)
		long.call(b)
	}
	b.ReportMetric(float64(long.spent)/float64(none.spent), "10MB/none")
}
