package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"regexp"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/registry"
)

type countInput struct {
	Text string `json:"text" jsonschema:"the text to count"`
}

var count = registry.Func("count", "Counts words.", func(_ context.Context, _ *registry.Call, in countInput) (int, error) {
	return len(strings.Fields(in.Text)), nil
}).In("words", "Works on text.")

func Example() {
	ctx := context.Background()
	session := host.NewSession(registry.NewBuilder().Tools(count).Build(), host.Config{})
	defer session.Close()
	turn := session.StartTurn(host.TurnConfig{Model: "my-model"})
	defer turn.End()
	step, err := turn.NextStep(ctx)
	if err != nil {
		log.Fatal(err)
	}

	// Send step.Tools() to the model, and dispatch the items that it writes.
	outputs, err := step.Dispatch(ctx,
		json.RawMessage(`{"type":"function_call","call_id":"1","namespace":"words","name":"count","arguments":"{\"text\":\"one two\"}"}`),
		json.RawMessage(`{"type":"function_call","call_id":"2","namespace":"words","name":"count","arguments":"{\"test\":\"one two\"}"}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(outputs[0].Item))
	fmt.Println(outputs[1].Success, outputs[1].Text())
	// Output:
	// {"type":"function_call_output","call_id":"1","output":"2"}
	// false wrong arguments for words.count: "test" is not a known field; did you mean "text"?
}

func ExampleStep_FlatTools() {
	ctx := context.Background()
	session := host.NewSession(registry.NewBuilder().Tools(count).Build(), host.Config{
		Facts: registry.Facts{Provider: registry.Provider{Flat: true}},
	})
	defer session.Close()
	step, err := session.StartTurn(host.TurnConfig{}).NextStep(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, tool := range step.FlatTools() {
		fmt.Println(tool.Name, string(tool.Parameters))
	}
	outputs, err := step.Dispatch(ctx, host.FunctionCall("1", "words__count", `{"text":"a b c"}`))
	fmt.Println(outputs[0].Text(), err)
	// Output:
	// words__count {"type":"object","properties":{"text":{"type":"string","description":"the text to count"}},"required":["text"],"additionalProperties":false}
	// 3 <nil>
}

func ExampleStep_Call() {
	ctx := context.Background()
	hidden := count.With(registry.Traits{Exposure: abi.ExposureHidden})
	session := host.NewSession(registry.NewBuilder().Tools(hidden).Build(), host.Config{})
	defer session.Close()
	step, err := session.StartTurn(host.TurnConfig{}).NextStep(ctx)
	if err != nil {
		log.Fatal(err)
	}
	tool, err := step.Plan().Resolve("count")
	if err != nil {
		log.Fatal(err)
	}
	result, err := step.Call(ctx, host.Request{
		Tool:    tool.Name,
		Payload: abi.Payload{Text: `{"text":"a b"}`},
		Caller:  registry.CallerEmbedder,
	})
	fmt.Println(result.Success, string(result.Output.JSON()), err)
	// Output: true 2 <nil>
}

func ExampleHook() {
	ctx := context.Background()
	session := host.NewSession(registry.NewBuilder().Tools(count).Build(), host.Config{Hooks: []host.Hook{{
		Event:   host.PreToolUse,
		Matcher: regexp.MustCompile(`^words__`),
		Run: func(_ context.Context, input host.HookInput) (host.HookDecision, error) {
			return host.HookDecision{Block: len(input.ToolInput) > 20, Reason: "the text is too long"}, nil
		},
	}}})
	defer session.Close()
	step, err := session.StartTurn(host.TurnConfig{}).NextStep(ctx)
	if err != nil {
		log.Fatal(err)
	}
	outputs, _ := step.Dispatch(ctx, host.FunctionCall("1", "words__count", `{"text":"a rather long text"}`))
	fmt.Println(outputs[0].Status, "-", outputs[0].Text())
	// Output: blocked - a hook blocked this call: the text is too long
}
