package benchmarks

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

var soakCalls = flag.Int("soak-calls", 100_000, "how many calls BenchmarkSoak makes after its warm-up")

const (
	soakCallers = 64
	warmUpCalls = 10_000
	maxGrowth   = 0.05
	fileText    = "the file says "
)

// BenchmarkSoak has 64 callers use a server over HTTP, with one call in ten
// misbehaving. It fails on any wrong answer, and if the server ends larger than
// it was after a warm-up of the same kind. The callers' sessions last throughout,
// so what one of them piles up counts.
func BenchmarkSoak(b *testing.B) {
	ctx, server := b.Context(), startSoaked(b)
	callers := make([]*regular, soakCallers)
	for i := range callers {
		c := &caller{server: server, user: i / 2 % soakUsers, version: []string{withSessions, sessionless}[i%2]}
		callers[i] = &regular{caller: c, name: fmt.Sprint("caller", i)}
		check(b, c.connect(ctx))
		news, err := c.listen(ctx)
		check(b, err)
		defer news.Close()
		check(b, c.gets(ctx, "remember", fmt.Sprint("user", c.user), "kept"))
	}
	overload(b, callers[1].caller)
	soak(b, callers, warmUpCalls)
	before := server.levels()
	for b.Loop() {
		b.ReportMetric(overload(b, callers[1].caller), "refusal/call")
		start := time.Now()
		soak(b, callers, *soakCalls)
		b.ReportMetric(float64(*soakCalls)/time.Since(start).Seconds(), "calls/s")
	}
	after := server.levels()
	for _, name := range slices.Sorted(maps.Keys(gauges)) {
		growth := after[name]/before[name] - 1
		b.Logf("%-12s %12.0f after the warm-up, %12.0f at the end", name, before[name], after[name])
		if b.ReportMetric(100*growth, "%-more-"+name); growth > maxGrowth {
			b.Errorf("%s: %.1f%% more than after the warm-up", name, 100*growth)
		}
	}
	b.ReportMetric(0, "ns/op")
}

// A regular is a caller that stays, and knows what it has stored.
type regular struct {
	*caller
	name, stored string
}

func soak(b *testing.B, callers []*regular, calls int) {
	var last atomic.Int64
	group, ctx := errgroup.WithContext(b.Context())
	for _, c := range callers {
		group.Go(func() error {
			for n := int(last.Add(1)); n <= calls; n = int(last.Add(1)) {
				if err := c.act(ctx, n); err != nil {
					return fmt.Errorf("call %d, in %s: %w", n, c.version, err)
				}
			}
			return nil
		})
	}
	check(b, group.Wait())
}

// act makes the soak's call of that number.
func (c *regular) act(ctx context.Context, n int) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	text := fmt.Sprintf("call %d of %s, %s", n, c.name, strings.Repeat("é", n%kilobyte))
	switch n % 10 {
	case 0:
		bad := misdeeds[n/10%len(misdeeds)]
		if err := bad.do(ctx, c.caller); err != nil {
			return fmt.Errorf("%s: %w", bad.name, err)
		}
		return nil
	case 1:
		return c.gets(ctx, "read", text, fileText+text)
	case 2:
		return c.gets(ctx, "recall", "", fmt.Sprint("user", c.user))
	case 3:
		old := c.stored
		c.stored = fmt.Sprintf("%09d", n)
		return c.gets(ctx, "swap", c.name+"="+c.stored, old)
	}
	return c.gets(ctx, "shout", text, strings.ToUpper(text))
}

// overload fills the server with calls that hang, and checks that more are
// refused. It returns the time of a refusal over that of a call with room.
func overload(b *testing.B, c *caller) float64 {
	inFlight := func(n float64) func() bool {
		return func() bool { return c.server.metrics()["wasmhost_calls_in_flight"] == n }
	}
	timed := func(do func() error) float64 {
		times := make([]time.Duration, 200)
		for i := range times {
			start := time.Now()
			check(b, do())
			times[i] = time.Since(start)
		}
		return float64(median(times))
	}
	ctx, vanish := context.WithCancel(b.Context())
	defer vanish()
	var hanging sync.WaitGroup
	for range capacity {
		request := c.order(ctx, "hang", "")
		hanging.Go(func() {
			if response, err := c.server.client.Do(request); err == nil {
				_, _ = io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
		})
	}
	c.server.await("fill up", inFlight(capacity))
	refusal := timed(func() error {
		header, _, err := c.exchange(c.order(ctx, "shout", "more"), http.StatusServiceUnavailable, "serve.max_calls")
		if err == nil && header.Get("Retry-After") == "" {
			return errors.New("a refusal has no Retry-After")
		}
		return err
	})
	vanish()
	hanging.Wait()
	c.server.await("stop the calls of callers that are gone", inFlight(0))
	return refusal / timed(func() error { return c.gets(b.Context(), "shout", "room", "ROOM") })
}
