package source

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func TestAnEntryCarriesWhatTheMarketplaceSays(t *testing.T) {
	key := newKey(t)
	dir := folder(t, tree{catalogFile: "\uFEFF" + listOf("acme", fmt.Sprintf(`{"name": "words", "version": "1.0.0", "marketplace": "other",
		"description": "Zählt\r\n\u001b[2JWörter.", "source": {"source": "local", "path": "./w.wasm"}, "digest": %q, "signer": %q,
		"policy": {"installation": "AVAILABLE"}, "category": [1], "remote_id": "r1", "has_skills": true, "mcp_servers": ["s"],
		"connectors": [{"id": "mail", "url": "https://mail.test/mcp"}]}`, digestOf([]byte(module)), key.Public()),
		`{"name": "withdrawn", "source": "w.wasm", "policy": {"installation": "NOT_AVAILABLE"}}`),
		"w.wasm": module, "w.wasm.minisig": sign(key, module, "words", "1.0.0")})
	c := newClient(t, Config{})
	must(c.AddMarketplace(t.Context(), dir, ""))
	want := Entry{
		Name: "words", Marketplace: "acme", Version: "1.0.0", Description: "Zählt Wörter.", Digest: digestOf([]byte(module)), Signer: key.Public(),
		Source: filepath.Join(dir, "w.wasm"), RemoteID: "r1", HasSkills: true, MCPServers: []string{"s"},
		Connectors: []Connector{{ID: "mail", Name: "mail", URL: "https://mail.test/mcp"}},
	}
	if entries, problems := c.Entries(t.Context(), 0); !reflect.DeepEqual(entries, []Entry{want}) || problems != nil {
		t.Errorf("got %+v, %v", entries, problems)
	}
	if a := wantModule(t, c, "words", module); a.Source != "words@acme" || !reflect.DeepEqual(*a.Entry, want) || a.Signature.Key != key.Public() {
		t.Errorf("got %+v", a)
	}
	wantRefusal(t, c, "withdrawn@acme", "offers no plugin")
}

func TestABrokenEntryIsReportedAndTheOthersShow(t *testing.T) {
	web := Marketplace{"m", URL, "https://plugins.test/m/marketplace.json"}
	for broken, want := range map[string]string{
		entryOf("../x", "x.wasm"):                       `the name "../x" must be`,
		entryOf("first", "x.wasm"):                      "an earlier entry has that name",
		entryOf("x", ""):                                `no "source"`,
		entryOf("x", "file:///x.wasm"):                  "must have a host",
		entryOf("x", "http://127.0.0.1/x.wasm"):         "needs https://",
		entryOf("x", "a\nb"):                            "one printable line",
		`7`:                                             "it cannot be a number",
		`{"name": "x", "source": "x", "version": 1.0}`:  `"version" cannot be a number`,
		`{"name": "x", "source": "x", "version": "\n"}`: "one short line",
		`{"name": "x", "source": "x", "source": "y"}`:   "duplicate",
		`{"name": "x", "source": {"source": "npm"}}`:    "a path, a URL or",
		`{"name": "x", "source": "x", "digest": "abc"}`: "64 hexadecimal digits",
		`{"name": "x", "source": "x", "signer": "me"}`:  "not a minisign public key",
		`{"name": "x", "source": "x", "connectors": [{"id": "c", "url": "https://localhost/"}]}`:     "a server on this machine",
		`{"name": "x", "source": "x", "connectors": [{"id": "c", "install_url": "javascript:x()"}]}`: "must have a host",
	} {
		got := must(parseCatalog([]byte(listOf("m", entryOf("first", "a.wasm"), broken, entryOf("last", "/b.wasm"))), web))
		if wantError(t, errors.Join(got.problems()...), want); idsOf(got.entries) != "first@m last@m" ||
			got.entries[0].Source != "https://plugins.test/m/a.wasm" || got.entries[1].Source != "https://plugins.test/b.wasm" {
			t.Errorf("beside %s: %+v", broken, got.entries)
		}
	}
	many := must(parseCatalog([]byte(listOf("m", strings.Repeat("0,", 999)+"0")), web)).problems()
	wantError(t, many[maxProblems], "990 more entries")
}

