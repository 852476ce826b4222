package main

import (
	"bufio"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/codecache"
	"github.com/wasmhost/wasmhost/internal/rewrite"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

// A served is `wasmhost serve` as a process.
type served struct {
	*exec.Cmd
	t      *testing.T
	stderr chan string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newServed(t *testing.T, home string, args ...string) served {
	s := served{exec.Command("wasmhost", append([]string{"serve"}, args...)...), t, make(chan string, 100)}
	s.Dir = t.TempDir()
	s.Env = append(s.Environ(), "WASMHOST_HOME="+home, "WASMHOST_CACHE="+testguest.CacheDir(), "WASMHOST_TOKEN=", "WASMHOST_STORE=", "CLAUDE_PROJECT_DIR=", "OPENAI_API_KEY=")
	reader, writer, err := os.Pipe()
	must(t, err)
	s.Stderr = writer
	go func() {
		defer reader.Close()
		for lines := bufio.NewScanner(reader); lines.Scan(); {
			s.stderr <- lines.Text()
		}
	}()
	t.Cleanup(func() {
		if writer.Close(); s.Process != nil {
			_ = s.Process.Kill()
		}
	})
	return s
}

// says waits for a line on stderr with part, and returns what follows that.
func (s served) says(part string) string {
	s.t.Helper()
	var seen []string
	for timeout := time.After(2 * time.Minute); ; {
		select {
		case line := <-s.stderr:
			if _, rest, found := strings.Cut(line, part); found {
				return rest
			}
			seen = append(seen, line)
		case <-timeout:
			s.t.Fatalf("stderr lacks %q: %q", part, seen)
		}
	}
}

type mcpClient struct {
	*sdk.ClientSession
	t *testing.T
}

func newMCPClient() *sdk.Client {
	return sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil)
}

func connectMCP(t *testing.T, client *sdk.Client, transport sdk.Transport) mcpClient {
	t.Helper()
	session, err := client.Connect(t.Context(), transport, nil)
	must(t, err)
	t.Cleanup(func() { session.Close() })
	return mcpClient{session, t}
}

func (s served) onStdio() mcpClient {
	return connectMCP(s.t, newMCPClient(), &sdk.CommandTransport{Command: s.Cmd})
}

// gives checks the text of a call.
func (c mcpClient) gives(tool, arguments, part string) {
	c.t.Helper()
	result, err := c.CallTool(context.Background(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		c.t.Errorf("%s: %v", tool, err)
	} else if text := result.Content[0].(*sdk.TextContent).Text; !strings.Contains(text, part) {
		c.t.Errorf("%s gave %s, without %s", tool, text, part)
	}
}

func (c mcpClient) listed() (names string) {
	c.t.Helper()
	for tool, err := range c.Tools(c.t.Context(), nil) {
		must(c.t, err)
		names += " " + tool.Name + " "
	}
	return names
}

func TestServeReloadsAChangedModuleAndKeepsTheOldOneIfTheNewIsBroken(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "tool.wasm")
	must(t, os.WriteFile(path, []byte("not yet"), 0o644))
	s := newServed(t, t.TempDir(), "--load", path, "--watch")
	c := s.onStdio()
	s.says("cannot load")
	c.gives("echo", `{"message":"still here"}`, "still here")

	cat := testguest.Code(t, "testdata/wat/cat.wasm")
	must(t, os.WriteFile(path, cat, 0o644))
	s.says("reloaded tool")
	c.gives("tool__run", `{"stdin":"hello","args":[]}`, `"stdout":"hello"`)
	must(t, os.WriteFile(path, cat[:len(cat)/2], 0o644))
	s.says("tool stays as it was")
	c.gives("tool__run", `{"stdin":"again"}`, `"stdout":"again"`)
	must(t, os.WriteFile(path, testguest.Code(t, "testdata/wat/show.wasm"), 0o644))
	s.says("reloaded tool")
	c.gives("tool__run", `{"stdin":"anew"}`, `"stdout":""`)
}

func TestAGuestCannotWriteAModuleThatServeWaitsFor(t *testing.T) {
	t.Parallel()
	testguest.Load(t, "guests/editor")
	s := newServed(t, t.TempDir(), "--load", "editor.wasm", "--allow", "editor=write", "--load", "later.wasm", "--watch")
	must(t, os.WriteFile(filepath.Join(s.Dir, "editor.wasm"), testguest.Code(t, "guests/editor"), 0o644))
	c := s.onStdio()
	for name, want := range map[string]string{"later.wasm": "denied", "other.wasm": "other.wasm"} {
		c.gives("editor__apply_patch", `{"input":"*** Begin Patch\n*** Add File: `+name+`\n+text\n*** End Patch"}`, want)
		if _, err := os.Stat(filepath.Join(s.Dir, name)); (err != nil) != (want == "denied") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestServeInCodeModeOffersOnlyExecAndWait(t *testing.T) {
	t.Parallel()
	c := newServed(t, t.TempDir(), "--code-mode").onStdio()
	if names := c.listed(); names != " exec  wait " {
		t.Errorf("the tools are%s", names)
	}
	result, err := c.CallTool(t.Context(), &sdk.CallToolParams{Name: "exec", Arguments: map[string]string{
		"input": "// @exec: {\"yield_time_ms\": 120000}\ntext((await tools.echo({message: 'nested'})).arguments.message)",
	}})
	if must(t, err); result.IsError || result.Content[len(result.Content)-1].(*sdk.TextContent).Text != "nested" {
		t.Errorf("exec gave %+v", result.Content[0])
	}
}

func TestServeOffersImagegenOnlyWithAKey(t *testing.T) {
	t.Parallel()
	for key, want := range map[string]bool{"": false, "a-key": true} {
		s := newServed(t, t.TempDir())
		s.Env = append(s.Env, "OPENAI_API_KEY="+key)
		if names := s.onStdio().listed(); strings.Contains(names, "imagegen") != want {
			t.Errorf("with the key %q, the tools are%s", key, names)
		}
	}
}

//nolint:staticcheck // Roots are deprecated, and served.
func TestServePicksTheWorkspace(t *testing.T) {
	t.Parallel()
	base := t.TempDir()
	for _, name := range []string{"flag", "claude", "root", "current", "user"} {
		must(t, os.Mkdir(filepath.Join(base, name), 0o755))
	}
	for _, test := range []struct{ flag, claude, root, want string }{
		{"flag", "claude", "root", "flag"}, {"", "claude", "root", "claude"}, {"", "", "root", "root"}, {"", "", "", "current"},
		{"", "", "user", ""}, {"", ".", "root", ""},
	} {
		s, client := newServed(t, t.TempDir()), newMCPClient()
		s.Dir = filepath.Join(base, "current")
		s.Env = append(s.Env, "HOME="+filepath.Join(base, "user"), "USERPROFILE="+filepath.Join(base, "user"))
		if test.flag != "" {
			s.Args = append(s.Args, "--workspace", filepath.Join(base, test.flag))
		}
		if test.claude != "" {
			s.Env = append(s.Env, "CLAUDE_PROJECT_DIR="+filepath.Join(base, test.claude))
		}
		if test.root != "" {
			client.AddRoots(&sdk.Root{URI: "file:///" + strings.TrimPrefix(filepath.ToSlash(filepath.Join(base, test.root)), "/")})
		}
		want := "/" + test.want + `"}]`
		if test.want == "" {
			want = `"source":{"kind":"direct"}}` // and no environment
		}
		connectMCP(t, client, &sdk.CommandTransport{Command: s.Cmd}).gives("echo", `{"history":false}`, want)
	}
}

func TestListingFiftyStampedOrDescribedModulesCompilesNothing(t *testing.T) {
	t.Parallel()
	home, cache := t.TempDir(), t.TempDir()
	config := ""
	for i := range 50 {
		// Of those with no stamp, the cache has only the manifest.
		manifest := abi.Marshal(&abi.Manifest{Name: fmt.Sprint("module", i), Tools: []abi.Tool{{Name: "show"}}})
		guest, section := "testdata/wat/script.wasm", abi.ManifestSection
		if i%10 == 0 {
			guest, section = "guests/echo", "no stamp"
		}
		code, err := rewrite.AppendCustom(testguest.Code(t, guest), section, manifest)
		must(t, err)
		if section != abi.ManifestSection {
			codecache.Open(cache, fmt.Sprintf("sha256:%x", sha256.Sum256(code)), rewrite.Version).StoreManifest(manifest)
		}
		must(t, os.WriteFile(filepath.Join(home, fmt.Sprint(i, ".wasm")), code, 0o644))
		config += fmt.Sprintf("[extensions.module%d]\nload = \"%[1]d.wasm\"\n", i)
	}
	must(t, os.WriteFile(filepath.Join(home, "config.toml"), []byte(config), 0o644))
	cached := func() (files int) {
		must(t, filepath.WalkDir(cache, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files++
			}
			return err
		}))
		return files
	}
	before, s := cached(), newServed(t, home)
	s.Env = append(s.Env, "WASMHOST_CACHE="+cache)
	c := s.onStdio()
	if names := c.listed(); strings.Count(names, "__show") != 50 {
		t.Errorf("the tools are%s", names)
	}
	if after := cached(); after != before {
		t.Errorf("the cache went from %d files to %d", before, after)
	}
	if c.gives("module7__show", `{}`, ""); cached() == before {
		t.Error("a call, which must compile, leaves nothing in the cache either")
	}
}

type bearing struct {
	token string
	next  http.RoundTripper
}

func (b bearing) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.next.RoundTrip(r)
}

