package broker

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
)

// Each way of escaping the key leaves its core alone.
const key, core = `k3yC0re/+&"é=`, "k3yC0re"

var held = Placeholder("KEY")

func withKey(t *testing.T, p *Policy, to, header, query string) *Policy {
	p.Secrets = append(p.Secrets, Secret{
		Name: "KEY", Placeholder: held, Target: target(t, to), Header: header, Query: query,
		Value: func(context.Context) (string, error) { return "\ufeff" + key + "\r\n", nil },
	})
	return p
}

func TestASecretGoesOnlyInItsPlaceAndDoesNotComeBack(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		quoted, _ := json.Marshal(key)
		text := fmt.Sprint(r.Header, r.URL, key, url.PathEscape(key), string(quoted))
		w.Header().Set("Echo", text)
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(zipped(text))
	})
	basic := func(password string) string { return "Basic " + toBase64("u:"+password) }
	for _, c := range []struct{ header, query, authorization, want string }{
		{"", "", "Bearer " + held, "Bearer " + key + "|" + held + "|" + held},
		{"", "", basic(held), basic(key) + "|" + held + "|" + held},
		{"x-key", "", held, held + "|" + key + "|" + held},
		{"", "key", held, held + "|" + held + "|" + key},
	} {
		response := must(t, newBroker(t, Config{}), withKey(t, allow(t, s.URL), "127.0.0.1", c.header, c.query), abi.HTTPRequest{
			URL: s.URL + "/" + held + "?key=" + held + "&q=" + held, Headers: http.Header{"authorization": {c.authorization}, "X-Key": {held}},
		})
		r := s.last.Load()
		got := r.Header.Get("Authorization") + "|" + r.Header.Get("X-Key") + "|" + r.FormValue("key")
		if got != c.want || r.FormValue("q") != held || r.URL.Path != "/"+held {
			t.Errorf("%+v: the server got %s at %s", c, got, r.URL)
		}
		shown := fmt.Sprint(response.URL, response.Headers, string(response.Body))
		if strings.Contains(shown, core) || strings.Contains(shown, basic(key)[6:18]) || !strings.Contains(string(response.Body), held) {
			t.Errorf("%+v: the guest got %s", c, shown)
		}
	}
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestASecretGoesOnlyToItsTarget(t *testing.T) {
	var sent string
	b := newBroker(t, Config{Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
		sent = r.Header.Get("Authorization")
		return &http.Response{StatusCode: http.StatusOK}, nil
	})})
	for _, c := range [][3]string{
		{"a.test", "https://a.test:8443", key},
		{"localhost", "http://localhost:81", key},
		{"http://a.test", "http://a.test", key},
		{"a.test", "https://b.test", held},
		{"a.test", "http://a.test", ""},
		{"a.test:443", "https://a.test:8443", ""},
		{"https://a.test/v1", "https://a.test/v2", ""},
		{"POST a.test", "https://a.test", ""},
	} {
		sent = ""
		request := abi.HTTPRequest{URL: c[1], Headers: http.Header{"Authorization": {held}}}
		_, err := b.Do(t.Context(), withKey(t, allow(t), c[0], "", ""), request)
		wantError(t, err, abi.CodeDenied, "--allow net:")
		if _, err = b.Do(t.Context(), withKey(t, allow(t, c[1]), c[0], "", ""), request); c[2] == "" {
			wantError(t, err, abi.CodeDenied, "--allow secret:KEY@")
		}
		if sent != c[2] {
			t.Errorf("%q: sent %q, %v", c, sent, err)
		}
	}
}

