//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/internal/testguest"
)

// fleetUsers is enough that nginx's hash does not put all on one replica.
const fleetUsers = 16

// A fleet is three replicas, by their addresses. Each has the plugin probe.
type fleet struct {
	t        *testing.T
	replicas map[string]served
}

func tokenOf(user int) string { return fmt.Sprint("the-token-of-user-", user) }

func startFleet(t *testing.T, api string) fleet {
	const probe = "host/wasm/testdata/probe"
	testguest.Program(t, "nginx")
	repository := "oci://" + testguest.Registry(t, "") + "/acme/probe"
	store, _ := testguest.Valkey(t, testguest.FreeAddress(t))
	testguest.Load(t, probe)
	author := t.TempDir()
	testguest.WriteFiles(t, author, map[string]string{"probe.wasm": string(testguest.Code(t, probe))})
	inHome(t, author, "keygen")
	inHome(t, author, "publish", filepath.Join(author, "probe.wasm"), repository, "--version", "1.0.0")
	inHome(t, author, "install", repository+":1.0.0", "--yes", "--set", "server="+api)
	testguest.WriteFiles(t, author, map[string]string{"wasmhost.lock": inHome(t, author, "list", "--lock")})

	config, env := fmt.Sprintf("store = %q\n[serve]\nhosts = [\"tools.example.com\"]\n[serve.tokens]\n", store), []string{}
	for user := range fleetUsers {
		config += fmt.Sprintf("user%d = \"TOKEN%[1]d\"\n", user)
		env = append(env, fmt.Sprintf("TOKEN%d=%s", user, tokenOf(user)))
	}
	f := fleet{t, map[string]served{}}
	for range 3 {
		home := t.TempDir()
		testguest.WriteFiles(t, home, map[string]string{"config.toml": config})
		inHome(t, home, "sync", filepath.Join(author, "wasmhost.lock"), "--yes")
		s := newServed(t, home, "--http", ":0")
		s.Env = append(s.Env, env...)
		must(t, s.Start())
		f.replicas[strings.TrimSuffix(s.says("serving MCP at http://"), "/mcp")] = s
	}
	return f
}

// nginx runs the manual's configuration, with addresses on loopback, and
// returns a transport that leads there.
func (f fleet) nginx(sticky bool) http.RoundTripper {
	manual, err := os.ReadFile(filepath.Join(testguest.Root(), "docs", "deploy.md"))
	must(f.t, err)
	config := regexp.MustCompile("(?s)```nginx\n(.*?)```").FindStringSubmatch(string(manual))[1]
	replace := func(pattern, with string) {
		lines := regexp.MustCompile(pattern)
		if n := len(lines.FindAllString(config, -1)); n != 1 {
			f.t.Fatalf("the manual's configuration matches %s %d times", pattern, n)
		}
		config = lines.ReplaceAllLiteralString(config, with)
	}
	address, servers := testguest.FreeAddress(f.t), ""
	for replica := range f.replicas {
		servers += "server " + replica + ";\n"
	}
	replace(`( *server \S+;\n)+`, servers)
	replace(`listen \S+`, "listen "+address)
	if !sticky {
		replace(`hash .*;`, "")
	}
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		config += kind + "_temp_path " + kind + ";\n"
	}
	pemFiles, transport := certificate(f.t)
	testguest.Daemon(f.t, address, map[string]string{
		"nginx.conf":   "daemon off; master_process off; pid nginx.pid; events {} http { access_log off;\n" + config + "}",
		"tls/cert.pem": pemFiles["cert.pem"], "tls/key.pem": pemFiles["key.pem"],
	}, "nginx", "-p", ".", "-c", "nginx.conf", "-e", "stderr")
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return transport
}

func (f fleet) connect(url string, transport http.RoundTripper, user int, version string) mcpClient {
	f.t.Helper()
	session, err := newMCPClient().Connect(f.t.Context(), &sdk.StreamableClientTransport{
		Endpoint: url, HTTPClient: &http.Client{Transport: bearing{tokenOf(user), transport}},
	}, &sdk.ClientSessionOptions{ProtocolVersion: version})
	must(f.t, err)
	f.t.Cleanup(func() { session.Close() })
	return mcpClient{session, f.t}
}

func (c mcpClient) probe(tool string, arguments map[string]string) (string, error) {
	result, err := c.CallTool(c.t.Context(), &sdk.CallToolParams{Name: "probe__" + tool, Arguments: arguments})
	if err != nil {
		return "", err
	}
	text := ""
	for _, part := range result.Content {
		text += part.(*sdk.TextContent).Text
	}
	if result.IsError {
		return "", errors.New(text)
	}
	return text, nil
}

