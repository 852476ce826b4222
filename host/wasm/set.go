package wasm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/wasmhost/wasmhost/registry"
)

// A Set is a tool contributor whose extensions come and go. A change shows from
// the next step on: steps and calls under way keep what they started with.
// The zero value is empty and ready, and it is safe for concurrent use.
type Set struct {
	mu      sync.Mutex
	members atomic.Pointer[[]member]
}

type member struct {
	id        string
	extension *Extension
	failure   error
}

// Put adds an extension at the end, or replaces the one with its ID in place.
// It does not close the module of the one that it replaces.
func (s *Set) Put(extension *Extension) {
	s.update(extension.id, func(m *member) { m.extension, m.failure = extension, nil })
}

// Fail notes that the extension with that ID could not be loaded, so that plans
// report it. An earlier version stays in use.
func (s *Set) Fail(id string, cause error) {
	s.update(id, func(m *member) { m.failure = fmt.Errorf("%s failed to load: %w", id, cause) })
}

// Remove takes out the extension with that ID, if there is one.
func (s *Set) Remove(id string) {
	s.update(id, func(m *member) { m.extension, m.failure = nil, nil })
}

func (s *Set) update(id string, change func(*member)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	members := slices.Clone(s.current())
	i := slices.IndexFunc(members, func(m member) bool { return m.id == id })
	if i < 0 {
		i, members = len(members), append(members, member{id: id})
	}
	if change(&members[i]); members[i].extension == nil && members[i].failure == nil {
		members = slices.Delete(members, i, i+1)
	}
	s.members.Store(&members)
}

func (s *Set) current() []member {
	if members := s.members.Load(); members != nil {
		return *members
	}
	return nil
}

// Extensions returns the extensions, in order.
func (s *Set) Extensions() (extensions []*Extension) {
	for _, m := range s.current() {
		if m.extension != nil {
			extensions = append(extensions, m.extension)
		}
	}
	return extensions
}

// Tools returns all the tools of all the manifests.
func (s *Set) Tools() (tools []registry.Executor) {
	for _, extension := range s.Extensions() {
		tools = append(tools, extension.Tools()...)
	}
	return tools
}

// StepTools returns the tools of one step. An extension that fails costs only
// its own tools, and is named in the error.
func (s *Set) StepTools(ctx context.Context, stores registry.Stores) (tools []registry.Executor, err error) {
	var failures []error
	for _, m := range s.current() {
		if m.failure != nil {
			failures = append(failures, m.failure)
		}
		if m.extension == nil {
			continue
		}
		own, err := m.extension.StepTools(ctx, stores)
		if tools = append(tools, own...); err != nil {
			failures = append(failures, err)
		}
	}
	return tools, errors.Join(failures...)
}
