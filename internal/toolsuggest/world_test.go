package toolsuggest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/source"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/internal/testupstream"
	"github.com/wasmhost/wasmhost/internal/toolsuggest"
	"github.com/wasmhost/wasmhost/registry"
)

const list, request = toolsuggest.ListTool, toolsuggest.RequestTool

// A world is a home, and a folder that is served on loopback as the marketplace
// "shop" and as an endpoint.
type world struct {
	t              testing.TB
	home, dir, url string
	requests       atomic.Int64
	// intercept, if set, may answer a request instead of the folder.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func newWorld(t testing.TB) *world {
	w := &world{t: t, home: t.TempDir(), dir: t.TempDir()}
	w.url = testupstream.Listen(t, http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		w.requests.Add(1)
		if intercept := w.intercept.Load(); intercept == nil || !(*intercept)(reply, r) {
			http.FileServer(http.Dir(w.dir)).ServeHTTP(reply, r)
		}
	}))
	return w
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) serve(name, text string) {
	testguest.WriteFiles(w.t, w.dir, map[string]string{name: text})
}

func (w *world) fail(path string, status int) {
	intercept := func(reply http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == path {
			reply.WriteHeader(status)
		}
		return r.URL.Path == path
	}
	w.intercept.Store(&intercept)
}

func (w *world) publish(name string, grants ...string) {
	manifest := abi.Manifest{Name: name, Version: "1.0.0"}
	for _, grant := range grants {
		manifest.Needs = append(manifest.Needs, abi.Need{Grant: grant, Reason: "to work"})
	}
	w.serve(name+".wasm", string(testguest.Stamped(w.t, manifest)))
}

// stock publishes plugins and adds the marketplace. Each is a name, and after a
// space any further members of its entry.
func (w *world) stock(plugins ...string) *world {
	entries := make([]string, len(plugins))
	for i, plugin := range plugins {
		name, more, _ := strings.Cut(plugin, " ")
		w.publish(name, "read")
		entries[i] = fmt.Sprintf(`{"name":%q,"source":"%[1]s.wasm"%s}`, name, strings.TrimSuffix(","+more, ","))
	}
	return w.list(entries...)
}

func (w *world) list(entries ...string) *world {
	w.serve("marketplace.json", `{"name":"shop","plugins":[`+strings.Join(entries, ",")+`]}`)
	client := source.New(source.Config{Home: w.home})
	defer client.Close()
	_, err := client.AddMarketplace(w.t.Context(), w.url, "")
	w.check(err)
	return w
}

func (w *world) configure(format string, values ...any) *world {
	testguest.WriteFiles(w.t, w.home, map[string]string{"config.toml": fmt.Sprintf(format, values...)})
	return w
}

// recommend makes the endpoint list these plugins of the shop, and configures it.
func (w *world) recommend(names ...string) *world {
	var entries []string
	for _, name := range names {
		entries = append(entries, fmt.Sprintf(`{"id":"%s@shop","name":"The %[1]s"}`, name))
		w.details(name, `"connectors":[]`)
	}
	w.serve("recommended.json", `{"plugins":[`+strings.Join(entries, ",")+`]}`)
	return w.configure("tool_suggest.endpoint = %q\n", w.url+"/recommended.json")
}

func (w *world) details(name, members string) {
	w.serve("plugins/"+name+"@shop.json", fmt.Sprintf(`{"id":"%s@shop",%s}`, name, members))
}

func (w *world) configText() string {
	text, _ := os.ReadFile(filepath.Join(w.home, "config.toml"))
	return string(text)
}

// connector returns the URL of a real MCP server, which needs the token if there is one.
func (w *world) connector(token string) string {
	return testupstream.Listen(w.t, testupstream.Handler(testupstream.New(), false, token))
}

// An agent is a session with a user who answers as the test says.
type agent struct {
	*world
	host *wasmhost.Host
	turn *host.Turn
	// answer is the user. By default they accept.
	answer func(host.Question) host.Reply

	mu        sync.Mutex
	questions []host.Question
	analytics []host.AnalyticsEvent
	warnings  []string
}

type tweak func(*wasmhost.Config, *host.Config)

