package registry_test

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/wasmhost/wasmhost/registry"
)

var greet = registry.Func("greet", "Greets someone.", func(_ context.Context, _ *registry.Call, in struct {
	Name string `json:"name"`
}) (string, error) {
	return "Hello, " + in.Name, nil
})

func ExampleFunc() {
	spec, err := json.Marshal(greet.Spec())
	fmt.Println(string(spec), err)
	// Output:
	// {"type":"function","name":"greet","description":"Greets someone.","parameters":{"type":"object","properties":{"name":{"type":"string"}},"required":["name"],"additionalProperties":false},"strict":false} <nil>
}

func ExampleGate() {
	tools := registry.NewBuilder().Tools(greet).Gates(registry.Gate{
		Tool:  greet.Name(),
		Needs: "the feature manners",
		Fix:   "turn it on in the settings",
		Holds: func(facts registry.Facts) bool { return facts.Features["manners"] },
	}).Build()

	plan := tools.Plan(context.Background(), registry.PlanConfig{})
	fmt.Println(plan.Explain("greet")[0])
	fmt.Println(plan.Explain("great")[0])
	// Output:
	// greet (extension): it needs the feature manners; turn it on in the settings
	// great: no contributor offers it; did you mean "greet"?
}
