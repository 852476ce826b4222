package redisstore

import (
	"errors"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

func TestTheFirstFormatIsRead(t *testing.T) {
	url, _ := testguest.Valkey(t, testguest.FreeAddress(t))
	server, err := Open(url)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	for corner, store := range map[string]registry.Store{
		"wasmhost:1:storage:4c1029697ee358715d3a14a2add817c4b01651440de808371f78165ac90dc581:49915e0d7d4b402e3017d010bc1c0e83cac6c797d6c16e66340fe3268693a6a1": server.Storage("ann"),
		"wasmhost:1:thread:4c1029697ee358715d3a14a2add817c4b01651440de808371f78165ac90dc581:5f9ad22762db7d132ec5d013e5d8390f6b05bc7abc280bb4899dc418a9a5efc0":  server.Thread("ann", "chat"),
	} {
		err := server.with(t.Context(), func(c connection) error {
			_, err := c.do("HSET", corner, "=key", "value", "used", 72)
			return err
		})
		entry, getErr := store.Get(t.Context(), "owner", "key")
		if err := errors.Join(err, getErr); err != nil || string(entry.Value) != "value" {
			t.Errorf("%s: %q, %v", corner, entry.Value, err)
		}
		if _, err := store.Write(t.Context(), "owner", registry.Change{Key: "more", Quota: 100}); !errors.Is(err, registry.ErrQuota) {
			t.Errorf("%s: a write past the quota gives %v", corner, err)
		}
	}
}

func TestAPasswordThatBreaksTheURLIsRefusedAndNotQuoted(t *testing.T) {
	for _, password := range []string{"12#hunter2", "12/hunter2", "12?hunter2", "%hunter2"} {
		if _, err := Open("redis://:" + password + "@store.test"); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", password, err)
		}
	}
}