func TestWhatIsNoMarketplaceIsNotAdded(t *testing.T) {
	c := newClient(t, Config{})
	for text, want := range map[string]string{
		"": "not JSON", "{\n\"plugins\": [\n{},]}": "line 3: JSON has no comma after", "<html>": "not JSON", "[]": "cannot be an array", `{"name": "m"}`: `no "plugins"`,
		`{"plugins": {}}`: "must be an array", `{"format": 2, "plugins": {}}`: "update wasmhost", "{\"name\": \"\xe9\"}": "save it as UTF-8",
		listOf("../x"): "--as", listOf("m", strings.Repeat("0,", maxEntries)+"0"): "more than 100000 entries",
	} {
		wantError(t, second(c.AddMarketplace(t.Context(), folder(t, tree{catalogFile: text}), "")), want)
	}
	wantError(t, second(c.AddMarketplace(t.Context(), t.TempDir(), "")), "there is no marketplace.json")
	wantError(t, second(c.AddMarketplace(t.Context(), serve(t, http.NotFound), "")), "answers 404")
	if list := must(c.Marketplaces()); list != nil {
		t.Errorf("got %v", list)
	}
}

func TestAModuleMustBeTheOneThatItsEntryDescribes(t *testing.T) {
	key, other := newKey(t), newKey(t)
	signedBy := func(name, version, source, signer string) string {
		return fmt.Sprintf(`{"name": %q, "version": %q, "source": %q, "signer": %q}`, name, version, source, signer)
	}
	c := newClient(t, Config{})
	must(c.AddMarketplace(t.Context(), serveFolder(t, folder(t, tree{
		"plain.wasm": module, "signed.wasm": module, "signed.wasm.minisig": sign(key, module, "words", "1.0.0"),
		catalogFile: listOf("m", fmt.Sprintf(`{"name": "swapped", "source": "plain.wasm", "digest": %q}`, digestOf(nil)),
			signedBy("stripped", "", "plain.wasm", key.Public()), signedBy("resigned", "", "signed.wasm", other.Public()),
			signedBy("renamed", "1.0.0", "signed.wasm", key.Public()), signedBy("words", "2.0.0", "signed.wasm", key.Public()), entryOf("broken", "")),
	})), ""))
	for name, want := range map[string]string{
		"swapped": "as the marketplace says", "stripped": "has no signature", "resigned": "not by the signer's key", "broken": `no "source"`,
		"renamed": "signed as words 1.0.0, not as renamed", "words": "not as words 2.0.0", "wrods": "did you mean words?",
	} {
		wantRefusal(t, c, name+"@m", want)
	}
}

func TestARemoteMarketplaceReachesOnlyThePrivateAddressesThatTheUserNamed(t *testing.T) {
	var requests atomic.Int32
	private := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, module)
	})
	list := listOf("m", entryOf("direct", private+"/m.wasm"), entryOf("redirect", "away"), entryOf("registry", "oci"+private[len("http"):]+"/m:1"),
		entryOf("by-name", strings.Replace(private, "127.0.0.1", "LocalHost", 1)+"/m.wasm"))
	market := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/"+catalogFile {
			fmt.Fprint(w, list)
		} else {
			http.Redirect(w, r, private, http.StatusFound)
		}
	})
	c := newClient(t, Config{})
	for _, entry := range must(c.AddMarketplace(t.Context(), market, "")).Entries {
		wantRefusal(t, c, entry.ID(), "network.private_hosts")
	}
	if requests.Load() != 0 {
		t.Errorf("the private server got %d requests", requests.Load())
	}
	c = newClient(t, Config{Home: c.config.Home, PrivateHosts: []string{"127.0.0.1"}})
	wantModule(t, c, "direct@m", module)
	wantModule(t, c, "redirect@m", module)
}

func TestABareNameMustMeanOneThing(t *testing.T) {
	c := newClient(t, Config{})
	t.Chdir(folder(t, tree{"local": "file", "both": "file"}))
	wantRefusal(t, c, "words", "marketplace add")
	must(c.AddMarketplace(t.Context(), folder(t, tree{catalogFile: listOf("a", entryOf("words", "m"), entryOf("twice", "m"), entryOf("both", "m")), "m": module}), ""))
	lost := folder(t, tree{catalogFile: listOf("b", entryOf("twice", "m"))})
	must(c.AddMarketplace(t.Context(), lost, ""))
	wantModule(t, c, "words", module)
	wantModule(t, c, "local", "file")
	wantModule(t, c, "./both", "file")
	wantRefusal(t, c, "twice", "write twice@a or twice@b")
	wantRefusal(t, c, "both", "write both@a or ./both")
	wantRefusal(t, c, "wordz", "did you mean words?")
	wantRefusal(t, c, "words@nowhere", `no marketplace "nowhere"`)
	must(0, os.RemoveAll(lost))
	wantRefusal(t, c, "twice", "write twice@MARKETPLACE")
	wantModule(t, c, "twice@a", module)
}

