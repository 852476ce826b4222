// Package builtin holds the extensions that are part of the program. After a
// change to one of them, or to package abi, run go generate ./... .
package builtin

//go:generate go run ../embedded/generate echo imagegen

import (
	"embed"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/embedded"
)

//go:embed guests
var files embed.FS

// Names lists the built-in extensions, in the order in which they register.
var Names = []string{"echo", "imagegen"}

// Read returns the record of a built-in guest.
func Read(name string) (embedded.Record, error) { return embedded.Read(files, name) }

// Code returns the module of a built-in guest.
func Code(name string) ([]byte, error) { return embedded.Code(files, name) }

// Load returns a built-in guest. Nothing is unpacked until a call needs it.
func Load(engine *wasm.Engine, name string) (*wasm.Module, error) {
	return embedded.Load(engine, files, name)
}
