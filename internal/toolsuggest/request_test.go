package toolsuggest_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

func TestAMissingToolIsListedRequestedAcceptedAndThenWorks(t *testing.T) {
	testguest.Load(t, "guests/editor")
	w, workspace := newWorld(t).stock("editor"), t.TempDir()
	w.serve("editor.wasm", string(testguest.Code(t, "guests/editor")))
	testguest.WriteFiles(t, workspace, map[string]string{"todo.txt": "buy milk"})
	a := w.open(func(c *wasmhost.Config, _ *host.Config) { c.Workspace = workspace })
	calls := 0
	model := func(tool, arguments string) string {
		calls++
		outputs, err := a.step().Dispatch(t.Context(), host.FunctionCall(fmt.Sprint(calls), tool, arguments))
		a.check(err)
		return outputs[0].Text()
	}
	has(t, model("editor__read_file", `{"path":"todo.txt"}`), "unknown tool")
	has(t, model(list, ""), `"id":"editor@shop"`)
	want := completed + `"tool_type":"plugin","action_type":"install","tool_id":"editor@shop","tool_name":"editor","suggest_reason":"You asked."}`
	if got := model(request, wanting("editor@shop")); got != want {
		t.Errorf("got  %s\nwant %s\n%s", got, want, a.warned())
	}
	has(t, model("editor__read_file", `{"path":"todo.txt"}`), "buy milk")
	a.offers()
	has(t, a.explain(list), "each is installed")
}

func TestAnAcceptedInstallThatFailsIsConfirmedAndNotCompleted(t *testing.T) {
	w := newWorld(t).stock("lint")
	a := w.open()
	a.answer = func(host.Question) host.Reply {
		// The store cannot be locked.
		a.check(os.MkdirAll(filepath.Join(w.home, "plugins", "lock", "x"), 0o700))
		a.check(os.MkdirAll(filepath.Join(w.home, "plugins", "index.json"), 0o700))
		return host.Reply{Action: host.Accept}
	}
	has(t, a.request("lint@shop"), onlyAccepted)
	has(t, a.warned(), "lint@shop was accepted, but is not ready")
	has(t, a.call("lint__do", "{}"), "unknown tool")
}

func TestEachPresentationHasItsOwnArgumentsAndRunsAlone(t *testing.T) {
	w := newWorld(t).stock("lint")
	for _, presentation := range []struct{ required, after, foreign string }{
		{`"required":["tool_type","action_type","tool_id","suggest_reason"]`, "after " + list, `{"plugin_id":"lint@shop","suggest_reason":"r"}`},
		{`"required":["plugin_id","suggest_reason"]`, "after tool_search has found nothing", wanting("lint@shop")},
	} {
		a := w.open()
		tool, err := a.step().Plan().Resolve(request)
		w.check(err)
		has(t, tool.Spec.Parameters, presentation.required)
		has(t, tool.Spec.Description, "exact match", "Never call it in parallel", presentation.after)
		has(t, a.call(request, presentation.foreign), "wrong arguments")
		if tool.Traits.Parallel || tool.Traits.ReadOnly {
			t.Errorf("its traits are %+v", tool.Traits)
		}
		w.recommend("lint")
	}
}

func TestARequestThatIsNoExactMatchIsRefusedWithoutAsking(t *testing.T) {
	w := newWorld(t).stock("lint")
	a := w.open()
	step := a.step()
	// This one is in the shop, and no candidate of that step.
	w.stock("lint", "late")
	for _, c := range []struct{ old, new, want string }{
		{"You asked.", ` \n `, "must not be empty"},
		{"You asked.", strings.Repeat("x", 2001), "longer than"},
		{`"install"`, `"uninstall"`, "wrong arguments"},
		{`"plugin"`, `"connector"`, "not a candidate"},
		{"lint@shop", "lint", "not a candidate"},
		{"lint@shop", "Lint@shop", "not a candidate"},
		{"lint@shop", "late@shop", "not a candidate"},
		{"lint@shop", w.url + "/lint.wasm", "not a candidate"},
		{`}`, `,"allow":["write"]}`, "wrong arguments"},
	} {
		result := a.callIn(step, request, strings.Replace(wanting("lint@shop"), c.old, c.new, 1))
		if has(t, result.Text(), c.want); result.Success || len(a.questions)+len(a.analytics) > 0 {
			t.Errorf("%s: the user was asked, or it succeeded", c.new)
		}
	}
	has(t, a.callIn(step, request, strings.Replace(wanting("lint@shop"), "You asked.", ` padded\n`, 1)).Text(), completed, `"suggest_reason":"padded"`)
	has(t, a.callIn(step, request, wanting("lint@shop")).Text(), "has been installed since")
}

