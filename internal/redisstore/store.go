package redisstore

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/registry"
)

const usedField, keyMark = "used", "="

type store struct {
	server     *Server
	kind, name string
	life       time.Duration
}

func prefixOf(kind, owner string) string {
	return fmt.Sprintf("wasmhost:1:%s:%x:", kind, sha256.Sum256([]byte(owner)))
}

func (s store) corner(owner string) string {
	return fmt.Sprintf("%s%x", prefixOf(s.kind, owner), sha256.Sum256([]byte(s.name)))
}

func read(c connection, corner, key string) (entry abi.StoreEntry, used int64, err error) {
	fields, err := redis.Values(c.do("HMGET", corner, keyMark+key, usedField))
	if err == nil {
		_, err = redis.Scan(fields, &entry.Value, &used)
	}
	entry.Found = err == nil && fields[0] != nil
	return entry, used, err
}

func (s store) Get(ctx context.Context, owner, key string) (entry abi.StoreEntry, err error) {
	err = s.server.with(ctx, func(c connection) (err error) {
		entry, _, err = read(c, s.corner(owner), key)
		return err
	})
	return entry, err
}

func (s store) List(ctx context.Context, owner, prefix string) (keys []string, err error) {
	err = s.server.with(ctx, func(c connection) error {
		fields, err := redis.Strings(c.do("HKEYS", s.corner(owner)))
		for _, field := range fields {
			if key, isKey := strings.CutPrefix(field, keyMark); isKey && strings.HasPrefix(key, prefix) {
				keys = append(keys, key)
			}
		}
		return err
	})
	slices.Sort(keys)
	return keys, err
}

func (s store) Write(ctx context.Context, owner string, change registry.Change) (done bool, err error) {
	// An attempt gets no reply only because another's has succeeded.
	for err = redis.ErrNil; errors.Is(err, redis.ErrNil); {
		err = s.server.with(ctx, func(c connection) (err error) {
			done, err = s.attempt(c, s.corner(owner), change)
			return err
		})
	}
	return done && err == nil, err
}

func (s store) attempt(c connection, corner string, change registry.Change) (done bool, err error) {
	c.queue("WATCH", corner)
	old, used, err := read(c, corner, change.Key)
	if err != nil {
		return false, err
	}
	growth, applies, err := change.Check(old, used)
	if !applies {
		return false, err
	}
	c.queue("MULTI")
	switch used += growth; {
	case used == 0:
		c.queue("DEL", corner)
	case change.Delete:
		c.queue("HDEL", corner, keyMark+change.Key)
		c.queue("HSET", corner, usedField, used)
	default:
		c.queue("HSET", corner, keyMark+change.Key, change.Value, usedField, used)
	}
	if s.life > 0 {
		c.queue("EXPIRE", corner, int64(s.life.Seconds()))
	}
	_, err = redis.Int64s(c.do("EXEC"))
	return true, err
}
