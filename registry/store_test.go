package registry

import (
	"errors"
	"strconv"
	"sync"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
)

func TestAStoreKeepsOwnersApartAndSharesNoBytes(t *testing.T) {
	store, ctx := NewMemoryStore(), t.Context()
	value := []byte("v")
	for _, key := range []string{"b/2", "a", "b/1", "b/gone"} {
		_, _ = store.Write(ctx, "me", Change{Key: key, Value: value})
	}
	_, _ = store.Write(ctx, "me", Change{Key: "b/gone", Delete: true})
	_, _ = store.Write(ctx, "you", Change{Key: "a", Delete: true})
	clear(value)
	entry, _ := store.Get(ctx, "me", "a")
	clear(entry.Value)

	entry, _ = store.Get(ctx, "me", "a")
	same(t, entry, abi.StoreEntry{Found: true, Value: []byte("v")})
	entry, _ = store.Get(ctx, "you", "a")
	same(t, entry, abi.StoreEntry{})
	keys, _ := store.List(ctx, "me", "b/")
	same(t, keys, []string{"b/1", "b/2"})
}

func TestCompareAndSetLosesNoUpdate(t *testing.T) {
	store, ctx := NewMemoryStore(), t.Context()
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for added := 0; added < 200; {
				entry, _ := store.Get(ctx, "me", "n")
				n, _ := strconv.Atoi(string(entry.Value))
				if done, _ := store.Write(ctx, "me", Change{Key: "n", Value: []byte(strconv.Itoa(n + 1)), Expect: &entry}); done {
					added++
				}
			}
		})
	}
	writers.Wait()
	for _, stale := range []abi.StoreEntry{{}, {Found: true, Value: []byte("1")}} {
		done, _ := store.Write(ctx, "me", Change{Key: "n", Delete: true, Expect: &stale})
		same(t, done, false)
	}
	entry, _ := store.Get(ctx, "me", "n")
	same(t, string(entry.Value), "1600")
}

func TestAQuotaCountsEveryEntryAndAllowsShrinking(t *testing.T) {
	store := NewMemoryStore()
	fits := func(owner, key string, size int, quota int64) bool {
		_, err := store.Write(t.Context(), owner, Change{Key: key, Value: make([]byte, size), Quota: quota})
		return !errors.Is(err, ErrQuota)
	}
	same(t, []bool{fits("me", "a", 36, 100), fits("me", "a", 35, 100), fits("me", "", 0, 100), fits("you", "a", 35, 100), fits("me", "a", 5, 10), fits("me", "b", 0, 135)},
		[]bool{false, true, false, true, true, true})
}
