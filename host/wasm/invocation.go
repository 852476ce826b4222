package wasm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/audit"
	"github.com/wasmhost/wasmhost/internal/sandbox"
	"github.com/wasmhost/wasmhost/internal/wasi"
	"github.com/wasmhost/wasmhost/registry"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

// maxRefusals is how many of the last refusals are added to a failure.
const maxRefusals = 3

// An invocation is the host's side of one run of a guest.
type invocation struct {
	extension *Extension
	// call is nil while a guest describes itself or picks its tools. It then
	// has no grants, and may only read the stores.
	call     *registry.Call
	stores   registry.Stores
	readOnly bool

	// answers each take what they know of the export's answer.
	answers  []abi.Message
	answered bool

	files    map[string]*sandboxfs.FS
	log      guestLog
	emitted  emitted
	refusals []string
	tally    *tally
	audit    *audit.Record
}

// ask runs an export that has an answer.
func (v *invocation) ask(ctx context.Context, export string, input []byte, answers ...abi.Message) error {
	limits := v.extension.limits
	if int64(len(input)) > limits.Message {
		return limits.messageError("the call", len(input))
	}
	v.answers = answers
	err := v.run(ctx, v.extension.module.start(), &sandbox.Call{Export: export, Input: input})
	if err == nil && !v.answered {
		err = fmt.Errorf("the guest broke the ABI: %s returned without calling output", export)
	}
	return v.withLastWords(err)
}

// withLastWords adds to a guest's death what it said of it.
func (v *invocation) withLastWords(err error) error {
	_, exited := errors.AsType[*sandbox.ExitError](err)
	if _, trapped := errors.AsType[*sandbox.TrapError](err); (exited || trapped) && v.log.lastWords != "" {
		err = fmt.Errorf("%w, after it said: %s", err, v.log.lastWords)
	}
	return err
}

// run completes call with the invocation's limits and world, and makes it.
func (v *invocation) run(ctx context.Context, start sandbox.Start, call *sandbox.Call) error {
	x := v.extension
	v.log.open(v.call, x.limits.Log)
	v.startTally(call)
	v.startAudit(ctx)
	defer v.close()
	call.Begin = func(ctx context.Context) (err error) {
		v.beginScript()
		call.World.Files, err = v.fileSystem(ctx, "")
		return err
	}
	call.Host, call.Memory, call.Timeout, call.Owner = v, x.limits.Memory, x.limits.Timeout, &x.queue
	call.World.Refused = v.refused
	if start != sandbox.AsCommand {
		call.World.Stdout, call.World.Stderr = &v.log.stdout, &v.log.stderr
		if v.call != nil && len(v.call.Environments) > 0 && call.Plugin == nil {
			call.World.Cwd = wasi.GuestPath(v.call.Environments[0].Dir)
		}
	}
	err := x.module.program.Run(ctx, start, call)
	if trap, ok := errors.AsType[*sandbox.TrapError](err); ok && trap.Stack != "" {
		v.log.flush()
		v.log.add(abi.LevelError, trap.Reason+" in\n"+trap.Stack)
	}
	return err
}

func (v *invocation) close() {
	v.log.flush()
	for _, files := range v.files {
		files.Close()
	}
	v.endTally()
}

// Output implements sandbox.Host.
func (v *invocation) Output(message []byte) error {
	switch limits := v.extension.limits; {
	case v.answered || v.answers == nil:
		return errors.New("the guest broke the ABI: it called output when no answer was due")
	case int64(len(message)) > limits.Message:
		return limits.messageError("the guest's reply", len(message))
	}
	v.answered = true
	for _, answer := range v.answers {
		if err := abi.Unmarshal(message, answer, v.extension.limits.Nesting); err != nil {
			return fmt.Errorf("the guest's reply is malformed: %w", err)
		}
	}
	return nil
}

// refused remembers why the sandbox said no, where the guest learns only an errno.
func (v *invocation) refused(err error) {
	if message := err.Error(); !slices.Contains(v.refusals, message) {
		v.refusals = append(v.refusals[max(0, len(v.refusals)-maxRefusals+1):], message)
	}
}

// withRefusals adds to a failure what its likely cause was, and the fix.
func (v *invocation) withRefusals(err error) error {
	for _, refusal := range v.refusals {
		if !strings.Contains(err.Error(), refusal) {
			err = fmt.Errorf("%w\n%s", err, refusal)
		}
	}
	return err
}
