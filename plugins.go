package wasmhost

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/builtin"
	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/internal/secretfile"
	"github.com/wasmhost/wasmhost/registry"
)

// Installer returns the installer of the host's home. Sessions see what it
// changes from their next step, as they do what other processes change.
func (h *Host) Installer() *install.Installer { return h.plugins.installer }

// plugins is the tool contributor of the installed plugins.
type plugins struct {
	host      *Host
	installer *install.Installer

	mu      sync.Mutex
	secrets files.Watch
	listed  []*install.Plugin
	bound   map[*install.Plugin]Loaded
	set     *wasm.Set // nil if it is out of date
	// added has what [Host.Load] gave to plugins, by their ID.
	added map[string]Extension
}

func (h *Host) openPlugins() error {
	installer, err := install.New(install.Config{
		Home: h.config.Home, Engine: h.engine, CacheDir: h.config.Engine.CacheDir, Network: h.config.Engine.Network,
		DockerConfig: h.config.DockerConfig, Downloading: h.config.Downloading, Building: h.config.Building, Signers: h.config.Signers, Others: h.otherTools,
		PurgeStore: h.purgeStore,
	})
	h.plugins = &plugins{host: h, installer: installer, bound: map[*install.Plugin]Loaded{}, added: map[string]Extension{}}
	return err
}

func pluginID(home, name string) (string, error) {
	h, err := Open(context.Background(), Config{Home: home})
	if err != nil {
		return "", err
	}
	defer h.Close()
	plugin, err := h.Installer().Find(name)
	if err != nil {
		return "", err
	}
	return plugin.ID, nil
}

// otherTools returns the tools of the extensions that are not plugins. A
// disabled one keeps its name, and a built-in one its tools too.
func (h *Host) otherTools() map[string][]registry.Name {
	tools := map[string][]registry.Name{}
	for _, extension := range h.config.Extensions {
		if _, err := extension.identify(); err == nil {
			tools[extension.Name] = nil
		}
	}
	for _, name := range builtin.Names {
		record, _ := builtin.Read(name)
		manifest := record.Description.Manifest
		for _, tool := range manifest.Tools {
			tools[name] = append(tools[name], registry.Name{Namespace: cmp.Or(manifest.Namespace, manifest.Name), Name: tool.Name})
		}
	}
	for _, loaded := range h.notInstalled() {
		for _, executor := range loaded.Tools() {
			tools[loaded.Config.Name] = append(tools[loaded.Config.Name], executor.Name())
		}
	}
	for _, server := range h.MCPServers() {
		tools[server.Name] = append(tools[server.Name], registry.Name{Namespace: server.Name})
	}
	return tools
}

func (p *plugins) Tools() []registry.Executor {
	set, _ := p.current()
	return set.Tools()
}

func (p *plugins) StepTools(ctx context.Context, stores registry.Stores) ([]registry.Executor, error) {
	set, err := p.current()
	if err != nil {
		return nil, err
	}
	return set.StepTools(ctx, stores)
}

// current returns the plugins as the home has them now. If it cannot be read
// there are none, since a grant may have been revoked.
func (p *plugins) current() (*wasm.Set, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	listed, err := p.installer.List()
	newSecrets := len(listed) > 0 && p.secrets.Changed(secretfile.Path(p.host.config.Home))
	if newSecrets || p.set == nil || !slices.Equal(listed, p.listed) {
		p.rebuild(listed, newSecrets)
	}
	return p.set, err
}

// rebuild makes a new set, since steps may be reading the old one.
func (p *plugins) rebuild(listed []*install.Plugin, stale bool) {
	old := p.bound
	p.listed, p.bound, p.set = listed, map[*install.Plugin]Loaded{}, &wasm.Set{}
	for _, plugin := range listed {
		loaded, known := old[plugin]
		var err error
		if known && !stale {
			delete(old, plugin)
		} else if loaded, err = p.bind(plugin, p.added[plugin.ID]); err != nil {
			p.set.Fail("the plugin "+plugin.Name, err)
			continue
		}
		p.bound[plugin] = loaded
		p.set.Put(loaded.Extension)
	}
	for _, loaded := range old {
		loaded.close()
	}
}

func (p *plugins) bind(plugin *install.Plugin, added Extension) (Loaded, error) {
	added.Name, added.Installed = plugin.Name, true
	binding, err := p.host.bindingOf(plugin.ID, added)
	if err != nil {
		return Loaded{}, err
	}
	binding.Namespace, binding.Allow = plugin.Namespace, slices.Concat(plugin.Grants, added.Allow)
	binding.Settings = map[string]string{}
	maps.Copy(binding.Settings, plugin.Settings)
	maps.Copy(binding.Settings, added.Settings)
	binding.Hint = func(grant string) string {
		return "`wasmhost grant " + plugin.Name + " " + printable.ShellWord(grant) + "`"
	}
	usual, accepted := p.host.engine.Limits(), plugin.Module.Manifest.Limits
	binding.Limits.Memory = cmp.Or(added.Limits.Memory, max(usual.Memory, accepted.MemoryBytes))
	binding.Limits.Timeout = cmp.Or(added.Limits.Timeout, max(usual.Timeout, time.Duration(accepted.TimeoutMS)*time.Millisecond))

	module, err := p.installer.Load(plugin)
	if err != nil {
		return Loaded{}, err
	}
	extension, err := module.Bind(binding)
	if err != nil {
		module.Close()
		return Loaded{}, err
	}
	return Loaded{Extension: extension, Config: added}, nil
}

// add gives a plugin more than is stored, for the life of the host.
func (p *plugins) add(added Extension) (Loaded, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	plugin, err := p.installer.Find(added.Name)
	if err != nil {
		return Loaded{}, err
	}
	loaded, err := p.bind(plugin, added)
	if err != nil {
		return Loaded{}, err
	}
	p.added[plugin.ID] = added
	if old, ok := p.bound[plugin]; ok {
		old.close()
	}
	p.bound[plugin], p.set = loaded, nil
	return loaded, nil
}

func (p *plugins) loaded() (all []Loaded) {
	_, _ = p.current() // plans report the error
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, plugin := range p.listed {
		if loaded, ok := p.bound[plugin]; ok {
			all = append(all, loaded)
		}
	}
	return all
}

func (p *plugins) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rebuild(nil, false)
	p.installer.Close()
}
