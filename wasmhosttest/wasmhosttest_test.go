package wasmhosttest_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/wasmhost/wasmhost/registry"
	"github.com/wasmhost/wasmhost/wasmhosttest"
)

const errand = "../internal/trial/testdata/errand"

func TestAGuestSeesWhatTheTestGaveIt(t *testing.T) {
	x := wasmhosttest.Start(t, wasmhosttest.Config{
		Dir: errand, Files: map[string]string{"in/a.txt": "text"},
		Settings: map[string]string{"color": "red"},
		History:  []json.RawMessage{json.RawMessage(`{"type":"message","role":"user","content":"hi"}`)},
	})
	got := x.Call("steps", "read in/a.txt\nsetting color\nhistory\nwrite b.txt written")
	if want := "text\nred\n" + `[{"type":"message","role":"user","content":"hi"}]`; !got.Success || got.Text != want {
		t.Errorf("got %+v", got)
	}
	if text, err := os.ReadFile(filepath.Join(x.Workspace, "b.txt")); string(text) != "written" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestTheHandlerGetsARequestAsAServerWould(t *testing.T) {
	routes := http.NewServeMux()
	routes.HandleFunc("POST api.example.com/private", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintln(w, string(body), r.Header.Get("Authorization") == "Bearer a-test-token", r.RequestURI)
	})
	routes.HandleFunc("GET /empty", func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	x := wasmhosttest.Start(t, wasmhosttest.Config{Dir: errand, HTTP: routes, Secrets: map[string]string{"TOKEN": "a-test-token"}})
	for steps, want := range map[string]string{
		"POST https://api.example.com/private sent": "201 sent true /private",
		"GET https://api.example.com/empty":         "200",
		"GET https://other.example.com/empty":       "net:other.example.com among the manifest's needs",
	} {
		if got := x.Call("steps", steps); !strings.Contains(got.Text, want) {
			t.Errorf("%s: got %q", steps, got.Text)
		}
	}
}

func TestThereIsNoNetworkWithoutAHandler(t *testing.T) {
	if got := wasmhosttest.Start(t, wasmhosttest.Config{Dir: errand}).Call("steps", "GET https://api.example.com/"); got.Success || !strings.Contains(got.Text, "no HTTP handler") {
		t.Errorf("got %+v", got)
	}
}

func TestAnEmptyListGrantsNothing(t *testing.T) {
	if got := wasmhosttest.Start(t, wasmhosttest.Config{Dir: errand, Allow: []string{}}).Call("steps", "write a"); got.Success || !strings.Contains(got.Text, "Config.Allow") {
		t.Errorf("got %+v", got)
	}
}

func TestStoresLastForOneStart(t *testing.T) {
	for range 2 {
		x := wasmhosttest.Start(t, wasmhosttest.Config{Dir: errand})
		if first, second := x.Call("steps", "count").Text, x.Call("steps", "count").Text; first != "I" || second != "II" {
			t.Errorf("got %s, %s", first, second)
		}
	}
}

func TestEachCallHasItsOwnItems(t *testing.T) {
	x := wasmhosttest.Start(t, wasmhosttest.Config{Dir: errand})
	var calls sync.WaitGroup
	for _, id := range []string{"a", "b", "c", "d"} {
		calls.Go(func() {
			var got []string
			for _, event := range x.Call("steps", "start "+id+"\ncomplete "+id).Events {
				if event.Item != nil {
					got = append(got, fmt.Sprint(event.Type, " ", event.Item.ID))
				}
			}
			if want := fmt.Sprintf("%s %s, %s %[2]s", registry.EventItemStarted, id, registry.EventItemCompleted); strings.Join(got, ", ") != want {
				t.Errorf("got %q", got)
			}
		})
	}
	calls.Wait()
}

// A recorder keeps what would have failed the test.
type recorder struct {
	testing.TB
	failure string
}

func (r *recorder) Error(values ...any)                 { r.failure = fmt.Sprint(values...) }
func (r *recorder) Fatal(values ...any)                 { r.Error(values...); runtime.Goexit() }
func (r *recorder) Fatalf(format string, values ...any) { r.Fatal(fmt.Sprintf(format, values...)) }

func TestAMistakeFailsTheTestWithItsCause(t *testing.T) {
	for want, config := range map[string]wasmhosttest.Config{
		"no Go source":         {},
		"reed":                 {Dir: errand, Allow: []string{"reed"}},
		"inside the workspace": {Dir: errand, Files: map[string]string{"../a": ""}},
		"the history":          {Dir: errand, History: []json.RawMessage{json.RawMessage("{")}},
		"stepz":                {Dir: errand},
	} {
		if config.Dir == "" {
			config.Dir = t.TempDir()
		}
		r := &recorder{TB: t}
		var test sync.WaitGroup
		test.Go(func() { wasmhosttest.Start(r, config).Call("stepz", "") })
		if test.Wait(); !strings.Contains(r.failure, want) {
			t.Errorf("got %q, want %s", r.failure, want)
		}
	}
}
