package conformance

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

const (
	done    = `{"done":true}`
	notDone = `{"done":false}`
	missing = `{"found":false,"data":""}`
)

func TestEachScopeIsAStoreOfItsOwn(t *testing.T) {
	eachGuest(t, func(g guest) {
		s := g.start(testguest.Setup{Session: host.Config{Storage: registry.NewMemoryStore()}}, "storage")
		for _, scope := range []string{"turn", "session", "thread", "storage"} {
			in := `{"scope":"` + scope + `",`
			s.do(in+`"op":"store_get","key":"ké"}`, missing)
			s.do(in+`"op":"store_set","key":"ké","data":"00ff"}`, done)
			s.do(in+`"op":"store_set","key":"empty"}`, done)
			s.do(in+`"op":"store_get","key":"ké"}`, `{"found":true,"data":"00ff"}`)
			s.do(in+`"op":"store_get","key":"empty"}`, `{"found":true,"data":""}`)
			s.do(in+`"op":"store_list","key":"k"}`, `{"keys":["ké"]}`)
			s.do(in+`"op":"store_delete","key":"empty"}`, done)
			s.do(in+`"op":"store_list"}`, `{"keys":["ké"]}`)
		}
		s.do(`{"op":"store_set","scope":"step","key":"ké"}`, done)
		s.do(`{"op":"store_list","scope":"step"}`, `{"keys":[]}`)
		s.refuse(`{"op":"store_set","scope":"turn"}`, "invalid")

		s = g.start(testguest.Setup{Binding: wasm.Binding{Limits: wasm.Limits{Store: 10}}}, "storage")
		s.refuse(`{"op":"store_set","scope":"turn","key":"more than ten bytes"}`, "limit", "limits.store")
		s.refuse(`{"op":"store_get","scope":"storage","key":"k"}`, "unavailable")
	})
}

func TestCompareAndSetTellsMissingFromEmpty(t *testing.T) {
	eachGuest(t, func(g guest) {
		s := g.start(testguest.Setup{})
		const key = `{"scope":"turn","key":"k",`
		s.do(key+`"op":"store_set","expect":{"found":true}}`, notDone)
		s.do(key+`"op":"store_set","expect":{"found":false}}`, done)
		s.do(key+`"op":"store_set","data":"01","expect":{"found":false}}`, notDone)
		s.do(key+`"op":"store_set","data":"01","expect":{"found":true}}`, done)
		s.do(key+`"op":"store_set","data":"03","expect":{"found":true,"data":"02"}}`, notDone)
		s.do(key+`"op":"store_set","data":"02","expect":{"found":true,"data":"01"}}`, done)
		if g.language != build.LanguageGo { // whose Delete has no condition
			s.do(key+`"op":"store_delete","expect":{"found":true,"data":"01"}}`, notDone)
			s.do(key+`"op":"store_delete","expect":{"found":true,"data":"02"}}`, done)
			s.do(key+`"op":"store_get"}`, missing)
		}
	})
}

func TestKeysComeInPages(t *testing.T) {
	eachGuest(t, func(g guest) {
		setup := testguest.Setup{Binding: smallMessages, Session: host.Config{Storage: registry.NewMemoryStore()}}
		setup.Binding.ID = "guest"
		var keys []string
		for i := range 4000 {
			keys = append(keys, fmt.Sprintf("k%04d", i))
			_, err := setup.Session.Storage.Write(g.Context(), "guest", registry.Change{Key: keys[i], Quota: 1 << 20})
			g.must(err)
		}
		g.start(setup, "storage").do(`{"op":"store_list","scope":"storage","key":"k"}`, `{"keys":`+encode(keys)+"}")
	})
}

func TestTheHistoryComesInPages(t *testing.T) {
	var items []json.RawMessage
	for i := range 2400 {
		items = append(items, fmt.Appendf(nil, `{"type":"x","n":%d}`, i))
	}
	eachGuest(t, func(g guest) {
		setup := testguest.Setup{Binding: smallMessages, Session: host.Config{History: items}}
		s := g.start(setup, "history")
		for _, r := range [][2]int{{0, 0}, {1, 2}, {5, 2000}, {0, 9999}, {2400, 1}, {3000, 1}} {
			want := items[min(r[0], len(items)):min(r[0]+r[1], len(items))]
			s.do(fmt.Sprintf(`{"op":"history","start":%d,"count":%d}`, r[0], r[1]), `{"total":2400,"items":`+encode(want)+"}")
		}
		g.start(setup).refuse(`{"op":"history","count":1}`, "denied", "--allow history")
	})
}

