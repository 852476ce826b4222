// Generate builds the named guests of the repository into ./guests, where
// a package embeds them. One whose source has not changed is left alone.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/embedded"
)

func main() {
	for _, name := range os.Args[1:] {
		if err := generate(context.Background(), name); err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
}

func generate(ctx context.Context, name string) error {
	source := filepath.Join("..", "..", "guests", name)
	inputs, err := build.GoInputs(ctx, source)
	if err != nil {
		return err
	}
	if old, err := embedded.Read(os.DirFS("."), name); err == nil && old.Inputs == inputs {
		return nil
	}
	code, err := build.GoStripped(ctx, source)
	if err != nil {
		return err
	}
	engine, err := wasm.NewEngine(wasm.Config{})
	if err != nil {
		return err
	}
	defer engine.Close()
	module, err := engine.Load(ctx, code)
	if err != nil {
		return err
	}
	record, err := json.MarshalIndent(embedded.Record{Inputs: inputs, Description: module.Description()}, "", "\t")
	if err != nil {
		return err
	}
	compressor, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	if err != nil {
		return err
	}
	stem := filepath.Join("guests", name)
	return errors.Join(
		os.WriteFile(stem+".wasm.zst", compressor.EncodeAll(code, nil), 0o644),
		os.WriteFile(stem+".json", append(record, '\n'), 0o644))
}
