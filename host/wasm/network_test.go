package wasm_test

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func TestAGuestUsesACompanysAPIWithoutSeeingItsKey(t *testing.T) {
	const (
		guest  = "host/wasm/testdata/apiclient"
		secret = "s3cr3t/Key+0123456789"
		canary = "only-the-server-says-this"
	)
	forms := []string{secret, url.QueryEscape(secret), base64.StdEncoding.EncodeToString([]byte("user:" + secret))}
	abandoned := make(chan struct{}, 1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		echo := r.Header.Get("Authorization") + r.URL.RawQuery + password
		switch {
		case r.URL.Path == "/hang":
			<-r.Context().Done()
			abandoned <- struct{}{}
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/?"+r.URL.RawQuery, http.StatusFound)
		case r.URL.Path == "/broken":
			w.Header().Set("Content-Encoding", echo)
		case r.Header.Get("Authorization") == "Bearer "+secret || password == secret || r.FormValue("key") == secret:
			w.Header().Set("X-Echo", echo)
			_, _ = io.WriteString(w, canary+echo)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	var traces strings.Builder
	value := func(context.Context) (string, error) { return secret, nil }
	binding := wasm.Binding{
		Allow:    []string{"requested"},
		Settings: map[string]string{"host": server.Listener.Addr().String()},
		Secrets:  map[string]func(context.Context) (string, error){"TOKEN": value, "KEY": value},
		Trace:    func(trace wasm.Trace) { fmt.Fprintln(&traces, trace.Operation, trace.Target, trace.Grant, trace.Err) },
	}
	stranger := testguest.Start(t, testguest.Load(t, guest), testguest.Setup{Binding: binding})
	shown := stranger.Fails("get", `{"path":"/","auth":"query"}`, "network.ca_file")

	authority := x509.NewCertPool()
	authority.AddCert(server.Certificate())
	module, err := testguest.NewEngine(t, wasm.Config{Network: wasm.Network{RootCAs: authority}}).Load(t.Context(), testguest.Code(t, guest))
	if err != nil {
		t.Fatal(err)
	}
	agent := testguest.Start(t, module, testguest.Setup{Binding: binding})

	// The canary shows that the search finds what a reply brings.
	var seek []string
	for _, text := range append([]string{canary}, forms...) {
		seek = append(seek, strings.Map(func(r rune) rune { return r + 1 }, text))
	}
	disguised, _ := json.Marshal(seek)
	for _, auth := range []string{"bearer", "basic", "query"} {
		text := agent.OK("get", fmt.Sprintf(`{"path":"/moved","auth":%q,"seek":%s}`, auth, disguised))
		var out struct {
			Reply string
			Found []bool
		}
		if err := json.Unmarshal([]byte(text), &out); err != nil || !strings.HasPrefix(out.Reply, "200 OK") {
			t.Errorf("%s: %s: %v", auth, text, err)
		}
		if !slices.Equal(out.Found, []bool{true, false, false, false}) {
			t.Errorf("%s: of the canary and the secret's forms, memory holds %v", auth, out.Found)
		}
		shown += text + agent.Fails("get", fmt.Sprintf(`{"path":"/broken","auth":%q}`, auth), "encoding")
	}
	if !strings.Contains(traces.String(), "GET "+server.URL+"/moved net:127.0.0.1:") || !strings.Contains(agent.Log(), canary) {
		t.Errorf("traces:\n%s\nlog:\n%s", &traces, agent.Log())
	}
	shown += traces.String() + agent.Log() + stranger.Log()
	for _, form := range forms {
		if strings.Contains(shown, form) {
			t.Errorf("%s shows in:\n%s", form, shown)
		}
	}

	t.Run("a tenant with no secret grant is not signed in", func(t *testing.T) {
		other := binding
		other.Allow = []string{"net:" + server.URL}
		if text := testguest.Start(t, module, testguest.Setup{Binding: other}).OK("get", `{"path":"/","auth":"bearer"}`); !strings.Contains(text, "401") {
			t.Error(text)
		}
	})
	t.Run("a hanging server ends with the call's deadline", func(t *testing.T) {
		hasty := binding
		hasty.Limits.Timeout = time.Second
		testguest.Start(t, module, testguest.Setup{Binding: hasty}).Fails("get", `{"path":"/hang"}`, "limits.timeout")
		select {
		case <-abandoned:
		case <-time.After(10 * time.Second):
			t.Error("the request outlived its call")
		}
	})
}
