package extism

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	sdk "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/units"
)

// A Host is what a plugin reaches during one call.
type Host interface {
	Setting(name string) (value string, ok bool)
	HTTP(ctx context.Context, request *abi.HTTPRequest) (abi.HTTPResponse, error)
	Log(level abi.Level, message string)
	Progress(ctx context.Context, progress abi.Progress)
	// Roots returns folders as the guest spells them.
	Roots() []string
	ToolsChanged()
	// Trace hears of the functions that the plugin calls, other than the above.
	Trace(function, target string, err error)
}

// Limits are in bytes. They bound one message, and all of a plugin's variables.
type Limits struct{ Message, Variables int64 }

// A Call is one run of an export.
type Call struct {
	Export string
	Input  []byte
	Host   Host
	Limits Limits
	// Stop ends the guest from inside a host function. It does not return.
	Stop func(cause error)
}

// A Result is what an export left, if it ended by itself.
type Result struct {
	Output []byte
	// Err is the plugin's own error. The instance is still good.
	Err error
}

// An Instance is a running plugin. It takes one call at a time.
type Instance struct {
	plugin *sdk.Plugin
	module api.Module
	heap   heap
	// variableBytes is what plugin.Var counts for against the limit.
	variableBytes int64

	call *Call
	// failure is the handle that error_set was given, and message its text.
	failure uint64
	message string
}

type instanceKey struct{}

// Instantiate runs no code of the guest. It makes two memories: the kernel's,
// and then the guest's, if that has one.
func (c *Code) Instantiate(ctx context.Context, config wazero.ModuleConfig) (*Instance, error) {
	plugin, err := c.compiled.Instance(ctx, sdk.PluginInstanceConfig{ModuleConfig: config})
	if err != nil {
		return nil, err
	}
	plugin.SetLogger(func(sdk.LogLevel, string) {})
	// WASI's functions need the calling module, which the SDK neither passes to
	// a host function nor exports.
	field := reflect.ValueOf(plugin.Module()).Elem().FieldByName("inner")
	if !field.IsValid() || field.Type() != reflect.TypeFor[api.Module]() {
		_ = plugin.Close(ctx)
		return nil, errors.New("this program was built with a version of extism/go-sdk that wasmhost cannot use")
	}
	return &Instance{plugin: plugin, module: *(*api.Module)(field.Addr().UnsafePointer())}, nil
}

// Module returns the guest's own module.
func (i *Instance) Module() api.Module { return i.module }

// VariableBytes returns what the plugin's variables take.
func (i *Instance) VariableBytes() int64 { return i.variableBytes }

// Close frees the instance, but not memories that the caller allocated.
func (i *Instance) Close() { _ = i.plugin.Close(context.Background()) }

// Initializer returns the export that must run before any other, or "".
func (i *Instance) Initializer(export string) string {
	// A command initializes itself, and the SDK initializes Haskell.
	if export == exportStart || i.plugin.FunctionExists(exportHaskell) {
		return ""
	}
	for _, name := range []string{exportInitialize, exportConstructors} {
		if i.plugin.FunctionExists(name) {
			return name
		}
	}
	return ""
}

// Spent reports whether the guest's program has ended, after a call of export.
func (i *Instance) Spent(export string) bool { return export == exportStart || i.module.IsClosed() }

// Call runs an export. After an error, which is wazero's, the instance is good
// only for Close.
func (i *Instance) Call(ctx context.Context, call *Call) (Result, error) {
	i.call, i.failure, i.message, i.heap.blocks = call, 0, "", nil
	defer func() { i.call = nil }()
	status, output, err := i.plugin.CallWithContext(context.WithValue(ctx, instanceKey{}, i), call.Export, call.Input)
	switch {
	case err != nil && (i.message == "" || !i.module.IsClosed()):
		return Result{}, err
	case i.message != "":
		return Result{Err: errors.New(i.message)}, nil
	case status != 0:
		return Result{Err: fmt.Errorf("the plugin failed with status %d: %s", int32(status), reason(output))}, nil
	case int64(len(output)) > call.Limits.Message:
		return Result{Err: tooLarge("the plugin's output", uint64(len(output)), call.Limits)}, nil
	}
	return Result{Output: output}, nil
}

func reason(output []byte) string {
	if len(output) == 0 {
		return "it did not say why"
	}
	return excerpt.Clip(string(output[:min(len(output), 2*maxReason)]), maxReason)
}

const maxReason = 4 << 10

func tooLarge(what string, size uint64, limits Limits) error {
	return fmt.Errorf("%s has %d bytes, and one message may have %s (limits.message)", what, size, units.Bytes(limits.Message))
}
