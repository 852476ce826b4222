// Javascript is the engine of Code Mode: goja, with tools as its only way out.
// The host runs it in a role of its own. Loaded as an extension, it is denied
// every tool and has no output.
package main

import (
	"github.com/wasmhost/wasmhost/abi/guest"
)

func init() {
	// Made here, the runtime is in the snapshot, and each script finds it new.
	engine := newEngine()
	guest.Register(guest.Extension{Name: "javascript", Version: "1.0.0", Description: "The engine of Code Mode."},
		guest.Custom("run", "Runs a script.", func(call *guest.Call, source string) (string, error) {
			return "", engine.run(call, source)
		}))
}

func main() {}
