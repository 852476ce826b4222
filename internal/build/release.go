package build

import (
	"context"
	"fmt"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/rewrite"
)

// A Release is a module that has passed the checks of loading.
type Release struct {
	// Code has the manifest stamped into it.
	Code []byte
	// Module is the same guest, loaded before it was stamped. It is the caller's to close.
	Module *wasm.Module
	// Warnings say what is likely to be a mistake, and is no reason to refuse it.
	Warnings []string
}

// Checked builds the user's own source, as [Any] does, and has the guest describe itself.
func Checked(ctx context.Context, engine *wasm.Engine, dir, cacheDir string) (release Release, err error) {
	if release.Code, err = Any(ctx, dir, cacheDir); err != nil {
		return release, err
	}
	if release.Module, err = engine.Load(ctx, release.Code); err != nil {
		return release, err
	}
	description := release.Module.Description()
	if description.Kind != wasm.Native {
		return release, nil // it has no manifest of its own
	}
	manifest := &description.Manifest
	if release.Warnings, err = undeclared(ctx, dir, release.Code, manifest); err == nil {
		release.Code, err = rewrite.AppendCustom(release.Code, abi.ManifestSection, abi.Marshal(manifest))
	}
	if err != nil {
		release.Module.Close()
		return Release{}, err
	}
	for _, tool := range manifest.Tools {
		if tool.Description == "" {
			release.Warnings = append(release.Warnings, fmt.Sprintf("the tool %s has no description, which is how a model knows when to call it", tool.Name))
		}
	}
	return release, nil
}
