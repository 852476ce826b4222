package toolsuggest_test

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/dispatch"
)

func TestAnInstallIsAskedAndAnsweredThroughAPipe(t *testing.T) {
	w := newWorld(t).stock("a", "b", "c").recommend("a", "b", "c")
	a := w.open()
	theirIn, in := io.Pipe()
	out, theirOut := io.Pipe()
	go func() {
		theirOut.CloseWithError(dispatch.Serve(t.Context(), dispatch.Config{In: theirIn, Out: theirOut, NewSession: a.host.NewSession}))
	}()
	lines := bufio.NewScanner(out)
	// exchange sends a line, and checks the next one that is no progress.
	exchange := func(line string, want ...string) {
		t.Helper()
		go fmt.Fprintln(in, line)
		for lines.Scan() && strings.Contains(lines.Text(), `"type":"progress"`) {
		}
		has(t, strings.ReplaceAll(lines.Text(), `\"`, `"`), want...)
	}
	call := func(id, plugin string) string {
		return string(host.FunctionCall(id, request, `{"plugin_id":"`+plugin+`@shop","suggest_reason":"Why."}`))
	}
	answer := func(id, rest string) string {
		return `{"type":"host.reply","elicitation_id":"request_plugin_install_` + id + `",` + rest + `}`
	}
	exchange(`{"type":"host.session","client":{"name":"mine","elicitation":true}}`, `"ok":true`)
	exchange(`{"type":"host.tools"}`, `"context":"<recommended_plugins>\n- The a (a@shop)`)
	exchange(answer("1", `"action":"accept"`), `"type":"error"`, "after it has been asked")
	exchange(call("1", "a"), `{"type":"elicitation","id":"request_plugin_install_1","message":"Why.","prompt":"Install the plugin a@shop?`, `"digest":"sha256:`)
	exchange(answer("1", `"action":"yes"`), `"type":"error"`, `"action" must be`)
	exchange(answer("1", `"action":"accept"`), completed)
	exchange(call("2", "b"), `"elicitation"`)
	exchange(answer("2", `"action":"decline","meta":{"persist":"always"}`), notAccepted)
	exchange(call("3", "b"), "is not a candidate")
	exchange(call("4", "c"), `"elicitation"`)
	exchange(`{"type":"host.cancel"}`, "aborted")
	exchange(call("5", "c"), `"elicitation"`)
	in.Close()
	exchange("", notAccepted, "wasmhost install c@shop")
	if lines.Scan() || a.installed() != 1 {
		t.Errorf("%d plugins are installed, and then came %q", a.installed(), lines.Text())
	}
}
