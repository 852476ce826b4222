package extism

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/jsonio"
)

// userFunctions are those that hyper-mcp puts in UserModule.
var userFunctions = map[string]hostFunction{
	"list_roots":                   {none, i64, listRoots},
	"notify_logging_message":       {i64, none, notifyLog},
	"notify_progress":              {i64, none, notifyProgress},
	"notify_tool_list_changed":     {none, none, notifyTools},
	"create_elicitation":           {i64, i64, notServed("create_elicitation")},
	"create_message":               {i64, i64, notServed("create_message")},
	"notify_resource_updated":      {i64, none, notServed("notify_resource_updated")},
	"notify_prompt_list_changed":   {none, none, notServed("notify_prompt_list_changed")},
	"notify_resource_list_changed": {none, none, notServed("notify_resource_list_changed")},
}

func notServed(function string) func(request) uint64 {
	err := fmt.Errorf("the plugin called %s, which this host does not serve: it has no elicitation, sampling, prompts or resources for plugins", function)
	return func(r request) uint64 {
		r.call.Host.Trace(function, "", err)
		r.call.Stop(err)
		return 0
	}
}

func listRoots(r request) uint64 {
	type root struct {
		URI  string `json:"uri"`
		Name string `json:"name"`
	}
	roots := []root{}
	for _, dir := range r.call.Host.Roots() {
		roots = append(roots, root{(&url.URL{Scheme: "file", Path: dir}).String(), path.Base(dir)})
	}
	r.call.Host.Trace("list_roots", "", nil)
	return r.writeJSON(map[string][]root{"roots": roots})
}

// levels has those of MCP's that are not info.
var levels = map[string]abi.Level{
	"debug": abi.LevelDebug, "warning": abi.LevelWarn,
	"error": abi.LevelError, "critical": abi.LevelError, "alert": abi.LevelError, "emergency": abi.LevelError,
}

func notifyLog(r request) uint64 {
	var message struct {
		Level, Logger string
		Data          json.RawMessage
	}
	r.decode("notify_logging_message", r.read(0), &message)
	text, isString := jsonio.Unquote(message.Data)
	if !isString {
		text = string(message.Data)
	}
	if message.Logger != "" {
		text = message.Logger + ": " + text
	}
	r.call.Host.Log(cmp.Or(levels[message.Level], abi.LevelInfo), text)
	return 0
}

func notifyProgress(r request) uint64 {
	var report struct {
		Progress, Total float64
		Message         string
	}
	r.decode("notify_progress", r.read(0), &report)
	r.call.Host.Progress(r.ctx, abi.Progress{Done: report.Progress, Total: report.Total, Message: report.Message})
	return 0
}

func notifyTools(r request) uint64 {
	r.call.Host.Trace("notify_tool_list_changed", "", nil)
	r.call.Host.ToolsChanged()
	return 0
}
