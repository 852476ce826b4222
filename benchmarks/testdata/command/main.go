// Command is a WASI command with the libraries of guests/echo, and so its size.
// It prints its first argument.
package main

import (
	"encoding/json"
	"os"
	"runtime/debug"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/wasmhost/wasmhost/abi"
)

func main() {
	var (
		call      abi.ToolCall
		arguments map[string]string
	)
	_ = abi.Unmarshal(abi.Marshal(&abi.ToolCall{Payload: abi.Payload{Text: os.Args[1]}}), &call, 0)
	if json.Unmarshal([]byte(call.Payload.Text), &arguments) != nil {
		schema, _ := jsonschema.For[abi.ToolCall](nil)
		_ = json.NewEncoder(os.Stderr).Encode(schema)
		os.Stderr.Write(append(debug.Stack(), abi.Marshal(&abi.Manifest{})...))
		os.Exit(1)
	}
	_ = json.NewEncoder(os.Stdout).Encode(arguments)
}
