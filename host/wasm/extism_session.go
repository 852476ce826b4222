package wasm

import (
	"context"
	"maps"
	"sync"

	"github.com/wasmhost/wasmhost/internal/extism"
	"github.com/wasmhost/wasmhost/internal/sandbox"
	"github.com/wasmhost/wasmhost/internal/sessionstore"
	"github.com/wasmhost/wasmhost/registry"
)

// A seat is an Extism plugin's place in one session. It goes by the extension's
// identity, so that the plugin keeps its state when only its grants change.
type seat struct {
	session context.Context
	// turn admits one call at a time.
	turn chan struct{}

	mu       sync.Mutex
	resident *sandbox.Resident
	forget   func() bool
	// started is the extension that resident was started for.
	started *Extension
	calling bool
	// changed is set once the instance has said that its tools have changed.
	changed *toolset
}

type seatKey struct {
	engine        *Engine
	id, namespace string
}

func (x *Extension) seatKey() seatKey { return seatKey{x.module.engine, x.id, x.namespace} }

// seatIn returns nil for a call that belongs to no session.
func (x *Extension) seatIn(stores registry.Stores) *seat {
	session, ok := stores.Session.(*sessionstore.Store)
	if !ok {
		return nil
	}
	found, ok := session.Values.Load(x.seatKey())
	if !ok {
		found, _ = session.Values.LoadOrStore(x.seatKey(), &seat{session: session.Context, turn: make(chan struct{}, 1)})
	}
	return found.(*seat)
}

// serves reports whether the instance is good for x. It may remember its
// settings, and its memory was reserved for its limit.
func (s *seat) serves(x *Extension) bool {
	was := s.started
	return was == x || was != nil && was.module.program == x.module.program &&
		was.limits.Memory == x.limits.Memory && maps.Equal(was.settings, x.settings)
}

// take waits for the call under way. Unless it fails, leave must follow.
func (s *seat) take(ctx context.Context, x *Extension) (*sandbox.Resident, error) {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.serves(x) {
		if s.resident != nil {
			s.forget()
			s.resident.Release()
		}
		s.resident = x.module.engine.sandbox.NewResident()
		s.forget = context.AfterFunc(s.session, s.resident.Release)
	}
	if s.started, s.calling = x, true; !s.resident.Alive() {
		s.changed = nil
	}
	return s.resident, nil
}

// leave asks for the plugin's tools again if the call changed them, before its
// result is out and so before the next step is planned.
func (s *seat) leave(ctx context.Context, call *pluginCall) {
	defer func() { <-s.turn }()
	var changed *toolset
	if x := call.extension; call.toolsChanged && x.module.convention() != extism.Plain && call.resident.Alive() {
		l, err := (&pluginCall{invocation: invocation{extension: x}, resident: call.resident}).list(ctx)
		if err != nil {
			last := s.tools(x)
			if last == nil {
				last = x.plugin.tools.Load()
			}
			l = &listing{Tools: last.listing.Tools, Faults: []string{"its tools changed, and it could not list them: " + err.Error()}}
		}
		changed = x.newToolset(l)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calling = false; changed != nil {
		s.changed = changed
	}
}

// tools returns those of the running instance, or nil if they never changed.
// It does not wait for a call.
func (s *seat) tools(x *Extension) *toolset {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed == nil || !s.serves(x) || !s.calling && !s.resident.Alive() {
		return nil
	}
	if s.changed.extension != x {
		s.changed = x.newToolset(s.changed.listing)
	}
	return s.changed
}
