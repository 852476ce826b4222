// Package embedded reads the guests that a package embeds in its folder guests,
// where the command in generate writes them.
package embedded

import (
	"encoding/json"
	"io/fs"

	"github.com/klauspost/compress/zstd"

	"github.com/wasmhost/wasmhost/host/wasm"
)

// A Record is kept beside each compressed module.
type Record struct {
	// Inputs is a hash of the source that the module was built from.
	Inputs      string           `json:"inputs"`
	Description wasm.Description `json:"description"`
}

// Read returns the record of a guest.
func Read(files fs.FS, name string) (record Record, err error) {
	data, err := fs.ReadFile(files, "guests/"+name+".json")
	if err != nil {
		return record, err
	}
	err = json.Unmarshal(data, &record)
	return record, err
}

// Code returns the module of a guest.
func Code(files fs.FS, name string) ([]byte, error) {
	compressed, err := fs.ReadFile(files, "guests/"+name+".wasm.zst")
	if err != nil {
		return nil, err
	}
	return zstd.DecodeTo(nil, compressed)
}

// Load returns a guest. Nothing is unpacked until a call needs it.
func Load(engine *wasm.Engine, files fs.FS, name string) (*wasm.Module, error) {
	record, err := Read(files, name)
	if err != nil {
		return nil, err
	}
	return engine.LoadLater(record.Description, func() ([]byte, error) { return Code(files, name) })
}
