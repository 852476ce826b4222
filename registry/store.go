package registry

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/wasmhost/wasmhost/abi"
)

// Stores are the stores of a call or a step. Each lasts as long as what it is
// named for; a thread is a conversation, which may span sessions.
type Stores struct {
	Session, Thread, Turn, Step Store
	// Storage outlasts them all, and is nil if the session has none.
	Storage Store
}

// A Store holds keys and bytes, in a corner for each owner. It is safe for
// concurrent use.
type Store interface {
	Get(ctx context.Context, owner, key string) (abi.StoreEntry, error)
	// List returns the owner's keys that start with prefix, sorted.
	List(ctx context.Context, owner, prefix string) ([]string, error)
	// Write applies a change atomically. It returns false if Expect did not hold.
	Write(ctx context.Context, owner string, change Change) (bool, error)
}

// A Change sets or deletes a key.
type Change struct {
	Key    string
	Value  []byte
	Delete bool
	// Expect, if set, is the state that the key must be in.
	Expect *abi.StoreEntry
	// Quota, if not zero, is the most that the owner's corner may then hold.
	// A change that would grow it past that fails with ErrQuota.
	Quota int64
}

// Check is for a Store's Write. Given the key's state and what the corner holds,
// it says whether the change applies, and by how much the corner then grows.
func (c Change) Check(old abi.StoreEntry, used int64) (growth int64, applies bool, err error) {
	if want := c.Expect; want != nil && (want.Found != old.Found || old.Found && !bytes.Equal(want.Value, old.Value)) {
		return 0, false, nil
	}
	if old.Found {
		growth -= int64(len(c.Key) + len(old.Value) + entryOverhead)
	}
	if !c.Delete {
		growth += int64(len(c.Key) + len(c.Value) + entryOverhead)
	}
	if growth > 0 && c.Quota != 0 && used+growth > c.Quota {
		return 0, false, ErrQuota
	}
	return growth, true, nil
}

// ErrQuota is the error of a [Change] that would pass its quota.
var ErrQuota = errors.New("the store is full")

// entryOverhead makes a flood of tiny entries count for about what it costs.
const entryOverhead = 64

// NewMemoryStore returns an empty store in memory. An entry counts against a
// quota with its key, its value and 64 bytes more.
func NewMemoryStore() Store { return new(memoryStore) }

type memoryStore struct {
	mu      sync.RWMutex
	corners map[string]storeCorner
}

type storeCorner struct {
	values map[string][]byte
	size   int64
}

func (s *memoryStore) Get(_ context.Context, owner, key string) (abi.StoreEntry, error) {
	s.mu.RLock()
	value, found := s.corners[owner].values[key]
	s.mu.RUnlock()
	return abi.StoreEntry{Found: found, Value: bytes.Clone(value)}, nil
}

func (s *memoryStore) List(_ context.Context, owner, prefix string) ([]string, error) {
	var keys []string
	s.mu.RLock()
	for key := range s.corners[owner].values {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	s.mu.RUnlock()
	slices.Sort(keys)
	return keys, nil
}

func (s *memoryStore) Write(_ context.Context, owner string, change Change) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	corner := s.corners[owner]
	old, found := corner.values[change.Key]
	growth, applies, err := change.Check(abi.StoreEntry{Found: found, Value: old}, corner.size)
	if !applies {
		return false, err
	}
	if corner.size += growth; corner.size == 0 {
		delete(s.corners, owner)
		return true, nil
	}
	if s.corners == nil {
		s.corners = map[string]storeCorner{}
	}
	if corner.values == nil {
		corner.values = map[string][]byte{}
	}
	if change.Delete {
		delete(corner.values, change.Key)
	} else {
		corner.values[change.Key] = bytes.Clone(change.Value)
	}
	s.corners[owner] = corner
	return true, nil
}
