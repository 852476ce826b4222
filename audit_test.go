package wasmhost_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/audit"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

type auditLine struct {
	Caller, Tool, Digest, Outcome, Arguments, Error string
	MS                                              float64
	Files                                           []audit.File
	Hosts                                           []audit.Host
}

// An audited tenant has its log in its workspace.
type audited struct {
	tenant
	workspace, log string
}

func openAudited(t *testing.T, arguments bool, allow ...string) audited {
	workspace, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	testguest.WriteFiles(t, workspace, map[string]string{"file": "private contents"})
	log := filepath.Join(workspace, "audit.jsonl")
	return audited{openTenant(t, wasmhost.Config{
		Workspace: workspace, Audit: wasmhost.Audit{File: log, Arguments: arguments},
		Extensions: []wasmhost.Extension{{
			Name: "probe", Module: testguest.Load(t, probePath), Allow: allow,
			Secrets: map[string]func(context.Context) (string, error){"KEY": func(context.Context) (string, error) { return "private-key", nil }},
		}},
	}, host.Config{User: "ann"}), workspace, log}
}

// take rotates the log, and returns what it had.
func (a audited) take() (lines []auditLine, text string) {
	data, err := os.ReadFile(a.log)
	a.check(err)
	a.check(os.Remove(a.log))
	for text := range strings.Lines(string(data)) {
		var line auditLine
		a.check(json.Unmarshal([]byte(text), &line))
		lines = append(lines, line)
	}
	return lines, string(data)
}

func TestTheAuditLogSaysWhoTouchedWhatAndNothingPrivate(t *testing.T) {
	other := httptest.NewServer(nil)
	defer other.Close()
	server := httptest.NewServer(http.RedirectHandler(other.URL+"/private", http.StatusFound))
	defer server.Close()
	a := openAudited(t, false, "write", "net:"+server.URL, "secret:KEY@"+server.URL)
	a.check(os.Symlink("file", filepath.Join(a.workspace, "link")))
	a.expect("probe__fs", `{"op":"read","path":"link"}`, "private contents")
	a.expect("probe__wasi", `{"op":"write","path":"audit.jsonl","text":"private text"}`, "denied")
	a.expect("probe__act", fmt.Sprintf(`{"op":"fetch","path":"%s/private?private"}`, server.URL), "--allow net:")
	a.expect("probe__act", `{"op":["private"]}`, "wrong arguments")
	a.expect("none\x1b\u009b\u202e\n", `{}`, "unknown tool")

	lines, text := a.take()
	if len(lines) != 5 || strings.Contains(strings.ReplaceAll(text, a.workspace, ""), "private") || strings.ContainsAny(text, "\x1b\u009b\u202e") {
		t.Fatalf("the log is\n%s", text)
	}
	digest := testguest.Load(t, probePath).Description().Digest
	if l := lines[0]; l.Caller != "ann" || l.Tool != "probe.fs" || l.Digest != digest || l.Outcome != "completed" || l.MS <= 0 ||
		!slices.Equal(l.Files, []audit.File{{Path: filepath.Join(a.workspace, "file"), Access: "read"}}) {
		t.Errorf("a read: %+v", l)
	}
	if l := lines[1]; l.Outcome != "failed" || !slices.Contains(l.Files, audit.File{Path: a.log, Access: "write", Denied: true}) {
		t.Errorf("a write to the log: %+v", l)
	}
	if l := lines[2]; !slices.Equal(l.Hosts, []audit.Host{{Origin: server.URL, Method: "GET"}, {Origin: other.URL, Method: "GET", Denied: true}}) {
		t.Errorf("a redirect: %+v", l)
	}
	if l := lines[3]; l.Outcome != "failed" || l.Digest != "" {
		t.Errorf("a call that never ran: %+v", l)
	}
}

func TestTheAuditLogHasArgumentsOnRequest(t *testing.T) {
	a := openAudited(t, true)
	a.expect("probe__act", `{"op":"dance"}`, "unknown op")
	if lines, text := a.take(); lines[0].Arguments != `{"op":"dance"}` || lines[0].Error != "unknown op" {
		t.Error(text)
	}
}

func TestAFloodOfPathsHidesNoneFromTheAuditLog(t *testing.T) {
	a := openAudited(t, false, "write")
	deep := strings.Repeat(strings.Repeat("d", 200)+"/", 4)
	a.expect("probe__fs", fmt.Sprintf(`{"op":"mkdir","path":%q}`, deep), "")
	a.take()
	a.expect("probe__wasi", fmt.Sprintf(`{"op":"create_many","path":"%sf","count":1500}`, deep), "")
	lines, _ := a.take()
	written := 0
	for _, file := range slices.Concat(lines[0].Files, lines[len(lines)-1].Files) {
		if file.Access == "write" {
			written++
		}
	}
	if len(lines) != 2 || lines[0].Outcome != "running" || lines[1].Outcome != "completed" || written != 1500 {
		t.Errorf("%d lines have %d files", len(lines), written)
	}
}

func TestCallsStopWhileTheAuditLogCannotBeWritten(t *testing.T) {
	a := openAudited(t, false)
	a.take()
	a.check(os.Mkdir(a.log, 0o755))
	a.expect("echo", `{"message":"lost"}`, "lost")
	a.expect("echo", `{}`, "aborted: the audit log cannot be written")
	if _, err := wasmhost.Open(t.Context(), wasmhost.Config{Audit: wasmhost.Audit{File: a.log}}); err == nil || !strings.Contains(err.Error(), "audit.file") {
		t.Errorf("opening gives %v", err)
	}
	a.check(os.Remove(a.log))
	a.expect("echo", `{}`, "aborted")
	a.expect("echo", `{"message":"again"}`, "again")
	if lines, text := a.take(); len(lines) != 2 || lines[0].Outcome != "aborted" {
		t.Error(text)
	}
}