func TestTheListOfMarketplacesLosesNothing(t *testing.T) {
	home, dir := t.TempDir(), folder(t, tree{catalogFile: listOf("m")})
	var adding sync.WaitGroup
	for i := range 8 {
		adding.Go(func() { must(newClient(t, Config{Home: home}).AddMarketplace(t.Context(), dir, fmt.Sprint("m", i))) })
	}
	adding.Wait()
	c := newClient(t, Config{Home: home})
	must(c.AddMarketplace(t.Context(), filepath.Join(dir, catalogFile), "m0"))
	wantError(t, second(c.AddMarketplace(t.Context(), folder(t, tree{catalogFile: listOf("m0")}), "")), "choose another with --as")
	must(0, c.RemoveMarketplace(t.Context(), "m3"))
	if list := must(c.Marketplaces()); len(list) != 7 {
		t.Errorf("got %v", list)
	}
	for text, want := range map[string]string{`{"version": 2, "marketplaces": {}}`: "update wasmhost", `{"version": 1, "market`: "is damaged"} {
		testguest.WriteFiles(t, home, tree{listFile: text})
		if wantError(t, second(c.AddMarketplace(t.Context(), dir, "")), want); string(must(os.ReadFile(filepath.Join(home, listFile)))) != text {
			t.Errorf("%s was rewritten", text)
		}
	}
}

func TestAListFromPowerShellIsReadAndPublishedTo(t *testing.T) {
	saved := []byte(testguest.PowerShell(listOf("m", entryOf("a", "café.wasm"))))
	published := must(signed{Release: Release{Name: "b", Version: "1.0.0"}}.listIn(saved, "b.wasm"))
	for want, text := range map[string][]byte{"a@m": saved, "a@m b@m": published} {
		if got := must(parseCatalog(text, Marketplace{Name: "m", Kind: Git})); idsOf(got.entries) != want || got.entries[0].Source != "café.wasm" {
			t.Errorf("got %+v", got)
		}
	}
}

// Whatever a remote marketplace says, it names nothing on this machine, and all of it is safe to print.
func FuzzParseCatalog(f *testing.F) {
	for _, entry := range []string{
		entryOf("a", "../x.wasm"), entryOf("first", "/x"), entryOf("a", "oci://r.test/a:1"), entryOf("a", "http://127.0.0.1/x"), entryOf("a", "file:///x"),
		`{"name": "a", "version": "1.0.0", "description": "é\u001b[2J", "source": {"source": "local", "path": "./w"}, "digest": "` + digestOf(nil) + `",
		"signer": "", "policy": {"installation": "AVAILABLE"}, "remote_id": "r", "mcp_servers": ["s"], "connectors": [{"id": "c", "name": "n", "url": "https://c.test/"}]}`,
	} {
		f.Add([]byte(listOf("m", entryOf("first", "a.wasm"), entry)))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		printed := func(lines ...string) {
			for _, line := range lines {
				if printable.Text(line) != line || strings.Contains(line, "\n") {
					t.Errorf("%q is not one printable line", line)
				}
			}
		}
		for _, m := range []Marketplace{{"m", URL, "https://plugins.test/m/marketplace.json"}, {"m", Git, "https://git.test/m.git"}} {
			c, err := parseCatalog(text, m)
			if err != nil {
				printed(err.Error())
				return
			}
			for _, problem := range c.problems() {
				printed(problem.Error())
			}
			seen := map[string]bool{}
			for _, e := range c.entries {
				printed(append(e.MCPServers, e.Name, e.Version, e.Description, e.Digest, e.Signer, e.Source, e.RemoteID)...)
				for _, connector := range e.Connectors {
					printed(connector.ID, connector.Name, connector.Description, connector.URL, connector.InstallURL)
				}
				u, err := url.Parse(e.Source)
				remote := err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "oci" || u.Scheme == "http" && m.Kind == Git)
				inRepository := m.Kind == Git && fs.ValidPath(e.Source)
				if seen[e.Name] || e.Marketplace != "m" || strings.ContainsAny(e.Name, `/\.@`) || !remote && !inRepository {
					t.Errorf("a %s marketplace offers %+v", m.Kind, e)
				}
				seen[e.Name] = true
			}
		}
	})
}
