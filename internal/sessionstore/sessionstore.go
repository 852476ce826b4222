// Package sessionstore lets a tool of ours keep more than bytes for the length
// of a session, without being handed the session.
package sessionstore

import (
	"context"
	"sync"

	"github.com/wasmhost/wasmhost/registry"
)

// A Store is what a session puts in [registry.Stores.Session].
type Store struct {
	registry.Store
	// Context ends when the session is closed.
	Context context.Context
	// Values has a key type for each package that uses it.
	Values sync.Map
}

// New returns the empty store of the session whose context is ctx.
func New(ctx context.Context) *Store {
	return &Store{Store: registry.NewMemoryStore(), Context: ctx}
}
