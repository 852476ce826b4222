package wasm

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/wasmhost/wasmhost/internal/grant"
	"github.com/wasmhost/wasmhost/internal/sandbox"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

// A Usage sums up a call, in the last [Trace] of it.
type Usage struct {
	// Used is the smallest set of grants that allows what the guest did, and
	// Refused is the same for what it was denied. Paths in the workspace are
	// relative, and folders stand in for more than a dozen of them.
	Used, Refused []string
	// Time is how long the guest ran, without compiling or waiting for its turn.
	Time time.Duration
	// PeakMemory is the size in bytes that the guest's memory reached.
	PeakMemory int64
}

// A tally gathers a Usage. Only a traced call has one.
type tally struct {
	used, refused *grant.Tally
	cost          sandbox.Cost
	// rooted says that the guest sees the workspace as /, and only the absolute
	// paths of its grants as they are.
	rooted bool
	grants []sandboxfs.Entry
}

func (v *invocation) startTally(call *sandbox.Call) {
	if v.extension.trace == nil || v.call == nil {
		return
	}
	workspace := ""
	if len(v.call.Environments) > 0 {
		workspace = v.call.Environments[0].Dir
	}
	v.tally = &tally{
		used: grant.NewTally(workspace), refused: grant.NewTally(workspace),
		rooted: v.extension.module.description.Kind == Command, grants: v.extension.access.files,
	}
	call.Cost = &v.tally.cost
}

func (t *tally) add(trace Trace) {
	into := t.used
	if trace.Denied {
		into = t.refused
	}
	word, path, _ := strings.Cut(trace.Grant, ":")
	switch kind := grant.Kind(word); {
	case kind == "":
	case kind != grant.Read && kind != grant.Write:
		into.Add(trace.Grant)
	case trace.Operation == "mkdir" && errors.Is(trace.Err, fs.ErrExist):
		into.AddFile(grant.Read, "stat", t.locate(path))
	default:
		into.AddFile(kind, trace.Operation, t.locate(path))
	}
}

func (t *tally) locate(path string) string {
	if !t.rooted {
		return path
	}
	path = filepath.Clean("/" + path)
	for _, granted := range t.grants {
		if relative, err := filepath.Rel(granted.Path, path); err == nil && filepath.IsLocal(relative) && granted.Path != "/" {
			return path
		}
	}
	return filepath.Join(".", path)
}

func (v *invocation) endTally() {
	if t := v.tally; t != nil {
		usage := &Usage{Used: t.used.Grants(), Refused: t.refused.Grants(), Time: t.cost.Time, PeakMemory: t.cost.Memory}
		v.extension.trace(Trace{CallID: v.call.CallID, Operation: "end", Target: v.call.Tool.String(), Usage: usage})
	}
}
