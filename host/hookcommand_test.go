//go:build unix

package host_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/registry"
)

// hooked returns a step whose hooks.json, in dir, has one command.
func hooked(t *testing.T, dir string, event host.HookEvent, entry fields) *host.Step {
	path := filepath.Join(dir, "hooks.json")
	must(t, os.WriteFile(path, item(fields{string(event): []fields{entry}}), 0o600))
	hooks, err := host.LoadHooks(path)
	must(t, err)
	return next(t, open(t, tools(tool("ns.echo", echo)), host.Config{ID: "s", Workspace: "/w", Hooks: hooks}).StartTurn(host.TurnConfig{ID: "t", Model: "m"}))
}

func TestACommandDecidesByItsStatusOrItsReply(t *testing.T) {
	const arguments = `{"a":"$(exit 2)"}`
	for _, c := range []struct {
		command string
		status  registry.Status
		want    string
	}{
		{`true`, "completed", arguments},
		{`cat`, "completed", arguments},
		{`echo '{"permissionDecision":"allow"}'`, "completed", arguments},
		{`echo '{"hookSpecificOutput":{"permissionDecision":"allow","updatedInput":{"b":2}}}'`, "completed", `{"b":2}`},
		{`echo 'accès refusé' >&2; exit 2`, "blocked", "a hook blocked this call: accès refusé"},
		{`echo '{"decision":"block","reason":"no"}'`, "blocked", "a hook blocked this call: no"},
		{`echo '{"permissionDecision":"deny"}'`, "blocked", "it gave no reason"},
		{`echo '{"decision":"approve","hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"nay"}}'`, "blocked", "nay"},
		{`echo '{"decision":"maybe"}'`, "blocked", `its decision is "maybe"`},
		{`echo '{"updatedInput":{}}'`, "blocked", `without "permissionDecision":"allow"`},
		{`echo '{"permissionDecision":"allow","updatedInput":7}'`, "blocked", "not a JSON object"},
		{`printf 'rub\033bish'`, "blocked", `it printed "rub\x1bbish", which is not a JSON decision`},
		{`echo broken >&2; exit 1`, "blocked", `exited with status 1: "broken"`},
		{`./absent`, "blocked", `"./absent": it exited with status 127`},
		{`kill -9 $$`, "blocked", "signal: killed"},
		{`yes`, "blocked", "it printed more than"},
		{`yes | head -c 5000000 >&2; exit 2`, "blocked", "y\ny"},
	} {
		output := dispatch(t, hooked(t, t.TempDir(), host.PreToolUse, fields{"command": c.command}), functionCall("1", "ns.echo", arguments))[0]
		same(t, output.Status, c.status)
		same(t, len(output.Text()) < 9000, true)
		says(t, output.Text(), c.want)
	}
}

func TestACommandReadsTheCallAsOneLineOfJSON(t *testing.T) {
	dir := t.TempDir()
	dispatch(t, hooked(t, dir, host.PostToolUse, fields{"command": "cat > seen", "matcher": "other | ns__echo"}), functionCall("1", "ns.echo", "{\n}"))
	seen, err := os.ReadFile(filepath.Join(dir, "seen"))
	must(t, err)
	same(t, string(seen), `{"hook_event_name":"PostToolUse","session_id":"s","turn_id":"t","cwd":"/w","model":"m",`+
		`"tool_name":"ns__echo","tool_use_id":"1","tool_input":{},"tool_response":"{\n}"}`+"\n")
}

func TestAMatcherOfNamesIsExactAndAnyOtherIsARegularExpression(t *testing.T) {
	for matcher, matches := range map[string]bool{"": true, "*": true, "ns__echo": true, "ns.echo": true, "^ns__": true, "echo": false, "^echo": false} {
		step := hooked(t, t.TempDir(), host.PreToolUse, fields{"command": "exit 2", "matcher": matcher})
		same(t, callAs(t, step, registry.CallerModel, "ns.echo").Status == registry.StatusBlocked, matches)
	}
}

func TestACommandNeedNotReadALargeInput(t *testing.T) {
	step := hooked(t, t.TempDir(), host.PreToolUse, fields{"command": "true"})
	same(t, dispatch(t, step, functionCall("1", "ns.echo", `{"a":"`+strings.Repeat("x", 1<<20)+`"}`))[0].Success, true)
}

func TestACommandThatHangsIsKilledWithItsChildren(t *testing.T) {
	dir := t.TempDir()
	// The pipe reaches its end only when the child, which holds it, has died.
	path := filepath.Join(dir, "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer pipe.Close()

	step := hooked(t, dir, host.PreToolUse, fields{"command": "(echo alive; sleep 20; echo survived) > pipe & wait", "timeout": 1})
	result := callAs(t, step, registry.CallerModel, "ns.echo")
	same(t, result.Status, registry.StatusBlocked)
	says(t, result.Text(), "timed out after 1s")

	var said []byte
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		more, err := io.ReadAll(pipe) // where a pipe cannot be polled, this fails until its end
		if said = append(said, more...); err == nil {
			break
		}
	}
	same(t, string(said), "alive\n")
}
