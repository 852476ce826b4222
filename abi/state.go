package abi

// A HistoryRequest asks for up to Count items from index Start, oldest first.
type HistoryRequest struct {
	Start int `msgpack:"start"`
	Count int `msgpack:"count"`
}

// A HistoryPage has as many of the items asked for as fit in a message, each
// a Responses API item as JSON text, and the length of the whole history.
type HistoryPage struct {
	Items []string `msgpack:"items"`
	Total int      `msgpack:"total"`
}

// A Scope names a store by how long it lasts.
type Scope string

// The stores. An extension sees only its own corner of each.
const (
	ScopeStep    Scope = "step"
	ScopeTurn    Scope = "turn"
	ScopeSession Scope = "session"
	ScopeThread  Scope = "thread"
	// ScopeStorage survives restarts and updates, and needs the storage grant.
	ScopeStorage Scope = "storage"
)

// A StoreRequest is the request of every store function.
type StoreRequest struct {
	Scope Scope `msgpack:"scope"`
	// Key is a prefix for store_list.
	Key string `msgpack:"key"`
	// Value is for store_set.
	Value []byte `msgpack:"value"`
	// Expect makes store_set or store_delete act only if the key is in this state.
	Expect *StoreEntry `msgpack:"expect"`
	// After makes store_list start past that key.
	After string `msgpack:"after"`
}

// A StoreEntry is the state of a key, and the reply of store_get.
type StoreEntry struct {
	Found bool   `msgpack:"found"`
	Value []byte `msgpack:"value"`
}

// A StoreKeys is the reply of store_list, sorted. More says that keys follow
// the last one.
type StoreKeys struct {
	Keys []string `msgpack:"keys"`
	More bool     `msgpack:"more"`
}

// A StoreResult is the reply of store_set and store_delete. Done is false if
// the key was not in the expected state.
type StoreResult struct {
	Done bool `msgpack:"done"`
}