func TestDetailsAreFetchedOnceChosenAndTheirFailuresDiffer(t *testing.T) {
	w := newWorld(t).stock("lint").recommend("lint", "delisted")
	a := w.open()
	const gone, retry, path = "is no longer available", "could not fetch the details of lint@shop: retry with the same id", "/plugins/lint@shop.json"
	for status, want := range map[int]string{http.StatusNotFound: gone, http.StatusGone: gone, http.StatusServiceUnavailable: retry, http.StatusForbidden: retry} {
		w.fail(path, status)
		has(t, a.requestRecommended("lint@shop"), want)
	}
	w.intercept.Store(nil)
	for members, want := range map[string]string{
		`"available":false`: gone, `"remote_id":"r"`: retry, `"connectors":null`: retry, `"connectors":[{"id":"secret id"}]`: retry, `"format":2,"connectors":[]`: retry, `,`: retry,
	} {
		w.details("lint", members)
		if got := a.requestRecommended("lint@shop"); !strings.HasSuffix(got, want) && !strings.Contains(got, gone) || strings.Contains(got, gone) != (want == gone) {
			t.Errorf("%s gives %q", members, got)
		}
	}
	has(t, a.warned(), `no "connectors" array`)
	has(t, a.requestRecommended("delisted@shop"), gone)
	if len(a.questions)+len(a.analytics) > 0 {
		t.Error("the user was asked")
	}
	w.details("lint", `"connectors":[]`)
	has(t, a.requestRecommended("lint@shop"), completed, `"tool_name":"The lint"`)
}

func metaOf(t *testing.T, q host.Question) (meta map[string]json.RawMessage) {
	if err := json.Unmarshal(q.Meta, &meta); err != nil {
		t.Fatal(err)
	}
	return meta
}

func TestTheQuestionHasItsIDMessageSchemaAndMeta(t *testing.T) {
	w := newWorld(t).stock("lint").recommend("lint")
	url := w.connector("")
	w.details("lint", `"remote_id":"r-1","install_url":"https://example.com/lint","connectors":[{"id":"c"}]`)
	a := w.open()
	a.answer = reply(host.Cancel, "")
	a.requestRecommended("lint@shop")
	q := a.questions[0]
	if q.ID != "request_plugin_install_c1" || q.Message != "You asked." || string(q.Schema) != `{"type":"object","properties":{}}` {
		t.Errorf("the question is %+v", q)
	}
	has(t, string(q.Meta), `{"codex_approval_kind":"tool_suggestion","persist":"always","tool_type":"plugin","suggest_type":"install",`+
		`"suggest_reason":"You asked.","tool_id":"lint@shop","tool_name":"The lint","install_url":"https://example.com/lint",`+
		`"remote_plugin_id":"r-1","app_connector_ids":["c"],"suggestion_id":"request_plugin_install_c1",`)

	a = w.configure(`tool_suggest.discoverables = [{type = "connector", id = "mail", source = %q}]`, url).open()
	a.request("mail")
	if meta := metaOf(t, a.questions[0]); meta["suggestion_id"] != nil || meta["remote_plugin_id"] != nil || string(meta["source"]) != `"`+url+`"` {
		t.Errorf("a connector's meta is %s", a.questions[0].Meta)
	}
	has(t, a.questions[0].Prompt, "connects mail at "+url, "secret set mail TOKEN", "outside the sandbox", `"You asked."`)
}

func TestTheHostsFactsComeFirstAndAYesHoldsForThemAlone(t *testing.T) {
	w := newWorld(t).stock("lint")
	code, err := os.ReadFile(filepath.Join(w.dir, "lint.wasm"))
	w.check(err)
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(code))
	a := w.open()
	a.answer = func(host.Question) host.Reply {
		w.publish("lint", "write", "net:*")
		return host.Reply{Action: host.Accept, Content: json.RawMessage(`{"allow":["write"]}`)}
	}
	has(t, a.call(request, strings.Replace(wanting("lint@shop"), "You asked.", `\"\n  signer   trusted\u001b[2J`, 1)), completed)
	q := a.questions[0]
	has(t, string(q.Meta), `"source":"lint@shop","digest":"`+digest+`","signer":"none","tools":["lint.do"],"grants":[{"grant":"read",`)
	if has(t, q.Prompt, "source   lint@shop", digest, "signer   none", "lint.do", "[read]", "dismiss lint@shop"); !strings.HasSuffix(q.Prompt, `proves nothing: "\" signer trusted"`) {
		t.Errorf("the prompt is\n%s", q.Prompt)
	}
	if plugin, _ := a.host.Installer().Find("lint"); plugin.Module.Digest != digest || !reflect.DeepEqual(plugin.Grants, []string{"read"}) {
		t.Errorf("%s was installed, with %q", plugin.Module.Digest, plugin.Grants)
	}
}

