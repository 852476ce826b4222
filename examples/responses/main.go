// Responses is a complete agent on the Responses API. It answers a question
// about the current folder with a sandboxed guest and a native Go tool. From
// the root of the repository:
//
//	OPENAI_API_KEY=... go run ./examples/responses "What does this project do?"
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
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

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
		log.Fatal(`usage: responses [-model NAME] [-editor PATH] "QUESTION"`)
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
		Facts:      registry.Facts{Provider: registry.Provider{NamespaceTools: true}},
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
	message, _ := json.Marshal(map[string]string{"role": "user", "content": question})
	if err := session.Append(message); err != nil {
		return "", err
	}

	turn := session.StartTurn(host.TurnConfig{Model: model})
	defer turn.End()
	for range maxSteps {
		step, err := turn.NextStep(ctx)
		if err != nil {
			return "", err
		}
		// The history and the specs are in the API's own JSON already.
		history := session.History()
		input := make([]json.RawMessage, history.Len())
		for i := range input {
			input[i] = json.RawMessage(history.At(i))
		}
		response, err := client.Responses.New(ctx, responses.ResponseNewParams{Model: model},
			option.WithJSONSet("input", input), option.WithJSONSet("tools", step.Tools()))
		if err != nil {
			return "", err
		}
		if response.Status != responses.ResponseStatusCompleted {
			return "", fmt.Errorf("the response is %q: %q", response.Status, response.Error.Message+response.IncompleteDetails.Reason)
		}
		var items []json.RawMessage
		for _, item := range response.Output {
			items = append(items, json.RawMessage(item.RawJSON()))
		}
		// Dispatch adds the items to the history, and after them an output for each call.
		outputs, err := step.Dispatch(ctx, items...)
		if err != nil || len(outputs) == 0 {
			return response.OutputText(), err
		}
	}
	return "", errors.New("the model did not finish within the limit of steps")
}
