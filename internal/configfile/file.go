// Package configfile reads config.toml.
package configfile

import (
	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/registry"
)

// Version is the newest format that this program reads.
const Version = 1

// A File is config.toml. docs/config.md describes each key.
type File struct {
	Version   int        `toml:"version"`
	WebSearch SearchMode `toml:"web_search"`
	Store     string     `toml:"store"`
	Audit     struct {
		File      string `toml:"file"`
		Arguments bool   `toml:"arguments"`
	} `toml:"audit"`
	Features struct {
		ImageGeneration     bool `toml:"image_generation"`
		StandaloneWebSearch bool `toml:"standalone_web_search"`
		ToolSuggest         bool `toml:"tool_suggest"`
		Apps                bool `toml:"apps"`
		Plugins             bool `toml:"plugins"`
		CodeMode            bool `toml:"code_mode"`
		CodeModeOnly        bool `toml:"code_mode_only"`
	} `toml:"features"`
	Provider struct {
		NamespaceTools  bool `toml:"namespace_tools"`
		Flat            bool `toml:"flat"`
		WebSearch       bool `toml:"web_search"`
		ImageGeneration bool `toml:"image_generation"`
	} `toml:"provider"`
	Model struct {
		Name            string     `toml:"name"`
		ReasoningEffort string     `toml:"reasoning_effort"`
		Images          bool       `toml:"images"`
		ToolSearch      bool       `toml:"tool_search"`
		Truncation      Truncation `toml:"truncation"`
	} `toml:"model"`
	Account struct {
		SignedIn bool   `toml:"signed_in"`
		Plan     string `toml:"plan"`
	} `toml:"account"`
	Sandbox struct {
		Mode  Preset   `toml:"mode"`
		Deny  []string `toml:"deny"`
		Read  []string `toml:"read"`
		Write []string `toml:"write"`
	} `toml:"sandbox"`
	Limits Limits `toml:"limits"`
	Engine struct {
		MemoryBudget    Size     `toml:"memory_budget"`
		IdleInstances   Count    `toml:"idle_instances"`
		ExtismInstances Count    `toml:"extism_instances"`
		IdleTimeout     Duration `toml:"idle_timeout"`
		PortableRewind  bool     `toml:"portable_rewind"`
		CompileInChild  bool     `toml:"compile_in_child"`
		CompileTimeout  Duration `toml:"compile_timeout"`
		CompileMemory   Size     `toml:"compile_memory"`
	} `toml:"engine"`
	Network struct {
		PrivateHosts []string `toml:"private_hosts"`
		CAFile       string   `toml:"ca_file"`
		Proxy        string   `toml:"proxy"`
	} `toml:"network"`
	Plugins struct {
		Signers []string `toml:"signers"`
	} `toml:"plugins"`
	Serve      Serve                `toml:"serve"`
	Extensions map[string]Extension `toml:"extensions"`
	MCPServers map[string]MCPServer `toml:"mcp_servers"`

	ToolSuggest ToolSuggest `toml:"tool_suggest"`
}

// Serve is the table of the MCP server.
type Serve struct {
	Only           []string          `toml:"only"`
	MaxMessage     Size              `toml:"max_message"`
	MaxCalls       Count             `toml:"max_calls"`
	MaxSessions    Count             `toml:"max_sessions"`
	SessionTimeout Duration          `toml:"session_timeout"`
	AskTimeout     Duration          `toml:"ask_timeout"`
	DrainTimeout   Duration          `toml:"drain_timeout"`
	Hosts          []string          `toml:"hosts"`
	Origins        []string          `toml:"origins"`
	Tokens         map[string]string `toml:"tokens"`
}

// Limits is a table of limits, each zero unless it is set.
type Limits struct {
	Module       Size     `toml:"module"`
	Memory       Size     `toml:"memory"`
	Timeout      Duration `toml:"timeout"`
	Message      Size     `toml:"message"`
	Nesting      Count    `toml:"nesting"`
	Log          Size     `toml:"log"`
	OpenFiles    Count    `toml:"open_files"`
	WrittenBytes Size     `toml:"written_bytes"`
	CreatedFiles Count    `toml:"created_files"`
	Items        Count    `toml:"items"`
	Store        Size     `toml:"store"`
}

// An Extension is the table of one extension.
type Extension struct {
	Enabled  *bool              `toml:"enabled"`
	Load     string             `toml:"load"`
	Allow    []Grant            `toml:"allow"`
	Settings map[string]Setting `toml:"settings"`
	Secrets  map[string]string  `toml:"secrets"`
	Limits   Limits             `toml:"limits"`
}

// An MCPServer is the table of one server. docs/mcp-servers.md describes each key.
type MCPServer struct {
	Enabled        *bool              `toml:"enabled"`
	Command        string             `toml:"command"`
	Args           []string           `toml:"args"`
	Cwd            string             `toml:"cwd"`
	Env            map[string]Setting `toml:"env"`
	EnvVars        []string           `toml:"env_vars"`
	Secrets        []string           `toml:"secrets"`
	URL            string             `toml:"url"`
	TokenEnv       string             `toml:"token_env"`
	Exposure       string             `toml:"exposure"`
	Parallel       bool               `toml:"parallel"`
	StartupTimeout Duration           `toml:"startup_timeout"`
	Timeout        Duration           `toml:"timeout"`
}

// Defaults returns what an empty file means: a provider, model and account
// that open every default gate.
func Defaults() File {
	var f File
	f.WebSearch.Value = registry.WebSearchLive
	f.Features.ImageGeneration, f.Features.StandaloneWebSearch = true, true
	f.Features.ToolSuggest, f.Features.Apps, f.Features.Plugins = true, true, true
	f.Provider.NamespaceTools, f.Provider.WebSearch, f.Provider.ImageGeneration = true, true, true
	f.Model.Images, f.Model.ToolSearch = true, true
	f.Model.Truncation.Value = abi.Truncation{Unit: abi.UnitTokens, Limit: 10_000}
	f.Account.SignedIn, f.Account.Plan = true, "api"
	f.Engine.CompileInChild = true
	return f
}
