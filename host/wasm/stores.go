package wasm

import (
	"context"
	"errors"
	"sort"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/units"
	"github.com/wasmhost/wasmhost/registry"
)

const maxKey = 1024

// store returns the store that a request is about, if the guest may use it so.
func (v *invocation) store(operation string, request *abi.StoreRequest, write bool) (store registry.Store, err error) {
	x, grant := v.extension, ""
	defer func() { v.trace(operation, string(request.Scope)+":"+request.Key, grant, err) }()
	if len(request.Key) > maxKey {
		request.Key = request.Key[:maxKey]
		return nil, failure(abi.CodeInvalid, "a key may have at most %d bytes", maxKey)
	}
	switch request.Scope {
	case abi.ScopeStep:
		store = v.stores.Step
	case abi.ScopeTurn:
		store = v.stores.Turn
	case abi.ScopeSession:
		store = v.stores.Session
	case abi.ScopeThread:
		store = v.stores.Thread
	case abi.ScopeStorage:
		if grant = "storage"; v.call == nil {
			return nil, failure(abi.CodeUnavailable, "storage works only during %s", abi.ExportCall)
		}
		if !x.access.storage {
			return nil, v.missingGrant("using storage", grant)
		}
		if write && v.readOnly {
			return nil, failure(abi.CodeDenied, "changing storage is denied: the tool declared itself read-only")
		}
		store = v.stores.Storage
	default:
		return nil, failure(abi.CodeInvalid, "%.40q is not a store", request.Scope)
	}
	if store == nil {
		return nil, failure(abi.CodeUnavailable, "there is no %s store here", request.Scope)
	}
	return store, nil
}

func (v *invocation) storeGet(ctx context.Context, request *abi.StoreRequest) (abi.Message, error) {
	store, err := v.store("store_get", request, false)
	if err != nil {
		return nil, err
	}
	entry, err := store.Get(ctx, v.extension.id, request.Key)
	return &entry, err
}

func (v *invocation) storeList(ctx context.Context, request *abi.StoreRequest) (abi.Message, error) {
	store, err := v.store("store_list", request, false)
	if err != nil {
		return nil, err
	}
	keys, err := store.List(ctx, v.extension.id, request.Key)
	first := sort.Search(len(keys), func(i int) bool { return keys[i] > request.After })
	keys, more := firstPage(keys[first:], v.extension.limits.room(), func(key string) int { return len(key) })
	return &abi.StoreKeys{Keys: keys, More: more}, err
}

func (v *invocation) storeSet(ctx context.Context, request *abi.StoreRequest) (abi.Message, error) {
	return v.change(ctx, "store_set", request, false)
}

func (v *invocation) storeDelete(ctx context.Context, request *abi.StoreRequest) (abi.Message, error) {
	return v.change(ctx, "store_delete", request, true)
}

func (v *invocation) change(ctx context.Context, operation string, request *abi.StoreRequest, remove bool) (abi.Message, error) {
	store, err := v.store(operation, request, true)
	if err != nil {
		return nil, err
	}
	if request.Key == "" {
		return nil, failure(abi.CodeInvalid, "a key cannot be empty")
	}
	quota := v.extension.limits.Store
	done, err := store.Write(ctx, v.extension.id, registry.Change{
		Key: request.Key, Value: request.Value, Delete: remove, Expect: request.Expect, Quota: quota,
	})
	if errors.Is(err, registry.ErrQuota) {
		err = failure(abi.CodeLimit, "the extension's %s store would pass %s (limits.store): delete keys first", request.Scope, units.Bytes(quota))
	}
	return &abi.StoreResult{Done: done}, err
}
