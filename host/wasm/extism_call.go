package wasm

import (
	"context"
	"errors"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/extism"
	"github.com/wasmhost/wasmhost/internal/parts"
	"github.com/wasmhost/wasmhost/internal/sandbox"
	"github.com/wasmhost/wasmhost/internal/wasi"
	"github.com/wasmhost/wasmhost/registry"
)

// A pluginCall is an invocation of an Extism plugin, and its [extism.Host].
type pluginCall struct {
	invocation
	// resident is nil if the instance is for this call alone.
	resident                  *sandbox.Resident
	readSetting, toolsChanged bool
}

// callPlugin runs a tool in the session's instance.
func (x *Extension) callPlugin(ctx context.Context, name string, call *registry.Call) (registry.Output, error) {
	if x.plugin.unusable != nil {
		return registry.Output{}, x.plugin.unusable
	}
	convention := x.module.convention()
	export, input, err := convention.CallRequest(name, call.Payload.Text, call.CallID)
	if err != nil {
		return registry.Output{}, err
	}
	v := &pluginCall{invocation: invocation{extension: x, call: call}}
	if s := x.seatIn(call.Stores); s != nil {
		if v.resident, err = s.take(ctx, x); err != nil {
			return registry.Output{}, err
		}
		defer s.leave(ctx, v)
		if v.resident.Evicted() && call.Emitter != nil {
			call.Emitter.Log(abi.Log{Level: abi.LevelWarn, Message: "the plugin starts afresh: its instance was freed " +
				"to make room for others (engine.extism_instances, engine.memory_budget)"})
		}
	}
	answer, err := v.ask(ctx, export, input)
	if err != nil {
		return registry.Output{}, v.withRefusals(err)
	}
	output, err := convention.ParseOutput(answer)
	if output.Failed {
		// The plugin saw only an errno, and cannot name the grant that it lacks.
		for _, refusal := range v.refusals {
			output.Content = append(output.Parts(), abi.Part{Type: abi.PartText, Text: refusal})
		}
	}
	return output, err
}

// ask runs an export, and returns its output.
func (v *pluginCall) ask(ctx context.Context, export string, input []byte) ([]byte, error) {
	limits := v.extension.limits
	if int64(len(input)) > limits.Message {
		return nil, limits.messageError("the call", len(input))
	}
	call := &sandbox.PluginCall{Resident: v.resident, Host: v, Limits: extism.Limits{Message: limits.Message, Variables: limits.Store}}
	if err := v.run(ctx, sandbox.FromInitialization, &sandbox.Call{Export: export, Input: input, Plugin: call}); err != nil {
		return nil, v.withLastWords(err)
	}
	if err := call.Result.Err; err != nil {
		return nil, errors.New(parts.ValidText(err.Error()))
	}
	return call.Result.Output, nil
}

func (v *pluginCall) Setting(name string) (string, bool) {
	v.readSetting = true
	value, ok := v.extension.settings[name]
	return value, ok
}

func (v *pluginCall) HTTP(ctx context.Context, request *abi.HTTPRequest) (abi.HTTPResponse, error) {
	if v.call == nil {
		return abi.HTTPResponse{}, errors.New("it made an HTTP request while listing its tools, when it has no grants")
	}
	return v.send(ctx, request)
}

func (v *pluginCall) Log(level abi.Level, message string) { v.log.add(level, message) }

func (v *pluginCall) Progress(ctx context.Context, progress abi.Progress) {
	if v.call != nil {
		_, _ = v.progress(ctx, &progress) // a notification has no answer
	}
}

func (v *pluginCall) Roots() (dirs []string) {
	if v.call == nil {
		return nil
	}
	for _, environment := range v.call.Environments {
		if environment.Dir != "" {
			dirs = append(dirs, wasi.GuestPath(environment.Dir))
		}
	}
	return dirs
}

func (v *pluginCall) ToolsChanged() { v.toolsChanged = true }

func (v *pluginCall) Trace(function, target string, err error) { v.trace(function, target, "", err) }
