package wasm

import (
	"context"
	"errors"
	"fmt"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/codecache"
	"github.com/wasmhost/wasmhost/internal/rewrite"
)

// readManifest takes the manifest from the stamp, from the cache, or from the guest.
func (m *Module) readManifest(ctx context.Context, stamp []byte) (manifest abi.Manifest, err error) {
	limits := m.engine.limits
	if stamp != nil {
		if int64(len(stamp)) > limits.Message {
			return manifest, limits.messageError("the stamped manifest", len(stamp))
		}
		if err := abi.Unmarshal(stamp, &manifest, limits.Nesting); err != nil {
			return manifest, fmt.Errorf("the stamped manifest is malformed; build the module again: %w", err)
		}
		return manifest, checkManifest(&manifest)
	}
	entry := codecache.Open(m.engine.cacheDir, m.description.Digest, rewrite.Version)
	if abi.Unmarshal(entry.Manifest(), &manifest, 0) == nil && checkManifest(&manifest) == nil {
		return manifest, nil
	}
	if manifest, err = m.describe(ctx); err != nil {
		return manifest, err
	}
	entry.StoreManifest(abi.Marshal(&manifest))
	return manifest, nil
}

func (m *Module) describe(ctx context.Context) (manifest abi.Manifest, err error) {
	if err := m.Compile(ctx); err != nil {
		return manifest, err
	}
	var failure abi.Output
	v := &invocation{extension: &Extension{module: m, limits: m.engine.limits}}
	if err = v.ask(ctx, abi.ExportDescribe, nil, &manifest, &failure); err == nil && failure.Error != nil {
		err = errors.New(failure.Error.Message)
	}
	if err != nil {
		return manifest, fmt.Errorf("the module could not describe itself: %w", err)
	}
	return manifest, checkManifest(&manifest)
}
