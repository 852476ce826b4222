package guest

import (
	"encoding/json"
	"reflect"
	"runtime"
	"strings"
)

// What Go sets up on first use is set up here, during initialization. It is then
// in the snapshot; otherwise every call would be a first use.

// prepare runs after all init functions, just before the snapshot.
func prepare() {
	// With the heap close to its next collection, every call would pay for that.
	var memory runtime.MemStats
	if runtime.ReadMemStats(&memory); memory.HeapAlloc > memory.NextGC/2 {
		runtime.GC()
	}
	warmAllocator()
}

// warmJSON makes package json build its tables for t.
func warmJSON(t reflect.Type) {
	defer func() { _ = recover() }() // a marshaler may not expect its zero value
	value := reflect.New(t)
	_, _ = encodeJSON(value.Elem().Interface())
	_ = json.Unmarshal([]byte("{}"), value.Interface())
}

// These make the allocations of warmAllocator escape to the heap.
var (
	lastBytes    []byte
	lastPointers []*byte
)

// warmAllocator gives the allocator a span of each small size, and package json
// a buffer that small results fit in.
func warmAllocator() {
	for size := 8; size <= 4<<10; size += max(8, size/16) {
		lastBytes = append(lastBytes[:0:0], make([]byte, size)...)
		if size <= 1<<10 {
			lastPointers = append(lastPointers[:0:0], make([]*byte, size/8)...)
		}
	}
	_, _ = encodeJSON(strings.Repeat(" ", 4<<10))
}
