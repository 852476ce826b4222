package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

// A site is a server, and an agent whose web extension may reach and search it.
type site struct {
	*testguest.Agent
	url      string
	requests atomic.Int32
}

func serve(t *testing.T, limit int, handler http.HandlerFunc) *site {
	s := new(site)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	s.Agent = testguest.Start(t, testguest.Load(t, "guests/web"), testguest.Setup{
		Binding: wasm.Binding{Allow: []string{"net:" + s.url}, Settings: map[string]string{"search_url": s.url + "/"}},
		Turn:    host.TurnConfig{Truncation: abi.Truncation{Unit: abi.UnitBytes, Limit: limit}},
	})
	return s
}

func document(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = []string{contentType}
		_, _ = io.WriteString(w, body)
	}
}

func (s *site) at(path, more string) string { return fmt.Sprintf(`{"url":%q%s}`, s.url+path, more) }

func body(output string) string {
	_, text, _ := strings.Cut(output, "\n\n")
	return text
}

func TestAPageKeepsItsStructureAndLosesItsCode(t *testing.T) {
	s := serve(t, 0, document("text/html", `<!doctype html><title>A &amp; B</title><style>p{}</style><script>x="<p>"</script>
		<nav><a href="/">Home</a><a href="/empty"><svg><title>icon</title></svg></a></nav>
		<main><h2>Get   started</h2><p>Run <code>go&nbsp;test</code>, see <a href="../faq?a=1&amp;b=2">the FAQ</a> or <a href="javascript:x()">this</a>.
		<ol start=3><li><p>One<ul><li>Inner</ul><li>Two</ol>
		<pre>
if a &lt; b {
	<b>return</b>
}
</pre><table><tr><th>Key<th>Value<tr><td><p>a</p><td>1</table><img alt="A chart"></main>`))
	want := "Title: A & B\nURL: SITE/docs/start\n\n## Get started\n\nRun `go test`, see [the FAQ](SITE/faq?a=1&b=2) or this.\n\n" +
		"3. One\n  - Inner\n4. Two\n\n```\nif a < b {\n\treturn\n}\n```\n\nKey | Value\na | 1\n(image: A chart)\n\n[The rest of the page:]\n\n[Home](SITE/)"
	if got := strings.ReplaceAll(s.OK("web.run", s.at("/docs/start#top", "")), s.url, "SITE"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestCodeWithAnElementForEachLineKeepsItsLines(t *testing.T) {
	for _, code := range []string{
		"<div><div>a</div></div><div><div>\n</div></div><div><div>  b</div></div>",
		"<div>a<br></div><div><br></div><div>  b<br></div>",
		"<div>a</div>\n<div></div>\n<div>  b</div>\n",
	} {
		s := serve(t, 0, document("text/html", "<pre><code>"+code+"</code></pre>"))
		if got := body(s.OK("web.run", s.at("/", ""))); got != "```\na\n\n  b\n```" {
			t.Errorf("%q: got %q", code, got)
		}
	}
}

func TestAnExponentDoesNotJoinItsBase(t *testing.T) {
	s := serve(t, 0, document("text/html", "2<sup>32</sup>, 10<sup>&minus;9</sup>, the 1<sup>st</sup> m<sup>2</sup>, 1<sup></sup>0"))
	if got := body(s.OK("web.run", s.at("/", ""))); got != "2^32, 10^−9, the 1st m2, 10" {
		t.Errorf("got %q", got)
	}
}

func TestTextIsReadInItsEncoding(t *testing.T) {
	ascii := strings.Repeat("a", 2000)
	for _, c := range [][3]string{
		{"text/html; charset=iso-8859-1", "caf\xe9", "café"},
		{"text/html", "<meta charset=shift_jis>\x93\xfa\x96\x7b", "日本"},
		{"text/html", "\ufeff<div>café</div>\r\n<div>b", "café\nb"},
		{"text/plain", "\xff\xfeh\x00\xe9\x00", "hé"},
		{"text/plain; charset=utf-8", "a\xffb", "a\ufffdb"},
		{"text/plain", "<b>a</b>\r\n  b", "<b>a</b>\n  b"},
		{"application/json", `{"` + ascii + `": "é"}`, `{"` + ascii + `": "é"}`},
		{"application/json", `["<meta charset=koi8-r>é"]`, `["<meta charset=koi8-r>é"]`},
		{"application/xhtml+xml", `<script src="a"/><p>text</p>`, "text"},
		{"", "<p>no type", "no type"},
		{"text/html", "<noscript><p>Turn it on</p></noscript>", "Turn it on"},
		{"text/html", "<script>app()</script>", "[The page has no text. It may need JavaScript, which is not run.]"},
	} {
		s := serve(t, 0, document(c[0], c[1]))
		if got := body(s.OK("web.run", s.at("/", ""))); got != c[2] {
			t.Errorf("%s %.40q: got %.80q", c[0], c[1], got)
		}
	}
}

func TestWhatCannotBeReadIsExplained(t *testing.T) {
	for _, c := range [][2]string{{"image/png", "\x89PNG"}, {"application/octet-stream", "a\x00b"}, {"text/plain", "%PDF-1.7"}} {
		s := serve(t, 0, document(c[0], c[1]))
		s.Fails("web.run", s.at("/", ""), "is not text", c[0])
	}
	s := serve(t, 0, http.NotFound)
	s.Fails("web.run", s.at("/", ""), "status 404", "page not found")
	s.Fails("web.run", `{}`, "either url")
	s.Fails("web.run", s.at("/", `,"offset":-1`), "negative")
	s.Fails("web.run", s.at("/", `,"page":2`), "give offset")

	other := serve(t, 0, http.NotFound)
	s.Fails("web.run", other.at("/", ""), "--allow", "net:"+other.url)
	if other.requests.Load() != 0 {
		t.Error("a server that was not granted got a request")
	}
}

var goOn = regexp.MustCompile(`\n\[[^\n]*offset=(\d+)\.\]$`)

// all follows the offsets to the end.
func (s *site) all(t *testing.T, more string) (text string) {
	for offset := "0"; ; {
		output := s.OK("web.run", s.at("/", more+`,"offset":`+offset))
		if len(output) > 1200 || !utf8.ValidString(output) {
			t.Fatalf("a part of %d bytes: %q", len(output), output)
		}
		next := goOn.FindStringSubmatch(output)
		if text += body(goOn.ReplaceAllString(output, "")); next == nil {
			return text
		}
		offset = next[1]
	}
}

func TestALongPageIsFetchedOnceAndReadInParts(t *testing.T) {
	text := strings.Repeat("日本語", 500)
	for i := range 20 {
		text += fmt.Sprintf("\nİ %s Été <%d>", strings.Repeat("word ", 60), i)
	}
	s := serve(t, 1000, document("text/plain", text))
	if got := s.all(t, ""); got != text {
		t.Errorf("the parts do not add up to the page:\n%s", got)
	}
	matches := s.all(t, `,"find":"éTÉ"`)
	for i := range 20 {
		if strings.Count(matches, fmt.Sprintf("Été <%d>", i)) != 1 {
			t.Errorf("match %d is not listed once:\n%s", i, matches)
		}
	}
	if got := s.all(t, `,"find":"winter"`); !strings.HasPrefix(got, "No match") {
		t.Errorf("got %q", got)
	}
	s.Fails("web.run", s.at("/", `,"offset":999999`), "past the end")
	if n := s.requests.Load(); n != 1 {
		t.Errorf("%d requests", n)
	}
}

func TestStrayBytesInUTF8MisleadNeitherFindNorPaging(t *testing.T) {
	start := "é" + strings.Repeat(" word", 300)
	s := serve(t, 1000, document("text/plain", start+strings.Repeat(" caf\xe9", 100)+" needle"+strings.Repeat(" tail", 100)))
	if got := s.all(t, `,"find":"needle"`); !strings.Contains(got, "needle") {
		t.Fatalf("got %q", got)
	}
	s = serve(t, 1000, document("text/plain", start+strings.Repeat("\xa0", 2000)+"end"))
	if got := s.all(t, ""); got != start+"\ufffdend" {
		t.Errorf("got %q", got)
	}
}

func TestTheOldestPagesMakeRoom(t *testing.T) {
	for size, pages := range map[int]int{10: maxKeptPages + 1, 5 << 20: 3} {
		s := serve(t, 0, document("text/plain", strings.Repeat("a", size)))
		for i := range pages {
			s.OK("web.run", s.at(fmt.Sprint("/", i), ""))
		}
		for fetches, path := range []string{"/1", "/0"} {
			s.OK("web.run", s.at(path, `,"offset":1`))
			if n := int(s.requests.Load()); n != pages+fetches {
				t.Errorf("pages of %d bytes: %d requests after going on with %s", size, n, path)
			}
		}
	}
}

func TestHostileHTMLIsReadOrRefused(t *testing.T) {
	var attributes strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&attributes, " a%d", i)
	}
	for _, page := range []string{
		strings.Repeat("<div><ul><li><b>", 50_000),
		strings.Repeat("<a href=x><code></a><p></b></ul></pre>", 10_000),
		"<a" + attributes.String() + ">",
	} {
		s := serve(t, 0, document("text/html", page+"the end"))
		if got := s.OK("web.run", s.at("/", "")); !strings.Contains(got, "the end") {
			t.Errorf("%.30s: got %.200q", page, got)
		}
	}
	s := serve(t, 0, document("text/html", "<base href=/"+strings.Repeat("a", 1900)+"/>"+strings.Repeat("<a href=x>y", 100_000)))
	s.Fails("web.run", s.at("/", ""), "more than 8 MiB of text")
	s = serve(t, 0, document("text/html", strings.Repeat("a", 31<<20)))
	s.Fails("web.run", s.at("/", ""), "larger than 16 MiB")
}