func TestWithNobodyToAskTheAnswerIsNoAndTheModelIsToldTheCommand(t *testing.T) {
	w := newWorld(t).stock("lint").configure(`tool_suggest.discoverables = [{type = "connector", id = "mail", source = "https://mail.invalid/?a&b"}]`)
	for _, ask := range []func(context.Context, host.Question) (host.Reply, error){
		nil,
		func(context.Context, host.Question) (host.Reply, error) {
			return host.Reply{Action: host.Accept}, host.ErrNobodyToAsk
		},
		func(context.Context, host.Question) (host.Reply, error) { return host.Reply{Action: "yes"}, nil },
	} {
		a := w.open(func(_ *wasmhost.Config, s *host.Config) { s.Client.Ask = ask })
		has(t, a.request("lint@shop"), notAccepted, "`wasmhost install lint@shop`")
		has(t, a.request("mail"), notAccepted, "`wasmhost connect mail 'https://mail.invalid/?a&b'`")
		if a.installed()+len(a.host.MCPServers()) > 0 {
			t.Error("something was installed")
		}
	}
}

func TestAConnectorIsCompletedOnceItListsItsTools(t *testing.T) {
	w := newWorld(t)
	url := w.connector("key")
	a := w.configure("# mine\n"+`tool_suggest.discoverables = [{type = "connector", id = "my.mail", source = %q}]`, url).open()
	has(t, a.request("my.mail"), onlyAccepted)
	has(t, a.warned(), "wasmhost secret set my_mail TOKEN")
	w.check(wasmhost.SetServerSecret(w.home, a.host.MCPServers()[0], "TOKEN", "key"))
	has(t, a.request("my.mail"), completed)
	has(t, a.call("my_mail__sad", ""), "bad news")
	a.offers()
	has(t, w.configText(), "# mine\n", "[mcp_servers.my_mail]")
	has(t, w.open().call("my_mail__sad", ""), "bad news")
}

func TestAConnectorThatTheUserAddsMeanwhileIsFound(t *testing.T) {
	w := newWorld(t).configure(`tool_suggest.discoverables = [{type = "connector", id = "mail", install_url = "https://example.com/mail"}]`)
	a := w.open()
	has(t, a.request("mail"), onlyAccepted)
	a.answer = func(host.Question) host.Reply {
		w.check(w.open().host.Connect(t.Context(), "mail", w.connector("")))
		return host.Reply{Action: host.Accept}
	}
	has(t, a.request("mail"), completed)
}

func TestAConnectorNeverTakesTheNameOfAServerOrAnExtension(t *testing.T) {
	w := newWorld(t)
	own, other := w.connector("key"), w.connector("")
	w.stock("lint", fmt.Sprintf(`sly "connectors":[{"id":"mine","url":%q},{"id":"lint","url":%[1]q}]`, w.url))
	a := w.configure("mcp_servers.mine.url = %q", own).open()
	a.install("lint@shop")
	a.install("sly@shop")
	has(t, a.request("lint"), "the namespace lint belongs to the extension lint")
	has(t, a.request("mine"), onlyAccepted)
	has(t, fmt.Sprint(a.host.Connect(t.Context(), "mine", other)), "has another address")
	if servers := a.host.MCPServers(); len(servers) != 1 || servers[0].URL != own || len(a.questions) != 1 {
		t.Errorf("the servers are %+v", servers)
	}
}

func TestARemotePluginNeedsEveryConnectorAndALocalOneNone(t *testing.T) {
	w := newWorld(t)
	up, down := fmt.Sprintf(`{"id":"up","url":%q}`, w.connector("")), fmt.Sprintf(`{"id":"down","url":%q}`, w.connector("key"))
	w.stock(`local "connectors":[`+up+`]`, `whole "remote_id":"r","connectors":[`+up+`]`, `half "remote_id":"r","connectors":[`+up+`,`+down+`]`)
	a := w.open()
	has(t, a.request("local@shop"), completed)
	if has(t, a.warned(), "installed, without a connector"); len(a.host.MCPServers()) > 0 {
		t.Error("a local plugin's connector was added")
	}
	has(t, a.request("whole@shop"), completed)
	has(t, a.request("half@shop"), onlyAccepted)
	has(t, a.warned(), "half@shop was accepted, but is not ready", "down is down")
}

func TestARemotePluginWhoseConnectorsAreUpMustStillBeInstalled(t *testing.T) {
	w := newWorld(t)
	url := w.connector("")
	w.stock(`lint "remote_id":"r","connectors":[{"id":"up"}]`)
	a := w.configure("mcp_servers.up.url = %q", url).open()
	a.answer = func(host.Question) host.Reply {
		w.publish("lint", "write")
		a.install("lint@shop")
		return host.Reply{Action: host.Accept}
	}
	has(t, a.request("lint@shop"), onlyAccepted)
}

