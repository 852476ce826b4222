package redisstore

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gomodule/redigo/redis"
)

func TestASilentServerCostsEachOperationOneWait(t *testing.T) {
	// The clock is synctest's, which takes pipes in place of sockets.
	synctest.Test(t, func(t *testing.T) {
		server, err := Open("redis://store.test")
		if err != nil {
			t.Fatal(err)
		}
		defer server.Close()
		server.pool.DialContext = func(context.Context) (redis.Conn, error) {
			ours, theirs := net.Pipe()
			go func() { _, _ = io.Copy(io.Discard, theirs) }()
			return redis.NewConn(ours, patience, patience), nil
		}
		get := func() {
			start := time.Now()
			if _, err := server.Storage("ann").Get(t.Context(), "owner", "key"); err == nil || time.Since(start) > patience+time.Second {
				t.Errorf("after %v it gives %v", time.Since(start), err)
			}
		}

		for _, idle := range []redis.Conn{server.pool.Get(), server.pool.Get(), server.pool.Get()} {
			idle.Close()
		}
		time.Sleep(time.Minute)
		get()

		var callers sync.WaitGroup
		for range connections + 1 {
			callers.Go(get)
		}
		callers.Wait()
	})
}