func (s served) overHTTP(url string, transport bearing) mcpClient {
	return connectMCP(s.t, newMCPClient(), &sdk.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: transport}})
}

func TestServeMakesATokenOnceAndListensOnLoopback(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	first := newServed(t, home, "--http", ":0")
	must(t, first.Start())
	token := first.says("Authorization: Bearer ")
	second := newServed(t, home, "--http", "0")
	must(t, second.Start())
	url, found := strings.CutPrefix(second.says("wasmhost: "), "serving MCP at ")
	if !found || !strings.HasPrefix(url, "http://127.0.0.1:") {
		t.Fatalf("the second start says %s", url)
	}
	second.overHTTP(url, bearing{token, http.DefaultTransport}).gives("echo", `{"message":"hi"}`, "hi")
}

// certificate returns cert.pem and key.pem, for 127.0.0.1 and *.example.com, and a transport that trusts them.
func certificate(t *testing.T) (files map[string]string, trusting *http.Transport) {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must(t, err)
	return map[string]string{
		"cert.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})),
		"key.pem":  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}, lender.Client().Transport.(*http.Transport)
}

func TestServeSpeaksTLSAndFinishesItsCallsOnSIGTERM(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	t.Parallel()
	// The call waits in a guest's request, until the test answers that.
	arrived, release := make(chan struct{}), make(chan struct{})
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		close(arrived)
		<-release
		http.Error(w, `{"error":{"message":"the slow answer"}}`, http.StatusBadRequest)
	}))
	defer api.Close()
	pemFiles, trusting := certificate(t)

	const token = "a-token-of-the-team"
	home := t.TempDir()
	s := newServed(t, home, "--http", "127.0.0.1:0", "--tls-cert", "cert.pem", "--tls-key", "key.pem", "--set", "imagegen=base_url="+api.URL+"/v1")
	testguest.WriteFiles(t, home, map[string]string{"config.toml": "[serve.tokens]\nteam = \"TEAM_TOKEN\"\n"})
	testguest.WriteFiles(t, s.Dir, pemFiles)
	s.Env = append(s.Env, "TEAM_TOKEN="+token+"\r\n", "OPENAI_API_KEY=a-made-up-key")
	must(t, s.Start())
	c := s.overHTTP("https"+s.says("serving MCP at https"), bearing{token, trusting})
	c.gives("image_gen__imagegen", `{"prompt":"a key","referenced_image_paths":["key.pem"]}`, "denied")

	answered := make(chan struct{})
	go func() { defer close(answered); c.gives("image_gen__imagegen", `{"prompt":"a cat"}`, "the slow answer") }()
	select {
	case <-arrived:
	case <-answered:
		t.Fatal("the call did not wait")
	}
	must(t, s.Process.Signal(syscall.SIGTERM))
	s.says("stopping")
	close(release)
	<-answered
	must(t, s.Wait())
}
