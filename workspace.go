package wasmhost

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/registry"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

// Environment returns a workspace with the host's sandbox context for it. An
// empty one means the host's own.
func (h *Host) Environment(workspace string) (environment registry.Environment, err error) {
	environment.ID = host.LocalEnvironment
	if workspace = cmp.Or(workspace, h.config.Workspace); workspace != "" {
		if info, err := os.Stat(workspace); err != nil || !info.IsDir() {
			return environment, fmt.Errorf("the workspace %q is not a folder: name one that exists", workspace)
		}
		if environment.Dir, err = filepath.Abs(workspace); err != nil {
			return environment, err
		}
	}
	context, err := h.config.Sandbox.Context(environment.Dir)
	if err != nil {
		return environment, err
	}
	for _, entry := range h.config.Paths {
		if entry.Access == sandboxfs.Write {
			entry.Access = h.mostAccess()
		}
		context = context.With(entry)
	}
	environment.Context = h.protect(context)
	return environment, environment.Context.Validate()
}

func (h *Host) mostAccess() sandboxfs.Access {
	if h.config.Sandbox == sandboxfs.ReadOnly {
		return sandboxfs.Read
	}
	return sandboxfs.Write
}

// protect adds the rules that hold in every context of this host.
func (h *Host) protect(context sandboxfs.Context) sandboxfs.Context {
	context = context.Clone()
	context.DenyGlobs = append(context.DenyGlobs, h.config.Deny...)
	context.Forbidden = append(context.Forbidden, h.forbidden...)
	// A guest that could change a module would run with that module's grants next time.
	for _, extension := range h.config.Extensions {
		if path, err := filepath.Abs(extension.Path); extension.Path != "" && err == nil {
			context.ReadOnlyPaths = append(context.ReadOnlyPaths, path)
		}
	}
	for _, loaded := range h.notInstalled() {
		if path := loaded.Config.Path; path != "" && !slices.Contains(context.ReadOnlyPaths, path) {
			context.ReadOnlyPaths = append(context.ReadOnlyPaths, path)
		}
	}
	for _, server := range slices.Concat(h.config.MCPServers, h.MCPServers()) {
		context.ReadOnlyPaths = append(context.ReadOnlyPaths, server.programs()...)
	}
	return context
}
