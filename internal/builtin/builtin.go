// Package builtin holds the guests that are part of the program. After a change
// to one of them, or to package abi, run go generate here.
package builtin

//go:generate go run ./generate echo imagegen

import (
	"embed"
	"encoding/json"

	"github.com/klauspost/compress/zstd"

	"github.com/wasmhost/wasmhost/host/wasm"
)

//go:embed guests
var files embed.FS

// Names lists the built-in extensions, in the order in which they register.
var Names = []string{"echo", "imagegen"}

// A Record is kept beside each compressed module.
type Record struct {
	// Inputs is a hash of the source that the module was built from.
	Inputs      string           `json:"inputs"`
	Description wasm.Description `json:"description"`
}

// Read returns the record of a built-in guest.
func Read(name string) (record Record, err error) {
	data, err := files.ReadFile("guests/" + name + ".json")
	if err != nil {
		return record, err
	}
	err = json.Unmarshal(data, &record)
	return record, err
}

// Code returns the module of a built-in guest.
func Code(name string) ([]byte, error) {
	compressed, err := files.ReadFile("guests/" + name + ".wasm.zst")
	if err != nil {
		return nil, err
	}
	return zstd.DecodeTo(nil, compressed)
}

// Load returns a built-in guest. Nothing is unpacked until a call needs it.
func Load(engine *wasm.Engine, name string) (*wasm.Module, error) {
	record, err := Read(name)
	if err != nil {
		return nil, err
	}
	return engine.LoadLater(record.Description, func() ([]byte, error) { return Code(name) })
}
