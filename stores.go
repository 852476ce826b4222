package wasmhost

import (
	"context"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/redisstore"
	"github.com/wasmhost/wasmhost/internal/storage"
	"github.com/wasmhost/wasmhost/registry"
)

func (h *Host) openStore() (err error) {
	if address := h.config.Store; address != "" && address != "embedded" {
		h.redis, err = redisstore.Open(address)
	}
	return err
}

// addStores gives a session the stores of its user, where it has none of its own.
func (h *Host) addStores(config *host.Config) {
	user := config.User
	switch {
	case config.Storage != nil:
	case h.redis != nil:
		config.Storage = h.redis.Storage(user)
	case h.config.Home != "":
		config.Storage = storage.Open(h.config.Home, user)
	}
	if config.ThreadStore == nil && h.redis != nil {
		config.ThreadStore = func(id string) registry.Store { return h.redis.Thread(user, id) }
	}
}

func (h *Host) purgeStore(ctx context.Context, owner string) error {
	if h.redis == nil {
		return nil
	}
	return h.redis.Purge(ctx, owner)
}

// Ready returns why calls would fail now, or nil. It asks the server of
// [Config.Store], if there is one.
func (h *Host) Ready(ctx context.Context) error {
	if h.redis == nil {
		return nil
	}
	return h.redis.Ping(ctx)
}
