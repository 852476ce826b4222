package extism_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func get(url string) string { return op("http", fmt.Sprintf(`{"url":%q}`, url)) }

func withKey(setting, url string) wasm.Binding {
	binding := settings("key", setting)
	binding.Allow = []string{"net:" + url, "secret:TOKEN@" + url}
	binding.Secrets = map[string]func(context.Context) (string, error){"TOKEN": func(context.Context) (string, error) { return "s3cret-value", nil }}
	return binding
}

func TestARequestGoesThroughTheBrokerAndIsTraced(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusTeapot)
		fmt.Fprint(w, r.Method, " ", r.Header.Get("X-Note"), " ", string(body))
	})
	var traces []string
	a := start(t, v2Path, wasm.Binding{Allow: []string{"net:" + url}, Trace: func(trace wasm.Trace) {
		traces = append(traces, trace.Operation+" "+trace.Target)
	}})
	equal(t, a.OK("do", op("http", `{"url":"`+url+`/a","method":"post","headers":{"X-Note":"note"}}`, "body")), "418 POST note body")
	equal(t, strings.Join(traces, ", "), "config_get key, POST "+url+"/a, end extism.do")
}

func TestAnotherPortIsRefusedEvenAfterARedirect(t *testing.T) {
	var reached atomic.Bool
	other := serve(t, func(http.ResponseWriter, *http.Request) { reached.Store(true) })
	url := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other, http.StatusFound) })
	a := start(t, v2Path, wasm.Binding{Allow: []string{"net:" + url}})
	a.Fails("do", get(other), "--allow", other)
	a.Fails("do", get(url), "--allow", other)
	equal(t, reached.Load(), false)
}

func TestARequestEndsWithItsCallAndItsResponseIsBounded(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/large" {
			fmt.Fprint(w, strings.Repeat("x", 65<<10))
			return
		}
		<-r.Context().Done() // the server's Close waits for this
	})
	allow := []string{"net:" + url}
	start(t, v2Path, wasm.Binding{Allow: allow, Limits: wasm.Limits{Timeout: 300 * time.Millisecond}}).Fails("do", get(url), "time limit")
	start(t, v2Path, wasm.Binding{Allow: allow, Limits: wasm.Limits{Message: 64 << 10}}).Fails("do", get(url+"/large"), "limits.message")
}

func TestAKeyInASettingWorksUnseenAndOnlyInItsPlace(t *testing.T) {
	var seen atomic.Value
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var places []string
		for _, value := range []string{r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"), r.URL.Query().Get("k")} {
			places = append(places, strings.ReplaceAll(value, "wasmhost-secret-TOKEN-placeholder", "-"))
		}
		seen.Store(strings.Join(places, ", "))
		fmt.Fprint(w, places)
	})
	request := op("http", `{"url":"`+url+`/?k=KEY","headers":{"Authorization":"Bearer KEY","X-API-Key":"KEY"}}`)
	for setting, want := range map[string]string{
		"{secret:TOKEN}":                  "Bearer s3cret-value, -, -",
		"{secret:TOKEN:header:x-api-key}": "Bearer -, s3cret-value, -",
		"id.{secret:TOKEN:query:k}":       "Bearer id.-, id.-, id.s3cret-value",
	} {
		a := start(t, v2Path, withKey(setting, url))
		equal(t, strings.Contains(a.OK("do", request)+a.OK("do", op("setting", "key")), "s3cret"), false)
		equal(t, seen.Load().(string), want)
	}
}

func TestASecretThatIsMiswrittenOrNotGivenSaysHowToMendIt(t *testing.T) {
	for setting, want := range map[string]string{
		"{secret:TOKEN":                         "{secret:NAME}",
		"{secret:1}":                            "{secret:NAME}",
		"{secret:TOKEN:cookie:a}":               "{secret:NAME:header:HEADER}",
		"{secret:TOKEN} {secret:TOKEN:query:k}": "two places",
	} {
		_, err := testguest.Load(t, v2Path).Bind(settings("key", setting))
		fails(t, err, `"key"`, want)
	}
	start(t, v2Path, settings("key", "{secret:TOKEN}")).Fails("do", "{}", "--secret TOKEN=", "secret:TOKEN@HOST")
}
