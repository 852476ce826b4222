package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/wasmhost/wasmhost/registry"
)

const quietAfter = 5 * time.Second

// A tidier gives a server's spare heap back to the system once calls have
// paused. Go would keep what a burst or a large message needed for minutes.
type tidier struct{ timer *time.Timer }

func newTidier() tidier {
	return tidier{time.AfterFunc(quietAfter, func() {
		runtime.GC() // what a sync.Pool holds outlasts one collection
		debug.FreeOSMemory()
	})}
}

func (tidier) CallStarted(context.Context, registry.CallInfo) {}

func (t tidier) CallFinished(context.Context, registry.CallInfo, registry.Outcome) {
	t.timer.Reset(quietAfter)
}