func (c mcpClient) set(scope, value string) {
	c.t.Helper()
	_, err := c.probe("store", map[string]string{"op": "set", "in": scope, "path": "key", "text": value})
	must(c.t, err)
}

func (c mcpClient) get(scope string) string {
	c.t.Helper()
	text, err := c.probe("store", map[string]string{"op": "get", "in": scope, "path": "key"})
	must(c.t, err)
	value, _, _ := strings.Cut(text, " ")
	return value
}

func TestReplicasBehindNginxShareTheirStoresAndOutliveOneAnother(t *testing.T) {
	t.Parallel()
	const front, older, sessionless = "https://tools.example.com/mcp", "2025-11-25", "2026-07-28"
	// A call stays in flight until the test answers its guest's request.
	arrived := make(chan chan struct{}, fleetUsers)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		release := make(chan struct{})
		arrived <- release
		select {
		case <-release:
			fmt.Fprint(w, "released")
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(api.Close)
	f := startFleet(t, api.URL)
	sticky, inTurn := f.nginx(true), f.nginx(false)

	// A session store is one replica's own, so it can tell which one answers.
	users, homeOf := make([]mcpClient, fleetUsers), make([]string, fleetUsers)
	for user := range users {
		for address := range f.replicas {
			f.connect("http://"+address+"/mcp", http.DefaultTransport, user, sessionless).set("session", address)
		}
		users[user] = f.connect(front, sticky, user, sessionless)
		homeOf[user] = users[user].get("session")
		users[user].set("storage", fmt.Sprint("storage", user))
		users[user].set("thread", fmt.Sprint("thread", user))
	}
	// reads checks a user's values, and returns the replicas that its calls reach.
	// Each kind of call comes three times in a row, so in turn it reaches all.
	reads := func(c mcpClient, user int) map[string]bool {
		t.Helper()
		reached := map[string]bool{}
		for _, scope := range []string{"storage", "thread", "session"} {
			for range 3 {
				if got := c.get(scope); scope == "session" {
					reached[got] = true
				} else if got != fmt.Sprint(scope, user) {
					t.Fatalf("user %d has %q in its %s store", user, got, scope)
				}
			}
		}
		return reached
	}
	roaming := f.connect(front, inTurn, 1, sessionless)
	if reached := reads(roaming, 1); len(reached) != 3 {
		t.Fatalf("in turn, calls reach %v", reached)
	}
	old := f.connect(front, sticky, 0, older)
	if old.set("session", "old"); old.get("session") != "old" || old.get("storage") != "storage0" {
		t.Error("a session of the older protocol lacks its values")
	}

	// end ends the replica of user 0 while each user has a call in flight.
	end := func(how func(served)) (ended string, failed []bool) {
		t.Helper()
		ended = homeOf[0]
		results, releases := make([]chan error, fleetUsers), make([]chan struct{}, fleetUsers)
		for user, c := range users {
			results[user] = make(chan error, 1)
			go func() {
				text, err := c.probe("act", map[string]string{"op": "fetch", "path": api.URL})
				if err == nil && text != "released" {
					t.Errorf("user %d got %q", user, text)
				}
				results[user] <- err
			}()
			select {
			case releases[user] = <-arrived:
			case err := <-results[user]:
				t.Fatalf("the call did not wait: %v", err)
			}
		}
		how(f.replicas[ended])
		if reached := reads(roaming, 1); reached[ended] {
			t.Errorf("in turn, calls reach %v, though %s has ended", reached, ended)
		}
		for user, c := range users {
			reached := reads(c, user)
			if len(reached) != 1 || reached[ended] || homeOf[user] != ended && !reached[homeOf[user]] {
				t.Errorf("user %d was on %s, %s has ended, and its calls reach %v", user, homeOf[user], ended, reached)
			}
		}
		for user := range users {
			close(releases[user])
			failed = append(failed, <-results[user] != nil)
		}
		return ended, failed
	}

	killed, failed := end(func(s served) { must(t, s.Process.Kill()); _ = s.Wait() })
	for user, c := range users {
		if failed[user] != (homeOf[user] == killed) {
			t.Errorf("user %d was on %s, %s was killed, and whether its call failed is %v", user, homeOf[user], killed, failed[user])
		}
		homeOf[user] = c.get("session")
	}
	if _, err := old.ListTools(t.Context(), nil); err == nil {
		t.Error("a session of the older protocol outlived its replica")
	}
	if f.connect(front, sticky, 0, older).get("storage") != "storage0" {
		t.Error("a new session of the older protocol lacks the user's storage")
	}

	stopped, failed := end(func(s served) { must(t, s.Process.Signal(syscall.SIGTERM)); s.says("stopping") })
	if slices.Contains(failed, true) {
		t.Errorf("on SIGTERM, which users' calls failed is %v", failed)
	}
	must(t, f.replicas[stopped].Wait())
}