func (w *world) open(tweaks ...tweak) *agent {
	w.t.Helper()
	a := &agent{world: w, answer: reply(host.Accept, "")}
	config, err := wasmhost.ReadHome(w.home)
	w.check(err)
	config.Shared, config.ToolSuggest.Wait = testguest.Engine(), time.Minute
	session := host.Config{
		Client: host.Client{Name: "test", Ask: func(_ context.Context, q host.Question) (host.Reply, error) {
			a.questions = append(a.questions, q)
			return a.answer(q), nil
		}},
		Analytics: func(event host.AnalyticsEvent) { a.analytics = append(a.analytics, event) },
		Events: func(event registry.Event) {
			a.mu.Lock()
			defer a.mu.Unlock()
			if event.Type == registry.EventWarning && event.CallID != "" {
				a.warnings = append(a.warnings, event.Message)
			}
		},
	}
	for _, tweak := range tweaks {
		tweak(&config, &session)
	}
	a.host, err = wasmhost.Open(w.t.Context(), config)
	w.check(err)
	w.t.Cleanup(func() { a.host.Close() })
	a.join(a.host.NewSession(session))
	return a
}

func (a *agent) join(session *host.Session, err error) *agent {
	a.check(err)
	a.t.Cleanup(session.Close)
	a.turn = session.StartTurn(host.TurnConfig{})
	return a
}

func reply(action host.Action, meta string) func(host.Question) host.Reply {
	return func(host.Question) host.Reply { return host.Reply{Action: action, Meta: json.RawMessage(meta)} }
}

func (a *agent) step() *host.Step {
	step, err := a.turn.NextStep(a.t.Context())
	a.check(err)
	return step
}

func (a *agent) callIn(step *host.Step, tool, arguments string) host.Result {
	result, err := step.Call(a.t.Context(), host.Request{CallID: "c1", Tool: registry.Name{Name: tool}, Payload: abi.Payload{Text: arguments}})
	a.check(err)
	return result
}

func (a *agent) call(tool, arguments string) string {
	return a.callIn(a.step(), tool, arguments).Text()
}

func wanting(id string) string {
	kind := "connector"
	if strings.Contains(id, "@") {
		kind = "plugin"
	}
	return fmt.Sprintf(`{"tool_type":%q,"action_type":"install","tool_id":%q,"suggest_reason":"You asked."}`, kind, id)
}

func (a *agent) request(id string) string { return a.call(request, wanting(id)) }

func (a *agent) requestRecommended(id string) string {
	return a.call(request, fmt.Sprintf(`{"plugin_id":%q,"suggest_reason":"You asked."}`, id))
}

// offers checks which of the two tools the model sees.
func (a *agent) offers(want ...string) {
	a.t.Helper()
	var got []string
	for _, spec := range a.step().Tools() {
		if spec.Name == list || spec.Name == request {
			got = append(got, spec.Name)
		}
	}
	if !slices.Equal(got, want) {
		a.t.Errorf("the model sees %q, want %q", got, want)
	}
}

func (a *agent) lists(want ...string) {
	a.t.Helper()
	var listed struct{ Tools []struct{ ID string } }
	text := a.call(list, "")
	_ = json.Unmarshal([]byte(text), &listed) // without the tool, nothing is listed
	var got []string
	for _, tool := range listed.Tools {
		got = append(got, tool.ID)
	}
	if !slices.Equal(got, want) {
		a.t.Errorf("the list is %s, want %q", text, want)
	}
}

func (a *agent) explain(tool string) string { return a.step().Plan().Explain(tool)[0].String() }

func (a *agent) install(id string) {
	offer, err := a.host.Installer().Prepare(a.t.Context(), install.Request{Source: id})
	a.check(err)
	a.check(a.host.Installer().Install(a.t.Context(), offer))
}

func (a *agent) installed() int {
	plugins, err := a.host.Installer().List()
	a.check(err)
	return len(plugins)
}

func (a *agent) warned() string { return strings.Join(a.warnings, "\n") }

// has checks that text holds the parts, in their order.
func has(t testing.TB, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Errorf("%q is not in its place in:\n%s", part, text)
			return
		}
	}
}

const (
	completed    = `{"completed":true,"user_confirmed":true,`
	onlyAccepted = `{"completed":false,"user_confirmed":true,`
	notAccepted  = `{"completed":false,"user_confirmed":false,`
)
