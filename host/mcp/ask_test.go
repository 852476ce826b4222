package mcp_test

import (
	"context"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func answering(answer func(*sdk.ElicitParams) *sdk.ElicitResult) *sdk.ClientOptions {
	return &sdk.ClientOptions{ElicitationHandler: func(_ context.Context, r *sdk.ElicitRequest) (*sdk.ElicitResult, error) { return answer(r.Params), nil }}
}

func TestACoreToolAsksTheUserAndHooksRunOnce(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world, via way) {
		answers := []*sdk.ElicitResult{
			{Action: "accept", Content: map[string]any{"sure": true}}, {Action: "decline", Meta: sdk.Meta{"persist": "always"}}, {Action: "cancel"},
		}
		next := make(chan *sdk.ElicitResult, 6)
		for i := range cap(next) {
			next <- answers[i%len(answers)]
		}
		c := w.connect(t, via, answering(func(question *sdk.ElicitParams) *sdk.ElicitResult {
			if question.Message != "Are you sure?" || question.Meta["kind"] != "test" {
				t.Errorf("the question is %s", jsonOf(question))
			}
			return <-next
		}))
		const want = `{"client":"tester","replies":[{"action":"accept","content":{"sure":true}},` +
			`{"action":"decline","meta":{"persist":"always"}},{"action":"cancel"}],"nobody":false}`
		c.says("ask", `{"times":3}`, want)
		if got := w.hooked.Load(); got != 1 {
			t.Errorf("hooks ran %d times", got)
		}
		c.says("call_tool", `{"name":"ask","arguments":{"times":3}}`, want)
	})
}

func TestAClientWithoutFormsIsNobodyToAsk(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world, via way) {
		onlyLinks := &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{Elicitation: &sdk.ElicitationCapabilities{URL: &sdk.URLElicitationCapabilities{}}}}
		for _, options := range []*sdk.ClientOptions{nil, onlyLinks} {
			if !toldIn(t, w.connect(t, via, options).call("ask", `{}`)).Nobody {
				t.Error("the tool was not told that there is nobody to ask")
			}
		}
	})
}

// byHand is a client that leaves the rounds of a question to the test.
func byHand() *sdk.Client {
	options := answering(nil)
	options.MultiRoundTrip = &sdk.MultiRoundTripOptions{Disabled: true}
	return goClient(options)
}

// answer returns the call that brings a reply to the question of asked.
func answer(asked *sdk.CallToolResult, reply *sdk.ElicitResult) *sdk.CallToolParams {
	params := callOf("ask", `{}`)
	params.RequestState, params.InputResponses = asked.RequestState, sdk.InputResponseMap{}
	for key := range asked.InputRequests {
		params.InputResponses[key] = reply
	}
	return params
}

var yes = &sdk.ElicitResult{Action: "accept"}

func TestOnlyTheCallerThatWasAskedCanAnswerAndOnlyOnce(t *testing.T) {
	w := newWorld(t)
	url, _ := w.serveHTTP(t)
	alice, bob := dial(t, byHand(), overHTTP(url, aliceToken), newProtocol), dial(t, byHand(), overHTTP(url, bobToken), newProtocol)
	asked := alice.call("ask", `{}`)
	if !asked.NeedsInput() {
		t.Fatalf("the result is %s", jsonOf(asked))
	}
	alice.says("count", `{}`, "session 1") // which runs alone, and need not wait

	unasked := answer(asked, yes)
	unasked.RequestState = ""
	if again, err := alice.CallTool(t.Context(), unasked); err != nil || !again.NeedsInput() || again.RequestState == asked.RequestState {
		t.Errorf("an answer that came before its question gave %s, %v", jsonOf(again), err)
	}
	unasked.RequestState = "made up"
	_, err := alice.CallTool(t.Context(), unasked)
	errorHas(t, err, "no question waits")
	_, err = bob.CallTool(t.Context(), answer(asked, yes))
	errorHas(t, err, "no question waits")

	result, err := alice.CallTool(t.Context(), answer(asked, yes))
	noError(t, err)
	if got := jsonOf(toldIn(t, result).Replies); got != `[{"action":"accept"}]` {
		t.Errorf("the replies are %s", got)
	}
	_, err = alice.CallTool(t.Context(), answer(asked, yes))
	errorHas(t, err, "no question waits")
}

func TestAnAnswerThatDoesNotFitIsNoConsent(t *testing.T) {
	w := newWorld(t)
	c := dial(t, byHand(), w.transport(t, onStdio), newProtocol)
	for part, spoil := range map[string]func(*sdk.CallToolResult) *sdk.CallToolParams{
		"not accept, decline or cancel": func(asked *sdk.CallToolResult) *sdk.CallToolParams {
			return answer(asked, &sdk.ElicitResult{Action: "sure"})
		},
		"does not fit": func(asked *sdk.CallToolResult) *sdk.CallToolParams {
			return answer(asked, &sdk.ElicitResult{Action: "accept", Content: map[string]any{"sure": "very"}})
		},
		"bring the answer": func(asked *sdk.CallToolResult) *sdk.CallToolParams {
			return &sdk.CallToolParams{Name: "ask", RequestState: asked.RequestState}
		},
		"of the same tool": func(asked *sdk.CallToolResult) *sdk.CallToolParams {
			params := answer(asked, yes)
			params.Name = "count"
			return params
		},
	} {
		if result, err := c.CallTool(t.Context(), spoil(c.call("ask", `{}`))); err == nil && !result.IsError {
			t.Errorf("the result is %s", jsonOf(result))
		}
		errorHas(t, soon(t, w.ended), part)
	}
}

func TestAQuestionExpiresAndTakesItsCallWithIt(t *testing.T) {
	w := newWorld(t)
	w.config.AskTimeout = 200 * time.Millisecond
	c := dial(t, byHand(), w.transport(t, onStdio), newProtocol)
	asked := c.call("ask", `{}`)
	errorHas(t, soon(t, w.ended), "serve.ask_timeout")
	if result, err := c.CallTool(t.Context(), answer(asked, yes)); err == nil && !result.IsError {
		t.Errorf("a late answer gave %s", jsonOf(result))
	}
}

func TestOpenQuestionsAreLimited(t *testing.T) {
	w := newWorld(t)
	c := dial(t, byHand(), w.transport(t, onStdio), newProtocol)
	for range 32 {
		c.call("ask", `{}`)
	}
	c.fails("ask", `{}`, "32 questions are waiting")
}