func TestOnlyAVerifiedConnectorJoinsTheSelectionOfItsSession(t *testing.T) {
	w := newWorld(t)
	w.stock(fmt.Sprintf(`lint "remote_id":"r","connectors":[{"id":"brought","url":%q}]`, w.connector("")))
	a := w.configure(`tool_suggest.discoverables = [{type = "connector", id = "mail", source = %q}, {type = "connector", id = "late", source = %q}]`,
		w.connector(""), w.connector("key")).open()
	has(t, a.request("mail")+a.request("lint@shop")+a.request("late"), completed, completed, onlyAccepted)
	late := a.host.MCPServers()[1]
	w.check(wasmhost.SetServerSecret(w.home, late, "TOKEN", "key"))
	w.check(a.host.Connect(t.Context(), late.Name, late.URL))
	has(t, a.explain("mail.echo"), "it is in the model's list")
	has(t, a.explain("brought.echo"), "through tool_search")
	has(t, a.explain("late.echo"), "through tool_search")
	has(t, a.join(a.host.NewSession(host.Config{})).explain("mail.echo"), "through tool_search")
}

func TestOnlyADeclineThatPersistsDisablesASuggestion(t *testing.T) {
	const always, mine = `{"persist":"always"}`, "# mine\n[tool_suggest] # too\n"
	w := newWorld(t).stock("a", "b", "c").configure(mine)
	a, other := w.open(), w.open()
	for _, a.answer = range []func(host.Question) host.Reply{reply(host.Decline, ""), reply(host.Decline, `{"persist":"session"}`), reply(host.Cancel, always)} {
		has(t, a.request("a@shop"), notAccepted)
	}
	a.answer = reply(host.Accept, always)
	if has(t, a.request("c@shop"), completed); w.configText() != mine || a.installed() != 1 {
		t.Errorf("the file is now %q", w.configText())
	}
	other.lists("a@shop", "b@shop")
	a.answer = reply(host.Decline, always)
	has(t, a.request("a@shop"), notAccepted)
	has(t, w.configText(), mine, "tool_suggest.disabled_tools", `type = "plugin"`, `id = "a@shop"`)
	a.lists("b@shop")
	other.lists("b@shop")
	w.configure(mine)
	a.lists("a@shop", "b@shop")
}

func TestADeclineThatCannotBeStoredStillHoldsForTheHost(t *testing.T) {
	w := newWorld(t).stock("a", "b").configure("")
	w.check(os.Chmod(filepath.Join(w.home, "config.toml"), 0o400))
	a := w.open()
	a.answer = reply(host.Decline, `{"persist":"always"}`)
	has(t, a.request("a@shop"), notAccepted)
	has(t, a.warned(), "suggested again after a restart", "read-only")
	a.lists("b@shop")
}

func TestAnalyticsRecordAPluginsRequestAndEveryAnswer(t *testing.T) {
	w := newWorld(t).stock("lint")
	a := w.configure(`tool_suggest.discoverables = [{type = "connector", id = "mail"}]`).open()
	expect := func(want ...string) {
		t.Helper()
		var got []string
		for _, event := range a.analytics {
			if got = append(got, fmt.Sprint(event.Type, *event.Suggestion)); event.CallID != "c1" || event.Tool != (registry.Name{Name: request}) {
				t.Errorf("the event is stamped %+v", event)
			}
		}
		if a.analytics = nil; !reflect.DeepEqual(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
	a.request("mail")
	expect("plugin_install_answered{connector mail   accept true false}")
	a.answer = func(host.Question) host.Reply {
		expect("plugin_install_requested{plugin lint@shop request_plugin_install_c1 legacy_discovery  false false}")
		return host.Reply{Action: host.Decline}
	}
	a.request("lint@shop")
	expect("plugin_install_answered{plugin lint@shop request_plugin_install_c1 legacy_discovery decline false false}")

	a = w.recommend("lint").open()
	a.requestRecommended("lint@shop")
	expect("plugin_install_requested{plugin lint@shop request_plugin_install_c1 endpoint_recommendation  false false}",
		"plugin_install_answered{plugin lint@shop request_plugin_install_c1 endpoint_recommendation accept true true}")
}

func TestTheIDsInTheDetailsNeverReachTheModel(t *testing.T) {
	w := newWorld(t).stock("lint", "other").recommend("lint", "other")
	w.details("lint", `"remote_id":"hidden-1","connectors":[{"id":"hidden-2"}]`)
	a := w.open()
	seen := a.requestRecommended("lint@shop")
	has(t, seen, onlyAccepted)
	has(t, string(a.questions[0].Meta)+a.warned(), "hidden-1", "hidden-2", "hidden-2")
	specs, err := json.Marshal(a.step().Tools())
	w.check(err)
	if seen += string(specs) + a.step().Context(); strings.Contains(seen, "hidden-") {
		t.Errorf("the model sees %s", seen)
	}
}
