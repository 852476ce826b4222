package broker

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/x509"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/wasmhost/wasmhost/abi"
)

// newBroker returns one for which every name is 127.0.0.1, so that no test can
// reach a real host, whatever is broken.
func newBroker(t *testing.T, config Config) *Broker {
	t.Helper()
	b, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	b.network.resolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go answerWithLoopback(server)
		return client, nil
	}}
	return b
}

func answerWithLoopback(conn net.Conn) {
	defer conn.Close()
	query := make([]byte, 1500)
	n, _ := conn.Read(query)
	var m dnsmessage.Message
	if n < 2 || m.Unpack(query[2:n]) != nil {
		return
	}
	m.Response, m.Authoritative = true, true
	if q := m.Questions[0]; q.Type == dnsmessage.TypeA {
		m.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class},
			Body:   &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}},
		}}
	}
	answer, _ := m.Pack()
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(answer))), answer...))
}

type server struct {
	*httptest.Server
	requests atomic.Int32
	last     atomic.Pointer[http.Request]
}

func serve(t *testing.T, handler http.HandlerFunc) *server {
	s := new(server)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		s.last.Store(r.Clone(context.Background()))
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

// echo repeats the method and the body, or redirects as the query says.
func echo(w http.ResponseWriter, r *http.Request) {
	if to := r.URL.Query().Get("to"); to != "" {
		status := http.StatusFound
		_, _ = fmt.Sscan(r.URL.Query().Get("status"), &status)
		http.Redirect(w, r, to, status)
		return
	}
	body, _ := io.ReadAll(r.Body)
	fmt.Fprint(w, r.Method, " ", string(body))
}

func must(t *testing.T, b *Broker, p *Policy, r abi.HTTPRequest) abi.HTTPResponse {
	t.Helper()
	response, err := b.Do(t.Context(), p, r)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func TestEveryHopIsCheckedAndObserved(t *testing.T) {
	b, first, second := newBroker(t, Config{}), serve(t, echo), serve(t, echo)
	p := allow(t, first.URL)
	var hops []string
	p.Observe = func(method, url, grant string, err error) {
		hops = append(hops, fmt.Sprintln(method, url, grant, err == nil))
	}
	request := abi.HTTPRequest{URL: first.URL + "/a?to=" + second.URL + "/b"}
	_, err := b.Do(t.Context(), p, request)
	wantError(t, err, abi.CodeDenied, "--allow net:"+second.URL)
	want := fmt.Sprintf("GET %s/a net:%[1]s true\nGET %s/b net:%[2]s false\n", first.URL, second.URL)
	if got := strings.Join(hops, ""); got != want || second.requests.Load() != 0 {
		t.Errorf("%d requests, and hops:\n%s", second.requests.Load(), got)
	}
	if response := must(t, b, allow(t, first.URL, second.URL), request); response.URL != second.URL+"/b" {
		t.Errorf("ended at %s", response.URL)
	}
	if request.NoRedirect = true; must(t, b, p, request).Status != http.StatusFound {
		t.Error("the redirect was not returned")
	}
	hops = nil
	_, err = b.Do(t.Context(), p, abi.HTTPRequest{URL: first.URL + "/c", Headers: http.Header{"Host": {"other"}}})
	wantError(t, err, abi.CodeDenied, "never allowed")
	if got := strings.Join(hops, ""); got != "GET "+first.URL+"/c  false\n" {
		t.Errorf("a refused header is observed as %q", got)
	}
}

func TestRedirectsTreatAPostAsBrowsersDo(t *testing.T) {
	b, s := newBroker(t, Config{}), serve(t, echo)
	for status, want := range map[string]string{"301": "GET ", "302": "GET ", "303": "GET ", "307": "POST data", "308": "POST data"} {
		response := must(t, b, allow(t, s.URL), abi.HTTPRequest{Method: "post", URL: s.URL + "?to=/&status=" + status, Body: []byte("data")})
		if string(response.Body) != want {
			t.Errorf("%s: got %q", status, response.Body)
		}
	}
}

func TestANameReachesLoopbackOnlyIfTheUserListsIt(t *testing.T) {
	s := serve(t, echo)
	request := abi.HTTPRequest{URL: strings.Replace(s.URL, "127.0.0.1", "git.corp.test", 1)}
	_, err := newBroker(t, Config{PrivateHosts: []string{"corp.test"}}).Do(t.Context(), allow(t, request.URL), request)
	wantError(t, err, abi.CodeDenied, `add "git.corp.test" to network.private_hosts`)
	if s.requests.Load() != 0 {
		t.Error("the server got a request")
	}
	b := newBroker(t, Config{PrivateHosts: []string{"*.Corp.test"}})
	must(t, b, allow(t, request.URL), request)
	_, err = b.Do(t.Context(), allow(t), request)
	wantError(t, err, abi.CodeDenied, "no grant")
}

func TestAKeptConnectionServesOnlyThoseWhoCouldDialIt(t *testing.T) {
	b, s := newBroker(t, Config{}), serve(t, echo)
	for _, host := range []string{"127.0.0.1", "localhost"} {
		request := abi.HTTPRequest{URL: strings.Replace(s.URL, "127.0.0.1", host, 1)}
		must(t, b, allow(t, request.URL), request)
		_, err := b.Do(t.Context(), allow(t, strings.Replace(s.URL, "127.0.0.1", "*", 1)), request)
		wantError(t, err, abi.CodeDenied, "network.private_hosts")

		// Nor does the pool itself offer the connection to a lesser reach.
		direct, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, request.URL, nil)
		if reply, err := b.network.roundTrip(direct, public); err == nil {
			reply.Body.Close()
			t.Errorf("%s was reached as a public host", host)
		}
	}
}

func TestAProxyCarriesOnlyWhatMayBePublic(t *testing.T) {
	proxy, local := serve(t, echo), serve(t, echo)
	address, _ := url.Parse(proxy.URL)
	b := newBroker(t, Config{Proxy: address})
	request := abi.HTTPRequest{URL: strings.Replace(local.URL, "127.0.0.1", "a.test", 1) + "/"}
	p := allow(t, request.URL, local.URL)
	_, err := b.Do(t.Context(), p, request)
	wantError(t, err, abi.CodeDenied, "network.private_hosts")
	must(t, b, p, abi.HTTPRequest{URL: local.URL})

	b.network.resolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, io.EOF }}
	must(t, b, p, request)
	if proxy.requests.Load() != 1 || proxy.last.Load().RequestURI != request.URL {
		t.Errorf("the proxy got %d requests", proxy.requests.Load())
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, c := range []struct {
		config Config
		want   string
	}{
		{Config{PrivateHosts: []string{"*"}}, "network.private_hosts"},
		{Config{PrivateHosts: []string{"https://a.test"}}, "network.private_hosts"},
		{Config{Proxy: &url.URL{Scheme: "ftp", Host: "a.test"}}, "network.proxy"},
	} {
		if _, err := New(c.config); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c.config, err)
		}
	}
}

