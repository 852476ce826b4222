package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/host/codemode"
	"github.com/wasmhost/wasmhost/internal/units"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

// options are the flags that commands share.
type options struct {
	load, allow, set, secret, deny      []string
	workspace, sandbox, timeout, memory string
	audit                               string
	trace                               bool
	// skipBroken makes a module that --load cannot load a warning.
	skipBroken bool
	// byHand is what --load named, once a host is open.
	byHand []wasmhost.Extension
	// codeMode, if set, replaces the configuration's.
	codeMode *codemode.Config
	// noCodeMode switches the configuration's off.
	noCodeMode bool
}

const traceUsage = "show each host call and its verdict on stderr, then the time, memory and grants used"

func (o *options) addSandboxFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&o.allow, "allow", nil, "give a `GRANT`: read[:PATH], write[:PATH], net:HOST, secret:NAME@HOST, storage,\nhistory, or requested for all that the module needs (repeatable)")
	flags.StringVar(&o.workspace, "workspace", "", "the `DIR` that tools work in (default: the current one)")
	flags.StringVar(&o.sandbox, "sandbox", "", "the `PRESET` that caps all grants: read-only or workspace-write (default)")
	flags.StringArrayVar(&o.deny, "deny", nil, "deny the paths that match a `GLOB`, whatever is granted (repeatable)")
	flags.StringVar(&o.timeout, "timeout", "", "the `TIME` that a call may take (default 60s)")
	flags.StringVar(&o.memory, "memory", "", "the `SIZE` of memory that a guest may use (default 256MiB)")
	flags.BoolVar(&o.trace, "trace", false, traceUsage)
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	o.addSandboxFlags(flags)
	flags.StringArrayVar(&o.load, "load", nil, "load a .wasm `FILE`, or a folder of source (repeatable; with several, each\n--allow, --set and --secret starts with EXTENSION=)")
	flags.StringVar(&o.audit, "audit", "", "append a line of JSON for each call to this `FILE`, or with - to stderr")
	flags.StringArrayVar(&o.set, "set", nil, "give a setting, as `KEY=VALUE` (repeatable)")
	flags.StringArrayVar(&o.secret, "secret", nil, "bind a secret to an environment variable, as `NAME=ENV_VAR` (repeatable)")
}

func (o *options) addCodeModeFlag(flags *pflag.FlagSet) {
	flags.BoolFunc("code-mode", "offer exec and wait, by which scripts call the tools, in place of the tools", func(text string) error {
		on, err := strconv.ParseBool(text)
		if o.codeMode, o.noCodeMode = nil, !on; on {
			o.codeMode = &codemode.Config{Only: true}
		}
		return err
	})
}

// homeDirs returns the folders of the configuration and of compiled code. Each
// is empty if the system names none.
func homeDirs() (home, cache string) {
	if home = os.Getenv("WASMHOST_HOME"); home != "" {
		cache = filepath.Join(home, "cache")
	} else {
		home, cache = beneath(os.UserConfigDir), beneath(os.UserCacheDir)
	}
	return home, cmp.Or(os.Getenv("WASMHOST_CACHE"), cache)
}

func beneath(base func() (string, error)) string {
	dir, err := base()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "wasmhost")
}

// config returns the home's configuration with the flags over it.
func (o *options) config() (wasmhost.Config, error) {
	home, cache := homeDirs()
	config, err := wasmhost.ReadHome(home)
	if err != nil {
		return config, err
	}
	config.Getenv, config.Engine.CacheDir = os.Getenv, cache
	config.Engine.Logger = slog.New(slog.NewTextHandler(os.Stderr, nil))
	config.Engine.Compiling = func(name string) func() {
		return working("Compiling " + cmp.Or(name, "the module") + " (only this once)")
	}
	config.Building = func(dir string) func() { return working("Building " + filepath.Base(dir)) }
	config.DockerConfig, config.Downloading = dockerConfig(), downloadBar
	if o.trace {
		config.Trace = printTrace
	}
	userHome, _ := os.UserHomeDir()
	config.Workspace = cmp.Or(o.workspace, inferWorkspace(".", userHome))
	config.Sandbox = cmp.Or(sandboxfs.Preset(o.sandbox), config.Sandbox)
	config.Store = cmp.Or(strings.TrimSpace(os.Getenv("WASMHOST_STORE")), config.Store)
	config.Audit.File = cmp.Or(o.audit, config.Audit.File)
	if config.CodeMode = cmp.Or(o.codeMode, config.CodeMode); o.noCodeMode {
		config.CodeMode = nil
	}
	config.Deny = append(config.Deny, o.deny...)

	limits := &config.Engine.Limits
	if o.timeout != "" {
		if limits.Timeout, err = units.ParseDuration(o.timeout); err != nil {
			return config, fmt.Errorf("--timeout: %w", err)
		}
	}
	if o.memory != "" {
		if limits.Memory, err = units.ParseBytes(o.memory); err != nil {
			return config, fmt.Errorf("--memory: %w", err)
		}
	}
	return config, nil
}