func TestSearchListsResults(t *testing.T) {
	s := serve(t, 0, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.String() != "/search?format=json&pageno=2&q=a%26b+%C3%A9" {
			t.Errorf("asked for %s", r.URL)
		}
		_, _ = io.WriteString(w, `{"query":"q","results":[{"url":"https://a.example/","title":"A\n2. B","content":"About A","score":1.5},
			{"url":"https://b.example/","title":"B","content":null}],"answers":[{}],"unresponsive_engines":[["slow","timeout"]]}`)
	})
	want := "1. A 2. B\nhttps://a.example/\nAbout A\n\n2. B\nhttps://b.example/\n\n\n[For more results, give page=3.]"
	if got := s.OK("web.run", `{"query":"a&b é","page":2}`); got != want {
		t.Errorf("got %q", got)
	}
}

func TestAFailedSearchNamesItsFix(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"search.formats": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) },
		"search_url":     document("text/html", "<p>Welcome"),
		"CAPTCHA":        document("application/json", `{"results":[],"unresponsive_engines":[["one","CAPTCHA"]]}`),
	} {
		serve(t, 0, handler).Fails("web.run", `{"query":"a"}`, want)
	}
	testguest.Start(t, testguest.Load(t, "guests/web"), testguest.Setup{}).Fails("web.run", `{"query":"a"}`, "not set up", "search_url")
}

func TestTheNeedsCoverTheSearchServer(t *testing.T) {
	server := httptest.NewServer(document("application/json", `{"results":[]}`))
	defer server.Close()
	for _, path := range []string{"", "/searx/", "/search"} {
		binding := wasm.Binding{Allow: []string{"requested"}, Settings: map[string]string{"search_url": server.URL + path}}
		agent := testguest.Start(t, testguest.Load(t, "guests/web"), testguest.Setup{Binding: binding})
		if got := agent.OK("web.run", `{"query":"a"}`); got != "No results." {
			t.Errorf("%s: got %q", path, got)
		}
	}
}