func TestAnOwnAuthorityMustBeConfigured(t *testing.T) {
	s := httptest.NewUnstartedServer(http.HandlerFunc(echo))
	s.EnableHTTP2, s.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	s.StartTLS()
	defer s.Close()
	_, err := newBroker(t, Config{RootCAs: x509.NewCertPool()}).Do(t.Context(), allow(t, s.URL), abi.HTTPRequest{URL: s.URL})
	wantError(t, err, abi.CodeFailed, "network.ca_file")
	authority := x509.NewCertPool()
	authority.AddCert(s.Certificate())
	must(t, newBroker(t, Config{RootCAs: authority}), allow(t, s.URL), abi.HTTPRequest{URL: s.URL})
}

func TestOnlyPlainRequestsAreSent(t *testing.T) {
	b, s := newBroker(t, Config{}), serve(t, echo)
	for _, c := range []struct {
		method, name, value string
		code                abi.Code
	}{
		{"connect", "A", "", abi.CodeDenied},
		{"TRACE", "A", "", abi.CodeDenied},
		{"GET /", "A", "", abi.CodeInvalid},
		{"GET", "host", "b.test", abi.CodeDenied},
		{"GET", "Upgrade", "websocket", abi.CodeDenied},
		{"GET", "X_HTTP_Method_Override", "DELETE", abi.CodeDenied},
		{"GET", "A", "a\r\nB: b", abi.CodeInvalid},
		{"GET", "A: a\r\nB", "b", abi.CodeInvalid},
		{"GET", "A", strings.Repeat("a", maxHeaderBytes), abi.CodeLimit},
	} {
		_, err := b.Do(t.Context(), allow(t, s.URL), abi.HTTPRequest{Method: c.method, URL: s.URL, Headers: http.Header{c.name: {c.value}}})
		wantError(t, err, c.code, "")
	}
	must(t, b, allow(t, s.URL), abi.HTTPRequest{URL: s.URL, Headers: http.Header{
		"connection": {"A"}, "Transfer-Encoding": {"chunked"}, "Content-Length": {"9"}, "Proxy-Authorization": {"x"}, "accept-encoding": {"br"}, "a": {"1"},
	}})
	if got := fmt.Sprint(s.requests.Load(), s.last.Load().Header); got != "1 map[A:[1] Accept-Encoding:[gzip] User-Agent:[wasmhost]]" {
		t.Error(got)
	}
}

func zipped(text string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.Bytes()
}

func TestAResponseIsBounded(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/fits", "/bomb":
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(zipped(strings.Repeat("a", 1<<20) + r.URL.RawQuery))
		case "/brotli":
			w.Header().Set("Content-Encoding", "br")
		case "/headers":
			w.Header().Set("A", strings.Repeat("a", maxReplyHeaders))
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/file":
			http.Redirect(w, r, "file:///a", http.StatusFound)
		case "/slow":
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
	})
	b, p := newBroker(t, Config{}), allow(t, s.URL)
	if response := must(t, b, p, abi.HTTPRequest{URL: s.URL + "/fits"}); len(response.Body) != 1<<20 || response.Headers["Content-Encoding"] != nil {
		t.Errorf("%d bytes, %v", len(response.Body), response.Headers)
	}
	for path, want := range map[string]abi.Error{
		"/bomb?a":  {Code: abi.CodeLimit, Message: "limits.message"},
		"/brotli":  {Code: abi.CodeFailed, Message: `"br"`},
		"/headers": {Code: abi.CodeFailed, Message: "headers exceeded"},
		"/loop":    {Code: abi.CodeLimit, Message: "10 redirects"},
		"/file":    {Code: abi.CodeFailed, Message: "cannot be followed"},
	} {
		_, err := b.Do(t.Context(), p, abi.HTTPRequest{URL: s.URL + path})
		wantError(t, err, want.Code, want.Message)
	}
	_, err := b.Do(t.Context(), p, abi.HTTPRequest{URL: s.URL + "/slow", TimeoutMS: 50})
	wantError(t, err, abi.CodeLimit, "timeout of 50ms")
}
