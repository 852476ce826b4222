//go:build !wasm

package guesthttp_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func TestAHeadResponseHasTheLengthThatTheServerGave(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Content-Length"] = r.URL.Query()["length"]
	}))
	defer server.Close()
	agent := testguest.Start(t, testguest.Load(t, "abi/guest/guesthttp/testdata/head"), testguest.Setup{
		Binding: wasm.Binding{Allow: []string{"net:" + server.URL}},
	})
	for query, want := range map[string]string{"length=1234": "1234", "length=0": "0", "": "-1"} {
		if got := agent.OK("length", server.URL+"/?"+query); got != want {
			t.Errorf("%q: got %s, want %s", query, got, want)
		}
	}
}
