package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func start(t *testing.T, files tree, allow ...string) *testguest.Agent {
	t.Helper()
	return testguest.Start(t, testguest.Load(t, "guests/editor"), testguest.Setup{
		Binding: wasm.Binding{Allow: allow},
		Session: host.Config{Workspace: files.write(t)},
	})
}

// expect checks what the model reads for each set of arguments.
func expect(t *testing.T, agent *testguest.Agent, tool string, outputs map[string]string) {
	t.Helper()
	for arguments, want := range outputs {
		if got := agent.OK(tool, arguments); got != want {
			t.Errorf("%s %s:\n got %.500q\nwant %.500q", tool, arguments, got, want)
		}
	}
}

func TestReadFileNumbersLines(t *testing.T) {
	agent := start(t, tree{
		"é b.txt": "one\ntwo\nthree\n", "windows": "\uFEFFone\r\ntwo", "empty": "", "latin": "caf\xe9\n",
		"huge": strings.Repeat("filler\n", 500_000) + "last\n", "wide": strings.Repeat("x", 2003) + "\nnext\n",
	}, "read")
	expect(t, agent, "read_file", map[string]string{
		`{"path":"é b.txt"}`:                               "1\tone\n2\ttwo\n3\tthree\n",
		`{"path":"é b.txt","start_line":2,"end_line":2}`:   "2\ttwo\n",
		`{"path":"windows","end_line":9}`:                  "1\tone\n2\ttwo\n",
		`{"path":"empty"}`:                                 "[the file is empty]\n",
		`{"path":"latin"}`:                                 "1\tcaf\uFFFD\n[the file is not UTF-8: \uFFFD stands for other bytes]\n",
		`{"path":"huge","start_line":500001}`:              "500001\tlast\n",
		`{"path":"wide"}`:                                  "1\t" + strings.Repeat("x", 2000) + " [cut: read on with start_line=1 start_byte=2000]\n2\tnext\n",
		`{"path":"wide","start_line":1,"start_byte":2000}`: "1\txxx\n",
	})
	page := strings.Split(agent.OK("read_file", `{"path":"huge"}`), "\n")
	if want := fmt.Sprintf("[more: repeat the call with start_line=%d]", len(page)-1); page[len(page)-2] != want {
		t.Errorf("the page ends with %q, want %q", page[len(page)-2], want)
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	agent := start(t, tree{"a": "one\n", "dir/b": "", "binary": "a\x00b", "wide": "\xff\xfea\x00"}, "read")
	for _, c := range [][3]string{
		{"read_file", `{"path":"missing"}`, "cannot read missing: No such file"},
		{"read_file", `{"path":"dir"}`, "use list_files"},
		{"read_file", `{"path":"binary"}`, "binary file"},
		{"read_file", `{"path":"wide"}`, "UTF-16"},
		{"read_file", `{"path":"a","start_line":2}`, "the file has 1 lines"},
		{"read_file", `{"path":"a","start_line":5,"end_line":2}`, "before start_line"},
		{"read_file", `{"path":"a","start_byte":9}`, "has 3 bytes"},
		{"read_file", `{"path":"../outside"}`, "--allow"},
		{"list_files", `{"path":"a"}`, "use read_file"},
		{"list_files", `{"glob":"[a"}`, "malformed"},
		{"list_files", `{"path":"dir","from":"a"}`, "from is not in dir"},
		{"search", `{"pattern":"f("}`, "literal=true"},
		{"search", `{"pattern":""}`, "empty"},
		{"search", `{"pattern":"a\\nb"}`, "one at a time"},
		{"search", `{"pattern":"a","path":"missing"}`, "No such file"},
		{"search", `{"pattern":"a","path":"binary"}`, "binary file"},
		{"search", `{"pattern":"a","from":"a"}`, "path:line"},
		{"search", `{"pattern":"a","context":101}`, "0 to 100"},
	} {
		agent.Fails(c[0], c[1], c[2])
	}
}

var project = tree{
	".git/info/exclude": "private\n", ".git/config": "main\n", ".gitignore": "*.log\n/out/\n",
	"main.go": "package main\n\nfunc main() {}\n", "private": "main\n", "a.log": "main\n", "out/built": "main\n", "logo": "main\x00",
	"src/.gitignore": "!keep.log\n", "src/keep.log": "Main\r\n", "src/deep/b.log": "main\n", "src/deep/private": "main\n", "src/deep/c.go": "a.c\nabc",
	"vendor/.git/HEAD": "", "vendor/own.log": "kept\n",
}

func TestListFilesLeavesOutWhatGitIgnores(t *testing.T) {
	agent := start(t, project, "read")
	expect(t, agent, "list_files", map[string]string{
		`{}`:                             ".gitignore\nlogo\nmain.go\nsrc/.gitignore\nsrc/deep/c.go\nsrc/keep.log\nvendor/own.log\n",
		`{"depth":1}`:                    ".gitignore\nlogo\nmain.go\nsrc/\nvendor/\n",
		`{"glob":"*.go"}`:                "main.go\nsrc/deep/c.go\n",
		`{"glob":"!{src,.*}"}`:           "logo\nmain.go\nvendor/own.log\n",
		`{"path":"src","glob":"deep/*"}`: "src/deep/c.go\n",
		`{"path":"out"}`:                 "out/built\n",
		`{"glob":"*.rs"}`:                "[no files]\n",
		`{"glob":"?.log","include_ignored":true}`:                "a.log\nsrc/deep/b.log\n",
		fmt.Sprintf(`{"path":%q}`, agent.Workspace+"/src/deep/"): "src/deep/c.go\n",
	})
}

func TestSearchFindsLinesInTextThatGitDoesNotIgnore(t *testing.T) {
	expect(t, start(t, project, "read"), "search", map[string]string{
		`{"pattern":"main"}`:                      "main.go:1:package main\nmain.go:3:func main() {}\n",
		`{"pattern":"^main$","ignore_case":true}`: "src/keep.log:1:Main\n",
		`{"pattern":"a.c","glob":"*.go"}`:         "src/deep/c.go:1:a.c\nsrc/deep/c.go:2:abc\n",
		`{"pattern":"a.c","literal":true}`:        "src/deep/c.go:1:a.c\n",
		`{"pattern":"func","context":1}`:          "main.go-2-\nmain.go:3:func main() {}\n",
		`{"pattern":"main","path":"src/deep"}`:    "[no matches]\n",
		`{"pattern":"main","path":"a.log"}`:       "a.log:1:main\n",
	})
}

func TestSearchShowsTheMatchInALongLine(t *testing.T) {
	agent := start(t, tree{"min.js": strings.Repeat("é", 200_000) + "needle" + strings.Repeat("y", 1000)}, "read")
	expect(t, agent, "search", map[string]string{
		`{"pattern":"needle"}`: "min.js:1:…" + strings.Repeat("é", 50) + "needle" + strings.Repeat("y", 294) + "…\n",
	})
}

func TestScriptsGetJSON(t *testing.T) {
	result := start(t, tree{"a": "x\n"}, "read").Call("search", `{"pattern":"x"}`)
	if got, want := string(result.Output.Value), `{"matches":[{"path":"a","line":1,"text":"x"}]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestANarrowGrantIsEnoughToSearch(t *testing.T) {
	agent := start(t, tree{".gitignore": "*.txt\n", "src/a.txt": "x\n", "src/.gitignore": "b\n", "src/b": "x\n", "other/c": "x\n"}, "read:src")
	expect(t, agent, "search", map[string]string{`{"pattern":"x"}`: "src/a.txt:1:x\n", `{"pattern":"x","path":"src"}`: "src/a.txt:1:x\n"})
	agent.Fails("search", `{"pattern":"x","path":"other"}`, "cannot search other", "--allow")
}

func TestWithoutAGrantNothingPassesForAnEmptyWorkspace(t *testing.T) {
	agent := start(t, tree{"a": "x\n"})
	agent.Fails("search", `{"pattern":"x"}`, "--allow")
	agent.Fails("list_files", `{}`, "--allow")
}

func TestASearchCountsWhatItCouldNotRead(t *testing.T) {
	agent := start(t, tree{"a": "\xff\xfex\x00", "b": "\xfe\xff\x00x", "c": "x"}, "read")
	expect(t, agent, "search", map[string]string{
		`{"pattern":"x"}`: "c:1:x\n[skipped 2 unreadable; the first: cannot search a: it is UTF-16 text; convert it to UTF-8]\n",
	})
}

func TestAFileNameCannotPassForALineOfOutput(t *testing.T) {
	agent := start(t, tree{"a\nb:1:c": "x\n"}, "read")
	expect(t, agent, "search", map[string]string{`{"pattern":"x"}`: `"a\nb:1:c":1:x` + "\n"})
	expect(t, agent, "read_file", map[string]string{`{"path":"\"a\\nb:1:c\""}`: "1\tx\n"})
}
