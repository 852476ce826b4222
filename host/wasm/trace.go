package wasm

import (
	"cmp"
	"context"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/audit"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

// maxTarget is the longest real path. A guest may ask for one as long as a message.
const maxTarget = 4096

func (v *invocation) startAudit(ctx context.Context) {
	if v.call == nil {
		return
	}
	if v.audit = audit.Of(ctx); v.audit != nil {
		v.audit.Ran(v.extension.module.description.Digest)
	}
}

func denied(err error) bool { return err != nil && codeOf(err) == abi.CodeDenied }

func (v *invocation) observeFile(e sandboxfs.Event) {
	path := excerpt.Clip(e.Path, maxTarget)
	if v.audit != nil {
		v.audit.AddFile(audit.File{Path: cmp.Or(e.Resolved, path), Access: string(e.Access), Denied: denied(e.Err)})
	}
	v.trace(e.Op, path, string(e.Access)+":"+path, e.Err)
}

func (v *invocation) observeRequest(method, url, grant string, err error) {
	// The use of a secret comes here too, with its name in place of a URL.
	if scheme, rest, isURL := strings.Cut(url, "://"); isURL && v.audit != nil {
		// The path may hold arguments.
		host, _, _ := strings.Cut(rest, "/")
		v.audit.AddHost(audit.Host{Origin: excerpt.Clip(scheme+"://"+host, maxTarget), Method: excerpt.Clip(method, maxTarget), Denied: denied(err)})
	}
	v.trace(method, url, grant, err)
}

func (v *invocation) trace(operation, target, grant string, err error) {
	if v.extension.trace == nil {
		return
	}
	trace := Trace{Operation: operation, Target: excerpt.Clip(target, maxTarget), Grant: grant, Err: err, Denied: denied(err)}
	if v.call != nil {
		trace.CallID = v.call.CallID
	}
	if v.tally != nil {
		v.tally.add(trace)
	}
	v.extension.trace(trace)
}
