// An extension for wasmhost. See README.md.
package main

import "github.com/wasmhost/wasmhost/abi/guest"

// The tool's schema comes from this type.
type input struct {
	Name string `json:"name" jsonschema:"who to greet"`
}

func greet(_ *guest.Call, in input) (string, error) {
	return "Hello, " + in.Name + "!", nil
}

func init() {
	guest.Register(
		guest.Extension{Name: "hello", Version: "0.1.0", Description: "Greets people."},
		guest.Func("greet", "Greets someone by name.", greet).ReadOnly(),
	)
}

// main never runs: the host calls the tools.
func main() {}
