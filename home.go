package wasmhost

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/codemode"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/audit"
	"github.com/wasmhost/wasmhost/internal/configfile"
	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/registry"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

// ReadHome returns the configuration in a home folder's config.toml and
// hooks.json, over the command line's defaults. Neither file has to exist, and
// an empty home gives just the defaults. docs/config.md describes the keys.
//
// The workspace, Getenv and the engine's CacheDir are left for the caller.
func ReadHome(home string) (config Config, err error) {
	if home == "" {
		return configure(configfile.Defaults(), "")
	}
	if home, err = filepath.Abs(home); err != nil {
		return config, err
	}
	path := filepath.Join(home, "config.toml")
	if config, err = readConfig(path); err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	if config.Hooks, err = host.LoadHooks(filepath.Join(home, "hooks.json")); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return config, err
}

func readConfig(path string) (Config, error) {
	file, err := configfile.Read(path)
	if err != nil {
		return Config{}, err
	}
	return configure(file, filepath.Dir(path))
}

func configure(file configfile.File, home string) (config Config, err error) {
	config = Config{
		Home: home, Sandbox: file.Sandbox.Mode.Value, Deny: file.Sandbox.Deny, Signers: file.Plugins.Signers,
		Store: file.Store, Audit: Audit(file.Audit),
		Engine: wasm.Config{
			Limits:       limitsOf(file.Limits),
			MemoryBudget: file.Engine.MemoryBudget.Value, PortableRewind: file.Engine.PortableRewind,
			IdleInstances: file.Engine.IdleInstances.Value, IdleTimeout: file.Engine.IdleTimeout.Value,
			ExtismInstances: file.Engine.ExtismInstances.Value,
			Compiler: wasm.Compiler{
				InChild: file.Engine.CompileInChild, Timeout: file.Engine.CompileTimeout.Value, Memory: file.Engine.CompileMemory.Value,
			},
		},
		Facts: registry.Facts{
			Features: map[string]bool{
				registry.FeatureImageGeneration:     file.Features.ImageGeneration,
				registry.FeatureStandaloneWebSearch: file.Features.StandaloneWebSearch,
				registry.FeatureToolSuggest:         file.Features.ToolSuggest,
				registry.FeatureApps:                file.Features.Apps,
				registry.FeaturePlugins:             file.Features.Plugins,
			},
			Provider:  registry.Provider(file.Provider),
			Model:     registry.Model{Images: file.Model.Images, ToolSearch: file.Model.ToolSearch},
			Account:   registry.Account(file.Account),
			WebSearch: file.WebSearch.Value,
		},
		Turn: host.TurnConfig{Model: file.Model.Name, ReasoningEffort: file.Model.ReasoningEffort, Truncation: file.Model.Truncation.Value},
	}
	config.Serve, config.TokenEnv = serveOf(file.Serve, config.Turn), file.Serve.Tokens
	if features := file.Features; features.CodeMode || features.CodeModeOnly {
		config.CodeMode = &codemode.Config{Only: features.CodeModeOnly}
	}
	for _, list := range []struct {
		access sandboxfs.Access
		paths  []string
	}{{sandboxfs.Read, file.Sandbox.Read}, {sandboxfs.Write, file.Sandbox.Write}} {
		for _, path := range list.paths {
			if !filepath.IsAbs(path) {
				return config, fmt.Errorf("sandbox.%s: %q is not an absolute path: write it in full, with no ~", list.access, path)
			}
			config.Paths = append(config.Paths, sandboxfs.Entry{Path: path, Access: list.access})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(file.Extensions)) {
		extension, err := extensionOf(name, file.Extensions[name], home)
		if err != nil {
			return config, fmt.Errorf("extensions.%s: %w", name, err)
		}
		config.Extensions = append(config.Extensions, extension)
	}
	if config.MCPServers, err = serversOf(file.MCPServers, home); err != nil {
		return config, err
	}
	if config.ToolSuggest, err = toolSuggestOf(file.ToolSuggest, home); err != nil {
		return config, err
	}
	if config.Audit.File != audit.Stderr {
		if config.Audit.File, err = inHome(home, config.Audit.File); err != nil {
			return config, fmt.Errorf("audit.file: %w", err)
		}
	}
	config.Engine.Network, err = networkOf(file, home)
	return config, err
}

// inHome resolves a path of the configuration, which never depends on where
// the program was started.
func inHome(home, path string) (string, error) {
	switch {
	case strings.HasPrefix(path, "~"):
		return "", fmt.Errorf("~ is not expanded in %q: write the path in full", path)
	case strings.ContainsFunc(path, unicode.IsControl):
		return "", fmt.Errorf("%q has a control character: put a path with backslashes in single quotes, or write it with /", path)
	case path == "" || filepath.IsAbs(path):
		return path, nil
	}
	return filepath.Join(home, path), nil
}

func extensionOf(name string, table configfile.Extension, home string) (extension Extension, err error) {
	extension = Extension{
		Name: name, Disabled: table.Enabled != nil && !*table.Enabled,
		Settings: map[string]string{}, SecretEnv: table.Secrets, Limits: limitsOf(table.Limits),
		Hint: func(grant string) string { return fmt.Sprintf("%q in extensions.%s.allow of config.toml", grant, name) },
	}
	for _, grant := range table.Allow {
		extension.Allow = append(extension.Allow, grant.Value)
	}
	for key, setting := range table.Settings {
		extension.Settings[key] = setting.Value
	}
	if extension.Path, err = inHome(home, table.Load); err == nil {
		_, err = extension.identify()
	}
	return extension, err
}

func limitsOf(l configfile.Limits) wasm.Limits {
	return wasm.Limits{
		Module: l.Module.Value, Memory: l.Memory.Value, Timeout: l.Timeout.Value, Message: l.Message.Value,
		Nesting: l.Nesting.Value, Log: l.Log.Value, OpenFiles: l.OpenFiles.Value, WrittenBytes: l.WrittenBytes.Value,
		CreatedFiles: l.CreatedFiles.Value, Items: l.Items.Value, Store: l.Store.Value,
	}
}

func networkOf(file configfile.File, home string) (network wasm.Network, err error) {
	network.PrivateHosts = file.Network.PrivateHosts
	if proxy := file.Network.Proxy; proxy != "" {
		// The text is left out of the error, since it may hold a password.
		if network.Proxy, err = url.Parse(proxy); err != nil || network.Proxy.Host == "" {
			return network, errors.New(`network.proxy is not a URL such as "http://proxy.example.com:3128"`)
		}
	}
	if file.Network.CAFile != "" {
		if network.RootCAs, err = readAuthorities(home, file.Network.CAFile); err != nil {
			return network, fmt.Errorf("network.ca_file: %w", err)
		}
	}
	return network, nil
}

// readAuthorities returns the system's certificate authorities and those in a file.
func readAuthorities(home, path string) (*x509.CertPool, error) {
	path, err := inHome(home, path)
	if err != nil {
		return nil, err
	}
	pem, err := files.Read(path, configfile.MaxBytes)
	if err != nil {
		return nil, err
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !pool.AppendCertsFromPEM(bytes.TrimPrefix(pem, []byte("\uFEFF"))) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", path)
	}
	return pool, nil
}