func TestItemsLogAndProgressBecomeEvents(t *testing.T) {
	eachGuest(t, func(g guest) {
		s := g.start(testguest.Setup{})
		emits := func(operation string, want ...string) {
			g.Helper()
			before := len(s.Events())
			s.do(operation, "{}")
			var got []registry.Event
			for _, e := range s.Events()[before:] {
				if e.Item != nil {
					e.Item = &registry.Item{Type: e.Item.Type, ID: e.Item.ID, Kind: e.Item.Kind, Payload: e.Item.Payload, Failed: e.Item.Failed}
				}
				got = append(got, registry.Event{Type: e.Type, Item: e.Item, Legacy: e.Legacy, Log: e.Log, Progress: e.Progress})
			}
			g.sameJSON(operation, strings.ReplaceAll(encode(got), `"session_id":"","turn_id":"",`, ""), "["+strings.Join(want, ",")+"]")
		}
		const item = `"id":"é","kind":"work","payload":{"n":[1,"two"]}`
		emits(`{"op":"emit_started",`+item+`,"legacy":[{"type":"a","payload":1},{"type":"b","payload":"x"}]}`,
			`{"type":"item_started","item":{"type":"extension",`+item+`}}`,
			`{"type":"legacy","legacy":{"type":"a","payload":1}}`, `{"type":"legacy","legacy":{"type":"b","payload":"x"}}`,
			`{"type":"item_completed","item":{"type":"extension",`+item+`,"failed":true}}`)
		emits(`{"op":"emit_completed",`+item+`}`, `{"type":"item_completed","item":{"type":"extension",`+item+`}}`)
		s.refuse(`{"op":"emit_started","kind":"no id","payload":1}`, "invalid")
		for _, level := range []string{"debug", "info", "warn", "error"} {
			log := `"level":"` + level + `","message":"100%s é"`
			emits(`{"op":"log",`+log+`}`, `{"type":"log","log":{`+log+`}}`)
		}
		const progress = `"done":0.1,"total":3,"message":"soon"`
		emits(`{"op":"progress",`+progress+`}`, `{"type":"progress","progress":{`+progress+`}}`)
	})
}

func TestHTTPCarriesBytesHeadersAndSecrets(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			w.Header().Set("Location", "/")
			w.WriteHeader(http.StatusFound)
		case "/slow":
			<-r.Context().Done()
		case "/secrets":
			w.Header().Set("X-Seen", fmt.Sprint(r.Header.Get("X-Token") == "the-token", r.URL.Query().Get("key") == "the-key"))
		default:
			w.Header()["X-Seen"] = slices.Concat([]string{r.Method}, r.Header["X-One"], r.Header["X-Two"])
			w.Header().Set("X-Latin", "caf\xe9")
			body, _ := io.ReadAll(r.Body)
			w.WriteHeader(http.StatusTeapot)
			_, _ = w.Write(body)
		}
	}))
	defer server.Close()
	secrets := map[string]func(context.Context) (string, error){
		"TOKEN": func(context.Context) (string, error) { return "the-token", nil },
		"KEY":   func(context.Context) (string, error) { return "the-key", nil },
	}
	at := func(text string) string { return strings.ReplaceAll(text, "$", server.URL) }
	eachGuest(t, func(g guest) {
		s := g.start(testguest.Setup{Binding: wasm.Binding{Secrets: secrets}}, at("net:$/"), "secret:TOKEN@127.0.0.1", "secret:KEY@127.0.0.1")
		const get = `{"op":"http","method":"GET",`
		s.do(at(`{"op":"http","method":"PUT","url":"$/","headers":{"X-One":["a","b"],"X-Two":["c"]},"data":"00ff","header":"X-Seen"}`),
			at(`{"status":418,"url":"$/","values":["PUT","a","b","c"],"data":"00ff"}`))
		s.do(at(get+`"url":"$/moved","header":"X-Latin"}`), at(`{"status":418,"url":"$/","values":["caf\ufffd"],"data":""}`))
		s.do(at(get+`"url":"$/moved","no_redirect":true,"header":"Location"}`), at(`{"status":302,"url":"$/moved","values":["/"],"data":""}`))
		s.Fails("host", at(get+`"url":"$/slow","timeout_ms":20}`), "20ms")

		placeholders := s.snapshot(host.Request{}).Secrets
		url := encode(at("$/secrets?key=") + placeholders["KEY"])
		s.do(get+`"url":`+url+`,"headers":{"X-Token":[`+encode(placeholders["TOKEN"])+`]},"header":"X-Seen"}`,
			`{"status":200,"url":`+url+`,"values":["true true"],"data":""}`)
		g.start(testguest.Setup{}).refuse(at(get+`"url":"$/"}`), "denied", "--allow")
	})
}
