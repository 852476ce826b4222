// Package redisstore keeps guests' stores in Valkey or Redis, where several
// servers can share them.
//
// An owner's corner of a store is one hash, named
//
//	wasmhost:1:KIND:OWNER:NAME
//
// where 1 is the version of this format, and the last two are SHA-256 in hex.
// Its field "used" counts against the quota, and "=KEY" has the value of a key.
package redisstore

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/registry"
)

const (
	usedField, keyMark = "used", "="
	// threadLife follows a corner's last write. Nothing says that a conversation is over.
	threadLife = 30 * 24 * time.Hour
)

// A Server is a pool of connections to one database.
type Server struct{ client *redis.Client }

// Open checks a URL, and connects to nothing yet.
func Open(address string) (*Server, error) {
	options, err := redis.ParseURL(address)
	// After digits, a # would end the URL, and make a port on this machine of the password.
	if err != nil || strings.Contains(address, "#") {
		// Its words are left out, since they may quote the password.
		return nil, errors.New(`store must be "embedded" or a URL like "redis://:PASSWORD@HOST:6379/0"; in a password, write / ? # % as %2F %3F %23 %25`)
	}
	// Sent again after a lost reply, a compare-and-set would find its own value and report a failure.
	options.MaxRetries, options.DialerRetries = -1, 1
	options.ContextTimeoutEnabled = true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return &Server{redis.NewClient(options)}, nil
}

// Close closes the connections.
func (s *Server) Close() error { return s.client.Close() }

// Ping returns why the server does not answer, or nil.
func (s *Server) Ping(ctx context.Context) error { return explain(s.client.Ping(ctx).Err()) }

// Storage returns a user's durable store.
func (s *Server) Storage(user string) registry.Store { return store{s.client, "storage", user, 0} }

// Thread returns the store of one of a user's conversations.
func (s *Server) Thread(user, id string) registry.Store {
	return store{s.client, "thread", strconv.Quote(user) + id, threadLife}
}

// Purge deletes all that an owner has stored.
func (s *Server) Purge(ctx context.Context, owner string) error {
	corners := s.client.Scan(ctx, 0, prefixOf("*", owner)+"*", 1000).Iterator()
	for corners.Next(ctx) {
		if err := s.client.Unlink(ctx, corners.Val()).Err(); err != nil {
			return explain(err)
		}
	}
	return explain(corners.Err())
}

func explain(err error) error {
	if err == nil || errors.Is(err, registry.ErrQuota) {
		return err
	}
	return fmt.Errorf("the server that the setting store names has failed: %w", err)
}

type store struct {
	client     *redis.Client
	kind, name string
	life       time.Duration
}

func prefixOf(kind, owner string) string {
	return fmt.Sprintf("wasmhost:1:%s:%x:", kind, sha256.Sum256([]byte(owner)))
}

func (s store) corner(owner string) string {
	return fmt.Sprintf("%s%x", prefixOf(s.kind, owner), sha256.Sum256([]byte(s.name)))
}

func read(ctx context.Context, from redis.Cmdable, corner, key string) (entry abi.StoreEntry, used int64, err error) {
	fields, err := from.HMGet(ctx, corner, keyMark+key, usedField).Result()
	if err != nil {
		return entry, 0, err
	}
	if value, found := fields[0].(string); found {
		entry = abi.StoreEntry{Found: true, Value: []byte(value)}
	}
	if count, found := fields[1].(string); found {
		used, err = strconv.ParseInt(count, 10, 64)
	}
	return entry, used, err
}

func (s store) Get(ctx context.Context, owner, key string) (abi.StoreEntry, error) {
	entry, _, err := read(ctx, s.client, s.corner(owner), key)
	return entry, explain(err)
}

func (s store) List(ctx context.Context, owner, prefix string) (keys []string, err error) {
	fields, err := s.client.HKeys(ctx, s.corner(owner)).Result()
	for _, field := range fields {
		if key, isKey := strings.CutPrefix(field, keyMark); isKey && strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys, explain(err)
}

func (s store) Write(ctx context.Context, owner string, change registry.Change) (done bool, err error) {
	corner := s.corner(owner)
	attempt := func(tx *redis.Tx) error {
		old, used, err := read(ctx, tx, corner, change.Key)
		if err != nil {
			return err
		}
		var growth int64
		if growth, done, err = change.Check(old, used); !done {
			return err
		}
		_, err = tx.TxPipelined(ctx, func(commands redis.Pipeliner) error {
			switch {
			case used+growth == 0:
				commands.Del(ctx, corner)
			case change.Delete:
				commands.HDel(ctx, corner, keyMark+change.Key)
				commands.HSet(ctx, corner, usedField, used+growth)
			default:
				commands.HSet(ctx, corner, keyMark+change.Key, change.Value, usedField, used+growth)
			}
			if s.life > 0 {
				commands.Expire(ctx, corner, s.life)
			}
			return nil
		})
		return err
	}
	// An attempt fails only because another's has succeeded.
	for err = redis.TxFailedErr; errors.Is(err, redis.TxFailedErr); {
		err = s.client.Watch(ctx, attempt, corner)
	}
	return done && err == nil, explain(err)
}
