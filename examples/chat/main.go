// Chat is a complete agent on the Chat Completions API, which is given the tools
// through the flat view. It answers a question about the current folder with a
// sandboxed guest and a native Go tool. From the root of the repository:
//
//	OPENAI_API_KEY=... go run ./examples/chat "What does this project do?"
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/registry"
)

const maxSteps = 20

func main() {
	model := flag.String("model", openai.ChatModelGPT6Sol, "the model to ask")
	editor := flag.String("editor", "guests/editor", "the editor guest: a .wasm file, or its source")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal(`usage: chat [-model NAME] [-editor PATH] "QUESTION"`)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	answer, err := ask(ctx, openai.NewClient(), configure(".", *editor, filepath.Join(cache, "wasmhost")), *model, flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer)
}

func configure(workspace, editor, cache string) wasmhost.Config {
	now := registry.Func("now", "Tells the time.", func(context.Context, *registry.Call, struct{}) (string, error) {
		return time.Now().Format(time.RFC3339), nil
	})
	return wasmhost.Config{
		Workspace:  workspace,
		Engine:     wasm.Config{CacheDir: cache},
		Extensions: []wasmhost.Extension{{Path: editor, Allow: []string{"read"}}},
		Register:   func(builder *registry.Builder) { builder.Tools(now) },
		Facts:      registry.Facts{Provider: registry.Provider{Flat: true}},
	}
}

func ask(ctx context.Context, client openai.Client, config wasmhost.Config, model, question string) (string, error) {
	h, err := wasmhost.Open(ctx, config)
	if err != nil {
		return "", err
	}
	defer h.Close()
	session, err := h.NewSession(host.Config{Events: func(event registry.Event) {
		if event.Type == registry.EventWarning {
			log.Printf("warning: %q", event.Message)
		}
	}})
	if err != nil {
		return "", err
	}
	defer session.Close()
	// The session keeps a history of its own, which is what tools can read.
	message, _ := json.Marshal(map[string]string{"role": "user", "content": question})
	if err := session.Append(message); err != nil {
		return "", err
	}
	messages := []openai.ChatCompletionMessageParamUnion{openai.UserMessage(question)}

	turn := session.StartTurn(host.TurnConfig{Model: model})
	defer turn.End()
	for range maxSteps {
		step, err := turn.NextStep(ctx)
		if err != nil {
			return "", err
		}
		var tools []openai.ChatCompletionToolUnionParam
		for _, tool := range step.FlatTools() {
			tools = append(tools, openai.ChatCompletionFunctionTool(param.Override[openai.FunctionDefinitionParam](tool)))
		}
		completion, err := client.Chat.Completions.New(ctx, openai.ChatCompletionNewParams{Model: model, Messages: messages, Tools: tools})
		if err != nil {
			return "", err
		}
		if len(completion.Choices) == 0 {
			return "", errors.New("the completion has no choices")
		}
		reply := completion.Choices[0].Message
		if len(reply.ToolCalls) == 0 {
			return reply.Content, nil
		}
		var calls []json.RawMessage
		for _, call := range reply.ToolCalls {
			calls = append(calls, host.FunctionCall(call.ID, call.Function.Name, call.Function.Arguments))
		}
		outputs, err := step.Dispatch(ctx, calls...)
		if err != nil {
			return "", err
		}
		messages = append(messages, reply.ToParam())
		for _, output := range outputs {
			messages = append(messages, openai.ToolMessage(output.Text(), output.CallID))
		}
	}
	return "", errors.New("the model did not finish within the limit of steps")
}
