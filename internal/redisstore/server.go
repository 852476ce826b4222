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
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/wasmhost/wasmhost/registry"
)

const (
	connections = 64
	patience    = 5 * time.Second
	// threadLife follows a corner's last write. Nothing says that a conversation is over.
	threadLife = 30 * 24 * time.Hour
)

// A Server is a pool of connections to one database.
type Server struct{ pool *redis.Pool }

var databasePath = regexp.MustCompile(`^(/\d{0,9})?$`)

// Open checks a URL, and connects to nothing yet.
func Open(address string) (*Server, error) {
	// The library checks later, and its errors may quote the password.
	u, err := url.Parse(address)
	if err != nil || !slices.Contains([]string{"redis", "rediss", "valkey", "valkeys"}, u.Scheme) ||
		u.Hostname() == "" || !databasePath.MatchString(u.Path) || u.RawQuery+u.Fragment != "" {
		return nil, errors.New(`store must be "embedded" or a URL like "redis://:PASSWORD@HOST:6379/0"; in a password, write / ? # % as %2F %3F %23 %25`)
	}
	return &Server{&redis.Pool{
		MaxActive: connections, MaxIdle: connections, Wait: true, IdleTimeout: 5 * time.Minute,
		DialContext: func(ctx context.Context) (redis.Conn, error) {
			return redis.DialURLContext(ctx, address,
				redis.DialTLSHandshakeTimeout(timeLeft(ctx)), redis.DialReadTimeout(patience), redis.DialWriteTimeout(patience))
		},
		// No command is sent twice, so a connection that has died idle must be found first.
		TestOnBorrowContext: func(ctx context.Context, c redis.Conn, idleSince time.Time) (err error) {
			if time.Since(idleSince) > time.Second {
				_, err = connection{ctx, c}.do("PING")
			}
			return err
		},
	}}, nil
}

// Close closes the connections.
func (s *Server) Close() error { return s.pool.Close() }

// Ping returns why the server does not answer, or nil.
func (s *Server) Ping(ctx context.Context) error {
	return s.with(ctx, func(c connection) error {
		_, err := c.do("PING")
		return err
	})
}

// Storage returns a user's durable store.
func (s *Server) Storage(user string) registry.Store { return store{s, "storage", user, 0} }

// Thread returns the store of one of a user's conversations.
func (s *Server) Thread(user, id string) registry.Store {
	return store{s, "thread", strconv.Quote(user) + id, threadLife}
}

// Purge deletes all that an owner has stored.
func (s *Server) Purge(ctx context.Context, owner string) error {
	for cursor := "0"; ; {
		err := s.with(ctx, func(c connection) error {
			var corners []string
			page, err := redis.Values(c.do("SCAN", cursor, "MATCH", prefixOf("*", owner)+"*", "COUNT", 1000))
			if err == nil {
				_, err = redis.Scan(page, &cursor, &corners)
			}
			if err == nil && len(corners) > 0 {
				_, err = c.do("UNLINK", redis.Args{}.AddFlat(corners)...)
			}
			return err
		})
		if err != nil || cursor == "0" {
			return err
		}
	}
}

// with has one deadline for all, since it may wait for a free connection, try each idle one, and dial.
func (s *Server) with(ctx context.Context, work func(connection) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	c, err := s.pool.GetContext(ctx)
	if err == nil {
		defer c.Close()
		err = work(connection{ctx, c})
	}
	if err == nil || errors.Is(err, registry.ErrQuota) {
		return err
	}
	// A guest reads this, and has no business with the address.
	if network, ok := errors.AsType[*net.OpError](err); ok {
		err = network.Err
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		err = errors.New(lookup.Err)
	}
	return fmt.Errorf("the server that the setting store names has failed: %w", err)
}

// A connection is lent to one operation.
type connection struct {
	ctx context.Context
	redis.Conn
}

// do also sends what was queued, and returns the last reply or the first error.
func (c connection) do(command string, arguments ...any) (any, error) {
	if err := c.ctx.Err(); err != nil {
		return nil, err
	}
	return redis.DoWithTimeout(c.Conn, timeLeft(c.ctx), command, arguments...)
}

// timeLeft is never zero, which would mean no limit.
func timeLeft(ctx context.Context) time.Duration {
	deadline, _ := ctx.Deadline()
	return max(time.Until(deadline), time.Millisecond)
}

// queue leaves any error to the next do.
func (c connection) queue(command string, arguments ...any) { _ = c.Send(command, arguments...) }
