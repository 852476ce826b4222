// Package perstep lets an extension say, at every step, which of its tools the
// step has. Importing it makes the host run the guest for each plan, which it
// otherwise never does.
package perstep

import (
	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest/internal/hostcall"
)

var choose func(abi.Step) ([]abi.Offer, error)

// Register sets the function that picks a step's tools from those that were
// given to guest.Register. Call it from init. The function may read the
// session, thread and step stores through guest.Store, and has no grants.
// If it fails, the step has none of the extension's tools.
func Register(function func(abi.Step) ([]abi.Offer, error)) { choose = function }

func answer(length uint32) {
	var (
		step  abi.Step
		reply abi.StepTools
	)
	err := hostcall.Input(length, &step)
	switch {
	case choose == nil:
		err = &abi.Error{Message: "package perstep is imported, but perstep.Register was not called from init"}
	case err == nil:
		reply.Tools, err = choose(step)
	}
	if err != nil {
		reply.Error = &abi.Error{Code: abi.CodeFailed, Message: err.Error()}
	}
	hostcall.Output(&reply)
}
