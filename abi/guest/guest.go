// Package guest turns Go functions into sandboxed tools.
//
// An extension is a main package that calls [Register] from an init function,
// built with
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared
//
// Its main function never runs. Initialization runs once, with no grants, and
// every call starts from the state that it left: do costly set-up there, and
// keep what must outlast a call in a [Store]. Random state that was seeded
// there repeats in every call, which affects math/rand and the order of maps
// but not crypto/rand; see [Rand] and [Extension.FreshStart].
//
// Package os works, on the files that the user granted. Standard output and
// standard error go to the log. For the network, see package guesthttp.
//
// The package also compiles for other systems, where host functions fail.
package guest

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest/internal/hostcall"
)

// An Extension describes a module to the host and to the user who is asked to
// trust it. The fields are those of [abi.Manifest].
type Extension struct {
	Name        string
	Version     string
	Description string
	Namespace   string
	Needs       []Need
	Settings    []Setting
	Limits      abi.Limits
	FreshStart  bool
}

type (
	// A Need is a grant that the extension asks for, and why.
	Need = abi.Need
	// A Setting is a value that the user can give the extension.
	Setting = abi.Setting
)

var registered struct {
	extension Extension
	tools     []Tool
	times     int
}

// Register declares the extension and its tools. Call it once, from init.
func Register(extension Extension, tools ...Tool) {
	registered.extension, registered.tools = extension, tools
	registered.times++
}

func manifest() (*abi.Manifest, error) {
	if registered.times != 1 {
		return nil, fmt.Errorf("guest.Register was called %d times: call it once, from an init function (main never runs)", registered.times)
	}
	e := registered.extension
	m := &abi.Manifest{
		Name: e.Name, Version: e.Version, Description: e.Description, Namespace: e.Namespace,
		Needs: e.Needs, Settings: e.Settings, Limits: e.Limits, FreshStart: e.FreshStart,
	}
	for _, tool := range registered.tools {
		described, err := tool.describe()
		if err != nil {
			return nil, fmt.Errorf("tool %s: %w", tool.info.Name, err)
		}
		m.Tools = append(m.Tools, described)
	}
	return m, nil
}

// answerDescribe serves the describe export.
func answerDescribe() {
	m, err := manifest()
	if err != nil {
		hostcall.Output(failed(err))
		return
	}
	hostcall.Output(m)
}

// answerCall serves the call export.
func answerCall(length uint32) {
	var call Call
	if err := hostcall.Input(length, &call.ToolCall); err != nil {
		hostcall.Output(failed(err))
		return
	}
	hostcall.Output(run(&call))
}

func run(call *Call) (output *abi.Output) {
	defer func() {
		if cause := recover(); cause != nil {
			call.Log(abi.LevelError, fmt.Sprintf("panic: %v\n\n%s", cause, debug.Stack()))
			output = failed(fmt.Errorf("the tool panicked: %v", cause))
		}
	}()
	if len(call.Environments) > 0 {
		// One snapshot serves every workspace, so each call moves to its own.
		if err := os.Chdir(call.Environments[0].Cwd); err != nil {
			call.Log(abi.LevelWarn, "relative paths will not work: "+err.Error())
		}
	}
	for i := range registered.tools {
		if tool := &registered.tools[i]; tool.info.Name == call.Tool.Name {
			output, err := tool.run(call)
			if err != nil {
				return failed(err)
			}
			return output
		}
	}
	return failed(&abi.Error{Code: abi.CodeNotFound, Message: "this module has no tool " + call.Tool.Name})
}

func failed(err error) *abi.Output {
	code := abi.CodeFailed
	if coded := (*abi.Error)(nil); errors.As(err, &coded) {
		code = coded.Code
	}
	return &abi.Output{Error: &abi.Error{Code: code, Message: err.Error()}}
}
