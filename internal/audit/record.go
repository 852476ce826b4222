package audit

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/wasmhost/wasmhost/internal/units"
)

const (
	// maxPending is about how long a line gets before it is written early.
	maxPending = 1 << 20
	// maxPerCall stops a call. To leave entries out instead would let a guest
	// hide one behind a flood.
	maxPerCall = 128 << 20
	// entryKeys is about what an entry takes beside its texts.
	entryKeys = 48
)

// A File is a path that a guest asked for.
type File struct {
	Path   string `json:"path"`
	Access string `json:"access"`
	Denied bool   `json:"denied,omitempty"`
}

// A Host is the origin of a request.
type Host struct {
	Origin string `json:"origin"`
	Method string `json:"method"`
	Denied bool   `json:"denied,omitempty"`
}

// A Record gathers what one call does. It is safe for concurrent use.
type Record struct {
	log     *Log
	started time.Time
	stop    context.CancelCauseFunc

	mu             sync.Mutex
	line           line
	files          map[File]bool
	hosts          map[Host]bool
	pending, total int
}

type recordKey struct{}

// Of returns the record of the call that ctx was given to, or nil.
func Of(ctx context.Context) *Record {
	r, _ := ctx.Value(recordKey{}).(*Record)
	return r
}

// Ran notes which module serves the call.
func (r *Record) Ran(digest string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.line.Digest = digest
}

// AddFile notes a file, once.
func (r *Record) AddFile(file File) { add(r, &r.files, &r.line.Files, file, len(file.Path)) }

// AddHost notes a host, once.
func (r *Record) AddHost(host Host) {
	add(r, &r.hosts, &r.line.Hosts, host, len(host.Origin)+len(host.Method))
}

func add[Entry comparable](r *Record, seen *map[Entry]bool, list *[]Entry, entry Entry, size int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if (*seen)[entry] {
		return
	}
	if *seen == nil {
		*seen = map[Entry]bool{}
	}
	(*seen)[entry], *list = true, append(*list, entry)
	if r.pending += size + entryKeys; r.pending > maxPending {
		r.flush("running")
	}
}

func (r *Record) flush(outcome string) {
	r.line.Outcome, r.line.MS = outcome, float64(time.Since(r.started).Microseconds())/1000
	if err := r.log.append(&r.line); err != nil {
		r.stop(err)
	}
	if r.total += r.pending; r.total > maxPerCall {
		r.stop(fmt.Errorf("the call has touched more paths than the audit log takes of one, %s of them: give it less to do", units.Bytes(maxPerCall)))
	}
	r.line.Files, r.line.Hosts, r.files, r.hosts, r.pending = nil, nil, nil, nil, 0
}
