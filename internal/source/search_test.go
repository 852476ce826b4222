package source

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestSearchRanksTheNameAboveTheDescription(t *testing.T) {
	var entries []Entry
	for _, e := range [][2]string{
		{"notes", "Keeps notes, which are not files."}, {"git-files", "Lists what git tracks."}, {"github", "Reads issues."},
		{"git", "Runs version control, with a long description that would weigh against it."}, {"weather", "Forecasts."},
	} {
		entries = append(entries, Entry{Name: e[0], Marketplace: "m", Description: e[1]})
	}
	for query, want := range map[string]string{
		"Git": "git@m git-files@m github@m", "file": "git-files@m notes@m", "read an issue": "github@m", "weath": "weather@m", "weather@m": "weather@m",
		"nothing": "", " ": idsOf(entries),
	} {
		if got := idsOf(Search(entries, query)); got != want {
			t.Errorf("%q finds %q, want %q", query, got, want)
		}
	}
}

// BenchmarkSearch times all that the command does: it reads a list, indexes and ranks it.
func BenchmarkSearch(b *testing.B) {
	searcher := func(size int) func() time.Duration {
		words := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 20_000)
		var entries []string
		for i := range size {
			var description strings.Builder
			for range 20 {
				fmt.Fprintf(&description, "word%d ", words.Uint64())
			}
			entries = append(entries, fmt.Sprintf(`{"name": "plugin%d", "version": "1.0.0", "source": "%[1]d.wasm", "description": %q}`, i, &description))
		}
		c := newClient(b, Config{})
		must(c.AddMarketplace(b.Context(), folder(b, tree{catalogFile: listOf("m", entries...)}), ""))
		return func() time.Duration {
			start := time.Now()
			if all, _ := New(c.config).Entries(b.Context(), 0); len(Search(all, "word1 word500")) < size/2 {
				b.Fatal("too few are found")
			}
			return time.Since(start)
		}
	}
	small, large := searcher(1000), searcher(10_000)
	var tenSmall, oneLarge time.Duration
	for b.Loop() {
		for range 10 {
			tenSmall += small()
		}
		oneLarge += large()
	}
	ratio := 10 * float64(oneLarge) / float64(tenSmall)
	b.ReportMetric(float64(oneLarge.Milliseconds())/float64(b.N), "ms/10000")
	if b.ReportMetric(ratio, "x-of-1000"); ratio > 15 {
		b.Errorf("ten times the entries take %.1f times as long", ratio)
	}
}
