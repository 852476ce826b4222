package wasmhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/builtin"
	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/internal/grant"
)

// An Extension says where a module is, and what it is given.
type Extension struct {
	// Name is what the user calls it, by default the last part of Path. With
	// neither Path nor Module, it names the built-in extension to configure.
	Name string
	// Path is a .wasm file, or a folder of source, which is built first.
	// Guests cannot write to it in sessions that are opened afterwards.
	Path string
	// Module, if set, is used instead of reading Path. It stays the caller's to close.
	Module *wasm.Module
	// Installed says that Name is that of a plugin, which needs no loading. The
	// fields below then add to what the home has for it, and are not stored.
	Installed bool
	// Disabled leaves it out.
	Disabled bool

	// Allow has its grants. A built-in extension also has all that it needs.
	// An absolute path here reaches outside the workspace.
	Allow    []string
	Settings map[string]string
	// Secrets gives values by name, and SecretEnv names an environment variable
	// for each. They come before those stored in the home.
	Secrets   map[string]func(context.Context) (string, error)
	SecretEnv map[string]string
	Limits    wasm.Limits
	// Hint words how the user can give it a missing grant; see [wasm.Binding].
	Hint func(grant string) string
}

// A Loaded is an extension of a host.
type Loaded struct {
	*wasm.Extension
	// Config is what it was loaded with, its Name filled in and its Path absolute.
	Config Extension

	hasSecrets bool
}

func (e Extension) isBuiltIn() bool { return e.Path == "" && e.Module == nil }

// identify completes e, and returns the identity that keys its stores and
// secrets. That comes from where the module is, never from what it says.
func (e *Extension) identify() (id string, err error) {
	switch {
	case e.Installed:
		return "", fmt.Errorf("the plugin %s is loaded from the home: to give it more, pass it to Host.Load", e.Name)
	case e.isBuiltIn() && !slices.Contains(builtin.Names, e.Name):
		return "", fmt.Errorf("there is no extension %q: the built-in ones are %s, and any other needs the path of its module",
			e.Name, strings.Join(builtin.Names, " and "))
	case e.isBuiltIn():
		return "builtin:" + e.Name, nil
	case e.Path == "" && e.Name == "":
		return "", errors.New("an extension with a Module needs a Name or a Path")
	case e.Path == "":
		return "module:" + e.Name, nil
	}
	if e.Path, err = filepath.Abs(e.Path); err != nil {
		return "", err
	}
	e.Name = cmp.Or(e.Name, strings.TrimSuffix(filepath.Base(e.Path), ".wasm"))
	return "file:" + e.Path, nil
}

func (h *Host) loadConfigured(ctx context.Context) error {
	var all []Extension
	for _, name := range builtin.Names {
		all = append(all, Extension{Name: name})
	}
	for _, extension := range h.config.Extensions {
		if i := slices.Index(builtin.Names, extension.Name); i >= 0 && extension.isBuiltIn() {
			all[i] = extension
		} else {
			all = append(all, extension)
		}
	}
	for _, extension := range all {
		id, err := extension.identify()
		if err != nil {
			return err
		}
		if extension.Disabled {
			continue
		}
		if _, err := h.Load(ctx, extension); err != nil {
			h.setOf(extension).Fail(id, err)
		}
	}
	return ctx.Err()
}

func (h *Host) setOf(extension Extension) *wasm.Set {
	if extension.isBuiltIn() {
		return &h.builtIn
	}
	return &h.byHand
}

// Load adds an extension, or replaces the one from the same place. Sessions see
// it from their next step. After an error, nothing has changed.
func (h *Host) Load(ctx context.Context, extension Extension) (loaded Loaded, err error) {
	if extension.Installed && !extension.Disabled {
		return h.plugins.add(extension)
	}
	id, err := extension.identify()
	if err != nil {
		return loaded, err
	}
	if extension.Disabled {
		return loaded, fmt.Errorf("%s is disabled", extension.Name)
	}
	binding, err := h.bindingOf(id, extension)
	if err != nil {
		return loaded, err
	}
	module := extension.Module
	switch {
	case extension.isBuiltIn():
		binding.Allow = append(slices.Clone(binding.Allow), grant.Requested)
		module, err = builtin.Load(h.engine, extension.Name)
	case module == nil:
		module, err = h.ReadModule(ctx, extension.Path)
	}
	if err != nil {
		return loaded, err
	}
	if module.Description().Kind != wasm.Native {
		binding.Namespace = extension.Name // it has no manifest to give one
	}
	loaded.Config, loaded.hasSecrets = extension, len(binding.Secrets) > 0
	if loaded.Extension, err = module.Bind(binding); err != nil {
		if extension.Module == nil {
			module.Close()
		}
		return Loaded{}, err
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	h.setOf(extension).Put(loaded.Extension)
	if i := h.indexOf(id); i >= 0 {
		h.loaded[i].close()
		h.loaded[i] = loaded
	} else {
		h.loaded = append(h.loaded, loaded)
	}
	return loaded, nil
}

func (h *Host) bindingOf(id string, extension Extension) (binding wasm.Binding, err error) {
	binding = wasm.Binding{
		ID: id, Allow: extension.Allow, Join: h.mostAccess(),
		Settings: extension.Settings, Limits: extension.Limits, Hint: extension.Hint,
	}
	if binding.Secrets, err = h.secretsOf(id, extension); err != nil {
		return binding, err
	}
	if trace := h.config.Trace; trace != nil {
		binding.Trace = func(t wasm.Trace) { trace(extension.Name, t) }
	}
	return binding, nil
}

// Unload removes the extension with that ID from the next step on. Calls under
// way go on to their end. A plugin stays until it is uninstalled.
func (h *Host) Unload(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.builtIn.Remove(id)
	h.byHand.Remove(id)
	if i := h.indexOf(id); i >= 0 {
		h.loaded[i].close()
		h.loaded = slices.Delete(h.loaded, i, i+1)
	}
}

func (h *Host) indexOf(id string) int {
	return slices.IndexFunc(h.loaded, func(l Loaded) bool { return l.ID() == id })
}

func (l Loaded) close() {
	if l.Config.Module == nil {
		l.Module().Close()
	}
}

// Extensions returns the extensions, in the order in which they were first
// loaded, and then the plugins.
func (h *Host) Extensions() []Loaded { return append(h.notInstalled(), h.plugins.loaded()...) }

func (h *Host) notInstalled() []Loaded {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.loaded)
}

// ReadModule loads a .wasm file, or builds and loads a folder of source,
// without making an extension of it.
func (h *Host) ReadModule(ctx context.Context, path string) (*wasm.Module, error) {
	code, err := h.readCode(ctx, path)
	if err != nil {
		return nil, err
	}
	return h.engine.Load(ctx, code)
}

func (h *Host) readCode(ctx context.Context, path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errors.New("there is no such file or folder")
	case err != nil:
		return nil, err
	case info.IsDir():
		if h.config.Building != nil {
			defer h.config.Building(path)()
		}
		return build.Any(ctx, path, h.config.Engine.CacheDir)
	}
	code, err := files.Read(path, h.engine.Limits().Module)
	if errors.Is(err, files.ErrTooLarge) {
		err = fmt.Errorf("%w (limits.module)", err)
	}
	return code, err
}