func TestNoCredentialFollowsARedirectToAnotherOrigin(t *testing.T) {
	other := serve(t, echo)
	home := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if to := r.FormValue("to"); to != "" {
			// The needless escape must not hide the key.
			w.Header().Set("Location", to+"/?key=%6b"+url.QueryEscape(r.FormValue("key")[1:]))
			w.WriteHeader(http.StatusFound)
		}
	})
	b, p := newBroker(t, Config{}), withKey(t, allow(t, home.URL, other.URL), "127.0.0.1", "", "key")
	for s, want := range map[*server]string{home: key + "abc", other: held} {
		response := must(t, b, p, abi.HTTPRequest{
			URL: home.URL + "?key=" + held + "&to=" + s.URL, Headers: http.Header{"Authorization": {"a"}, "Cookie": {"b"}, "X-Own-Key": {"c"}},
		})
		r := s.last.Load()
		if got := r.FormValue("key") + r.Header.Get("Authorization") + r.Header.Get("Cookie") + r.Header.Get("X-Own-Key"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if response.URL != s.URL+"/?key="+held {
			t.Errorf("ended at %s", response.URL)
		}
	}
}

func TestAnErrorDoesNotQuoteASecret(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprintf(conn, "%s\r\n\r\n", r.FormValue("key"))
			conn.Close()
		}
	})
	_, err := newBroker(t, Config{}).Do(t.Context(), withKey(t, allow(t, s.URL), s.URL, "", "key"), abi.HTTPRequest{URL: s.URL + "?key=" + held})
	wantError(t, err, abi.CodeFailed, `"`+held+`"`)
}

func TestRequestsThatWouldDefeatScrubbingAreRefused(t *testing.T) {
	b, s := newBroker(t, Config{}), serve(t, echo)
	p := withKey(t, allow(t, s.URL), s.URL, "", "")
	_, err := b.Do(t.Context(), p, abi.HTTPRequest{URL: s.URL, Headers: http.Header{"Authorization": {held}, "range": {"bytes=0-3"}}})
	wantError(t, err, abi.CodeDenied, "Range")
	_, err = b.Do(t.Context(), p, abi.HTTPRequest{URL: s.URL, Headers: http.Header{"Authorization": {held + held}}})
	wantError(t, err, abi.CodeInvalid, "more than once")

	p.Secrets[0].Value = func(context.Context) (string, error) { return "a\r\nB: b", nil }
	_, err = b.Do(t.Context(), p, abi.HTTPRequest{URL: s.URL, Headers: http.Header{"Authorization": {held}}})
	wantError(t, err, abi.CodeFailed, "line break")
	if s.requests.Load() != 0 {
		t.Error("the server got a request")
	}
}

func TestOfTwoSecretsInOnePlaceNeitherComesBack(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Authorization")) })
	p := withKey(t, allow(t, s.URL), "127.0.0.1", "", "")
	user := p.Secrets[0]
	user.Name, user.Placeholder = "USER", Placeholder("USER")
	user.Value = func(context.Context) (string, error) { return "account-name", nil }
	p.Secrets = append(p.Secrets, user)
	both := user.Placeholder + ":" + held
	for _, sent := range []string{"Token " + both, "Basic " + toBase64(both)} {
		response := must(t, newBroker(t, Config{}), p, abi.HTTPRequest{URL: s.URL, Headers: http.Header{"Authorization": {sent}}})
		if got := string(response.Body); strings.TrimRight(got, "=") != strings.TrimRight(sent, "=") || s.last.Load().Header.Get("Authorization") == sent {
			t.Errorf("%s came back as %s", sent, got)
		}
	}
}

func TestScrubbingDoesNotCopyALongCredentialForEachHeader(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for i := range 1000 {
			w.Header().Set("H"+strconv.Itoa(i), "x")
		}
	})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	must(t, newBroker(t, Config{}), withKey(t, allow(t, s.URL), "127.0.0.1", "", ""), abi.HTTPRequest{
		URL: s.URL, Headers: http.Header{"Authorization": {strings.Repeat("A", 60_000) + held}},
	})
	runtime.ReadMemStats(&after)
	if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; allocated > 50 {
		t.Errorf("one request allocated %d MiB", allocated)
	}
}
