package upstream_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/wasmhost/wasmhost/internal/testupstream"
	"github.com/wasmhost/wasmhost/internal/upstream"
)

// A script is a server with the tool echo, which can say what the SDK's would not.
type script struct {
	// call returns the result of a call, after any messages that it sends.
	call func(send func(message string)) string
	// answered gets each answer to a request of the server's.
	answered func(r *http.Request, failed bool)
}

const saysHi = `{"content":[{"type":"text","text":"hi"}]}`

func (s script) server(t *testing.T) upstream.Server {
	return upstream.Server{Name: "s", URL: testupstream.Listen(t, s)}
}

func (s script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var message struct {
		ID, Error json.RawMessage
		Method    string
	}
	if json.NewDecoder(r.Body).Decode(&message) != nil {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	if message.ID == nil || message.Method == "" {
		if message.Method == "" {
			s.answered(r, message.Error != nil)
		}
		w.WriteHeader(http.StatusAccepted)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(members string) {
		fmt.Fprintf(w, "data: {\"jsonrpc\":\"2.0\",%s}\n\n", members)
		w.(http.Flusher).Flush()
	}
	outcome := `"error":{"code":-32601,"message":"no such method"}`
	switch message.Method {
	case "initialize":
		outcome = `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}`
	case "tools/list":
		outcome = `"result":{"tools":[{"name":"echo","inputSchema":{"type":"object"}}]}`
	case "tools/call":
		outcome = `"result":` + s.call(send)
	}
	send(fmt.Sprintf(`"id":%s,%s`, message.ID, outcome))
}

func TestUpstreamIsRefusedAllButAPingAndCannotEndTheHost(t *testing.T) {
	refused := make(chan bool)
	useUpstreams(t, script{
		answered: func(_ *http.Request, failed bool) { refused <- failed },
		call: func(send func(string)) string {
			send(`"method":"notifications/elicitation/complete"`)
			send(`"method":"notifications/resources/updated"`)
			for _, method := range []string{"elicitation/create", "roots/list", "ping"} {
				if send(fmt.Sprintf(`"id":%q,"method":%[1]q`, method)); <-refused == (method == "ping") {
					t.Errorf("%s got the wrong answer", method)
				}
			}
			return saysHi
		},
	}.server(t)).expect("s__echo", "", "hi")
}

func TestUpstreamThatAnswersACallWithQuestionsGetsItOnlyOnce(t *testing.T) {
	for questions, want := range map[string]string{
		``: "asks for more input", `"a":{"method":"roots/list","params":{}}`: "asks for more input", `"a":null`: "the MCP server s: ",
	} {
		var calls atomic.Int64
		result := useUpstreams(t, script{call: func(func(string)) string {
			calls.Add(1)
			return `{"inputRequests":{` + questions + `}}`
		}}.server(t)).expect("s__echo", "", want)
		if result.Success || calls.Load() != 1 {
			t.Errorf("%s: the call was sent %d times, and ends as %+v", questions, calls.Load(), result.Outcome)
		}
	}
}

func TestUpstreamThatAsksAndTakesNoAnswerIsDropped(t *testing.T) {
	const pings = 1000
	var held atomic.Int64
	over := make(chan struct{}, pings+1)
	useUpstreams(t, script{
		answered: func(r *http.Request, _ bool) {
			if held.Add(1) == pings {
				over <- struct{}{}
			}
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
			over <- struct{}{}
		},
		call: func(send func(string)) string {
			for id := range pings {
				send(fmt.Sprintf(`"id":%d,"method":"ping"`, id))
				// The end of this answer tells that the server was dropped.
				if id == 0 {
					testupstream.Eventually(t, "an answer is held", func() bool { return held.Load() > 0 })
				}
			}
			<-over
			return saysHi
		},
	}.server(t)).expect("s__echo", "", "does not take the answers")
}
