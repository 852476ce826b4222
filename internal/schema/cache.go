package schema

import (
	"sync"
	"sync/atomic"
)

// generationBytes is the footprint at which a generation is retired. There are
// two, so the cache holds up to twice this.
const generationBytes = 32 << 20

// A generation is a set of compiled schemas. One that is used moves on to the
// newest, and the rest go when theirs is dropped. A hit takes no lock.
type generation struct {
	entries   sync.Map // from text to func() (*Schema, error)
	footprint atomic.Int64
}

var newest, older atomic.Pointer[generation]

func init() {
	newest.Store(new(generation))
	older.Store(new(generation))
}

// Cached is [Compile], once for each text that is in use.
func Cached(text string) (*Schema, error) {
	current := newest.Load()
	entry, known := current.entries.Load(text)
	if !known {
		if entry, known = older.Load().entries.Load(text); !known {
			entry = sync.OnceValues(func() (*Schema, error) { return Compile([]byte(text)) })
		}
		entry, known = current.entries.LoadOrStore(text, entry)
	}
	compiled, err := entry.(func() (*Schema, error))()
	if !known {
		footprint := len(text) + 1024
		if compiled != nil {
			footprint += compiled.footprint
		}
		if current.footprint.Add(int64(footprint)) > generationBytes && newest.CompareAndSwap(current, new(generation)) {
			older.Store(current)
		}
	}
	return compiled, err
}
