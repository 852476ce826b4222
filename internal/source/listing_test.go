package source

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/internal/testguest"
)

// A market is a server whose answer a test can change, and a client that has added it.
type market struct {
	*Client
	requests atomic.Int32
	answer   atomic.Pointer[http.HandlerFunc]
}

func newMarket(t testing.TB) *market {
	m := new(market)
	m.offers("old")
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		m.requests.Add(1)
		(*m.answer.Load())(w, r)
	})
	m.Client = newClient(t, Config{})
	must(m.AddMarketplace(t.Context(), url, ""))
	return m
}

func (m *market) answers(handler http.HandlerFunc) { m.answer.Store(&handler) }

func (m *market) offers(name string) {
	m.answers(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, listOf("m", entryOf(name, "m.wasm"))) })
}

// later returns the client of another process, some time from now.
func (m *market) later(t testing.TB, by time.Duration) *Client {
	c := newClient(t, m.config)
	c.now = func() time.Time { return time.Now().Add(by) }
	return c
}

func (m *market) want(t *testing.T, c *Client, wait time.Duration, ids string, requests int32) error {
	t.Helper()
	entries, problems := c.Entries(t.Context(), wait)
	if idsOf(entries) != ids || m.requests.Load() != requests {
		t.Errorf("got %q after %d requests, want %q after %d", idsOf(entries), m.requests.Load(), ids, requests)
	}
	return errors.Join(problems...)
}

func TestAFreshListCostsNoRequestAndAStaleOneCostsOne(t *testing.T) {
	m := newMarket(t)
	m.offers("new")
	must(0, m.want(t, m.Client, time.Minute, "old@m", 1))
	must(0, m.want(t, m.later(t, freshFor/2), 0, "old@m", 1))
	stale := m.later(t, 2*freshFor)
	var steps sync.WaitGroup
	for range 8 {
		steps.Go(func() { must(0, m.want(t, stale, time.Minute, "new@m", 2)) })
	}
	steps.Wait()
	must(0, m.want(t, m.Client, 0, "new@m", 2))
}

func TestASlowMarketplaceIsRefreshedInTheBackground(t *testing.T) {
	m := newMarket(t)
	asked, release := make(chan struct{}), make(chan struct{})
	m.answers(func(w http.ResponseWriter, _ *http.Request) {
		close(asked)
		<-release
		fmt.Fprint(w, listOf("m", entryOf("new", "m.wasm")))
	})
	c := m.later(t, 2*freshFor)
	c.Entries(t.Context(), time.Millisecond)
	<-asked
	must(0, m.want(t, c, time.Millisecond, "old@m", 2))
	close(release)
	must(0, m.want(t, c, time.Minute, "new@m", 2))
}

func TestAFailingMarketplaceKeepsItsEntriesAndIsAskedLessAndLess(t *testing.T) {
	m := newMarket(t)
	m.answers(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	for _, step := range []struct {
		seconds  time.Duration
		requests int32
	}{{0, 2}, {0, 2}, {40, 2}, {100, 3}, {190, 3}, {260, 4}} {
		wantError(t, m.want(t, m.later(t, 2*freshFor+step.seconds*time.Second), time.Minute, "old@m", step.requests), "answers 502")
	}
	m.offers("new")
	must(m.UpdateMarketplace(t.Context(), "m"))
	must(0, m.want(t, m.later(t, 0), time.Minute, "new@m", 5))
}

func TestClosingEndsARefreshAndTheNextProgramDoesNotRepeatIt(t *testing.T) {
	m := newMarket(t)
	asked := make(chan struct{}, 2)
	m.answers(func(_ http.ResponseWriter, r *http.Request) {
		asked <- struct{}{}
		<-r.Context().Done()
	})
	c := m.later(t, 2*freshFor)
	c.Entries(t.Context(), 0)
	<-asked
	c.Close()
	wantError(t, m.want(t, m.later(t, 2*freshFor), time.Minute, "old@m", 2), "has not answered")
}

func TestADamagedOrUnwritableCacheCostsOneRequest(t *testing.T) {
	m := newMarket(t)
	copies := must(filepath.Glob(filepath.Join(m.config.CacheDir, cacheFolder, "*")))
	must(0, os.WriteFile(copies[0], []byte(`{"plugins": [`), 0o600))
	must(0, m.want(t, m.later(t, 0), time.Minute, "old@m", 2))
	c := newClient(t, Config{Home: m.config.Home, CacheDir: copies[0]})
	must(0, m.want(t, c, time.Minute, "old@m", 3))
	must(0, m.want(t, c, time.Minute, "old@m", 3))
}

func TestAChangeToAFolderOrToTheListShowsAtOnce(t *testing.T) {
	m := newMarket(t)
	dir := folder(t, tree{catalogFile: listOf("f", entryOf("one", "m"))})
	other := m.later(t, 0)
	must(other.AddMarketplace(t.Context(), dir, ""))
	must(0, m.want(t, m.Client, 0, "old@m one@f", 1))
	testguest.WriteFiles(t, dir, tree{catalogFile: "{"})
	wantError(t, m.want(t, m.Client, 0, "old@m", 1), "marketplace f: marketplace.json is not JSON")
	testguest.WriteFiles(t, dir, tree{catalogFile: listOf("f", entryOf("another", "m"))})
	must(0, other.RemoveMarketplace(t.Context(), "m"))
	must(0, m.want(t, m.Client, 0, "another@f", 1))
}

// BenchmarkSlowMarketplace fails if a call waits much longer than it was told to.
func BenchmarkSlowMarketplace(b *testing.B) {
	const wait, bound = 150 * time.Millisecond, 200 * time.Millisecond
	m := newMarket(b)
	m.answers(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	c := m.later(b, 2*freshFor)
	var longest time.Duration
	for b.Loop() {
		start := time.Now()
		c.Entries(b.Context(), wait)
		longest = max(longest, time.Since(start))
	}
	if b.ReportMetric(float64(longest.Milliseconds()), "longest-ms"); longest > bound {
		b.Errorf("a call took %s", longest)
	}
}
