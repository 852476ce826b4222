package wasmhost_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

// exampleCache is where compiled code is kept. A program would name a folder
// of its own beneath os.UserCacheDir.
var exampleCache = testguest.CacheDir()

// A host has the built-in guests beside the program's own tools.
func ExampleOpen() {
	type pair struct {
		A int `json:"a"`
		B int `json:"b"`
	}
	add := registry.Func("add", "Adds two numbers.", func(_ context.Context, _ *registry.Call, in pair) (int, error) {
		return in.A + in.B, nil
	})

	ctx := context.Background()
	h, err := wasmhost.Open(ctx, wasmhost.Config{
		Engine:   wasm.Config{CacheDir: exampleCache},
		Register: func(builder *registry.Builder) { builder.Tools(add) },
	})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	session, err := h.NewSession(host.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()

	step, err := session.StartTurn(host.TurnConfig{}).NextStep(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, spec := range step.Tools() { // send these to the model
		fmt.Println(spec.Type, spec.Name)
	}
	outputs, err := step.Dispatch(ctx, // and these are what it answered
		host.FunctionCall("1", "add", `{"a":2,"b":3}`),
		host.FunctionCall("2", "echo", `{"message":"hi"}`))
	if err != nil {
		log.Fatal(err)
	}
	var echoed struct{ Arguments json.RawMessage }
	if err := json.Unmarshal(outputs[1].Output.JSON(), &echoed); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n%s\n", outputs[0].Item, echoed.Arguments)
	// Output:
	// function add
	// function echo
	// {"type":"function_call_output","call_id":"1","output":"5"}
	// {"message":"hi"}
}

// Tenants share an engine, and each has its own secrets.
func ExampleOpen_tenants() {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Println("the service got", r.Header.Get("Authorization"))
		http.Error(w, "closed today", http.StatusServiceUnavailable)
	}))
	defer service.Close()
	keyOf := func(_ context.Context, tenant string) (string, error) { return "key-of-" + tenant, nil }
	facts := registry.Facts{ // these open the gates of image generation
		Features: map[string]bool{registry.FeatureImageGeneration: true},
		Provider: registry.Provider{NamespaceTools: true, ImageGeneration: true},
		Model:    registry.Model{Images: true},
		Account:  registry.Account{SignedIn: true},
	}

	ctx := context.Background()
	engine, err := wasm.NewEngine(wasm.Config{CacheDir: exampleCache})
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()
	for _, tenant := range []string{"north", "south"} {
		h, err := wasmhost.Open(ctx, wasmhost.Config{Shared: engine, Facts: facts, Extensions: []wasmhost.Extension{{
			Name:     "imagegen",
			Settings: map[string]string{"base_url": service.URL},
			Secrets: map[string]func(context.Context) (string, error){
				"OPENAI_API_KEY": func(ctx context.Context) (string, error) { return keyOf(ctx, tenant) },
			},
		}}})
		if err != nil {
			log.Fatal(err)
		}
		defer h.Close()
		session, err := h.NewSession(host.Config{})
		if err != nil {
			log.Fatal(err)
		}
		defer session.Close()
		step, err := session.StartTurn(host.TurnConfig{}).NextStep(ctx)
		if err != nil {
			log.Fatal(err)
		}
		result, err := step.Call(ctx, host.Request{
			Tool:    registry.Name{Namespace: "image_gen", Name: "imagegen"},
			Payload: abi.Payload{Text: `{"prompt":"a lighthouse"}`},
		})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Text())
	}
	// Output:
	// the service got Bearer key-of-north
	// the Images API answered 503: "closed today"
	// the service got Bearer key-of-south
	// the Images API answered 503: "closed today"
}

// A session that is open sees a change of extensions at its next step.
func ExampleHost_Load() {
	ctx := context.Background()
	h, err := wasmhost.Open(ctx, wasmhost.Config{Extensions: []wasmhost.Extension{{Name: "echo", Disabled: true}}})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	session, err := h.NewSession(host.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()
	turn := session.StartTurn(host.TurnConfig{})
	countTools := func() {
		step, err := turn.NextStep(ctx)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(len(step.Tools()))
	}

	countTools()
	loaded, err := h.Load(ctx, wasmhost.Extension{Name: "echo"}) // or Path: "tool.wasm"
	if err != nil {
		log.Fatal(err)
	}
	countTools()
	h.Unload(loaded.ID())
	countTools()
	// Output:
	// 0
	// 1
	// 0
}

// A program can start from the configuration that the command line has.
func ExampleReadHome() {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	if err := os.WriteFile(home+"/config.toml", []byte("[limits]\ntimeout = '5s'\n"), 0o600); err != nil {
		log.Fatal(err)
	}

	config, err := wasmhost.ReadHome(home)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(config.Engine.Limits.Timeout, config.Facts.Provider.NamespaceTools)
	// Output: 5s true
}
