// Package scripted plays a model's API on loopback, for the tests of the examples.
package scripted

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

// An Exchange is one request and its reply.
type Exchange struct {
	// Want has pieces of text that the request's body must hold, in this order.
	Want  []string
	Reply string
}

// Client returns a client of a server that expects exactly these exchanges at path.
func Client(t *testing.T, path string, script ...Exchange) openai.Client {
	var served atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		number := int(served.Add(1))
		body, err := io.ReadAll(r.Body)
		if err != nil || number > len(script) || r.URL.Path != path {
			http.Error(w, `{"error":{"message":"not in the script"}}`, http.StatusBadRequest)
			return
		}
		rest := string(body)
		for _, want := range script[number-1].Want {
			var found bool
			if _, rest, found = strings.Cut(rest, want); !found {
				t.Errorf("request %d lacks %s at its place:\n%s", number, want, body)
				break
			}
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, script[number-1].Reply)
	}))
	t.Cleanup(func() {
		if server.Close(); int(served.Load()) != len(script) {
			t.Errorf("there were %d requests, and the script has %d", served.Load(), len(script))
		}
	})
	return openai.NewClient(option.WithBaseURL(server.URL), option.WithAPIKey("unused"), option.WithMaxRetries(0))
}
