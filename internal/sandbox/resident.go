package sandbox

import (
	"slices"
	"sync"
)

// A Resident keeps a plugin's instance from one call to the next, until a call
// fails, the engine needs the room, or the module is closed. The next call then
// starts a new one. Its calls must not overlap.
type Resident struct {
	residents *residents
	// The rest is guarded by the lock of residents. plugin is nil during a call.
	plugin            *plugin
	from              *pool
	size              int64
	evicted, released bool
}

// residents has an engine's idle plugins, within a number and a size.
type residents struct {
	maxCount int
	maxSize  int64

	mu sync.Mutex
	// idle has the longest idle first.
	idle []*Resident
	size int64
}

// NewResident starts nothing yet.
func (e *Engine) NewResident() *Resident { return &Resident{residents: &e.residents} }

// Evicted reports whether the instance was given up to make room for others.
func (r *Resident) Evicted() bool {
	r.residents.mu.Lock()
	defer r.residents.mu.Unlock()
	return r.evicted
}

// Alive reports whether the next call would find an instance. It is for the
// time between calls.
func (r *Resident) Alive() bool {
	r.residents.mu.Lock()
	defer r.residents.mu.Unlock()
	return r.plugin != nil
}

// Release frees the instance, after the call under way if there is one. None is kept again.
func (r *Resident) Release() {
	r.residents.mu.Lock()
	defer r.residents.mu.Unlock()
	if r.released = true; r.plugin != nil {
		r.residents.remove(r).close()
	}
}

func (s *residents) remove(r *Resident) *plugin {
	p := r.plugin
	s.idle = slices.DeleteFunc(s.idle, func(other *Resident) bool { return other == r })
	s.size, r.plugin, r.from = s.size-r.size, nil, nil
	return p
}

// take returns the resident's instance, if it has one.
func (s *residents) take(r *Resident) *plugin {
	if r == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.evicted = false; r.plugin == nil {
		return nil
	}
	return s.remove(r)
}

// keep makes room by evicting others, so the last one used stays whatever its size.
func (s *residents) keep(r *Resident, from *pool, p *plugin) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.released {
		p.close()
		return
	}
	r.plugin, r.from, r.size = p, from, p.size()+p.extism.VariableBytes()
	s.idle, s.size = append(s.idle, r), s.size+r.size
	for len(s.idle) > 1 && (len(s.idle) > s.maxCount || s.size > s.maxSize) {
		s.idle[0].evicted = true
		s.remove(s.idle[0]).close()
	}
}

// drop closes the instances of a module whose code is about to be freed.
func (s *residents) drop(from *pool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range slices.Clone(s.idle) {
		if r.from == from {
			s.remove(r).close()
		}
	}
}
