package upstream_test

import (
	"os"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/internal/testupstream"
)

func TestUpstreamIsStoppedWithItsChildren(t *testing.T) {
	for _, mode := range []string{"plain", "stubborn"} {
		u := useUpstreams(t, childUpstream("s", mode))
		pids := strings.Fields(u.call(upstreamRequest("s__spawn", "")).Text())
		runs := func(pid string) bool {
			stat, err := os.ReadFile("/proc/" + pid + "/stat")
			return err == nil && !strings.Contains(string(stat), ") Z ")
		}
		if len(pids) != 2 || !runs(pids[0]) || !runs(pids[1]) {
			t.Fatalf("the processes are %q", pids)
		}
		u.Close()
		testupstream.Eventually(t, "both have ended", func() bool { return !runs(pids[0]) && !runs(pids[1]) })
	}
}
