package guest

import (
	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest/internal/hostcall"
)

// A Store is this extension's corner of one of the host's stores: the only
// state, files aside, that outlasts a call.
type Store struct {
	// Scope says which store, and so how long its values last.
	Scope abi.Scope
}

// Store returns the store of that scope.
func (c *Call) Store(scope abi.Scope) Store { return Store{scope} }

// Get returns the value of a key, and whether it has one.
func (s Store) Get(key string) (value []byte, found bool, err error) {
	entry, err := hostcall.Ask[abi.StoreEntry](hostcall.StoreGet, &abi.StoreRequest{Scope: s.Scope, Key: key})
	return entry.Value, entry.Found, err
}

// List returns the keys that start with prefix, sorted.
func (s Store) List(prefix string) ([]string, error) {
	var keys []string
	for request := (abi.StoreRequest{Scope: s.Scope, Key: prefix}); ; request.After = keys[len(keys)-1] {
		page, err := hostcall.Ask[abi.StoreKeys](hostcall.StoreList, &request)
		if err != nil {
			return nil, err
		}
		if keys = append(keys, page.Keys...); !page.More {
			return keys, nil
		}
	}
}

// Set gives a key a value.
func (s Store) Set(key string, value []byte) error {
	_, err := hostcall.Ask[abi.StoreResult](hostcall.StoreSet, &abi.StoreRequest{Scope: s.Scope, Key: key, Value: value})
	return err
}

// Delete removes a key, if it is there.
func (s Store) Delete(key string) error {
	_, err := hostcall.Ask[abi.StoreResult](hostcall.StoreDelete, &abi.StoreRequest{Scope: s.Scope, Key: key})
	return err
}

// CompareAndSet gives a key a value if it is in the expected state, and
// reports whether it was.
func (s Store) CompareAndSet(key string, expect abi.StoreEntry, value []byte) (bool, error) {
	request := abi.StoreRequest{Scope: s.Scope, Key: key, Value: value, Expect: &expect}
	result, err := hostcall.Ask[abi.StoreResult](hostcall.StoreSet, &request)
	return result.Done, err
}

// Update replaces a key's value by what change makes of it, which is nil for a
// missing key. If another call got in between, change runs again.
func (s Store) Update(key string, change func(old []byte) ([]byte, error)) error {
	for {
		old, found, err := s.Get(key)
		if err != nil {
			return err
		}
		value, err := change(append([]byte(nil), old...))
		if err != nil {
			return err
		}
		if done, err := s.CompareAndSet(key, abi.StoreEntry{Found: found, Value: old}, value); done || err != nil {
			return err
		}
	}
}
