package storage

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/registry"
)

func mustWrite(t *testing.T, s registry.Store, owner string, change registry.Change) {
	t.Helper()
	if done, err := s.Write(t.Context(), owner, change); !done {
		t.Fatalf("%+v was not done: %v", change, err)
	}
}

func keysOf(t *testing.T, s registry.Store, owner, prefix string) string {
	t.Helper()
	keys, err := s.List(t.Context(), owner, prefix)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(keys, " ")
}

func TestOwnersAndUsersShareNothingAndPurgeTakesOneOwner(t *testing.T) {
	home := t.TempDir()
	ann, bob := Open(home, "ann"), Open(home, "bob")
	for _, key := range []string{"b/2", "a", "b/1", "c"} {
		mustWrite(t, ann, "../notes", registry.Change{Key: key})
	}
	mustWrite(t, ann, "../notes", registry.Change{Key: "c", Delete: true})
	mustWrite(t, ann, "other", registry.Change{Key: "x"})
	mustWrite(t, bob, "../notes", registry.Change{Key: "y"})
	all := func() string {
		return strings.Join([]string{keysOf(t, ann, "../notes", ""), keysOf(t, ann, "../notes", "b/"), keysOf(t, ann, "other", ""), keysOf(t, bob, "../notes", "")}, "|")
	}
	if entry, err := ann.Get(t.Context(), "../notes", "a"); !entry.Found || all() != "a b/1 b/2|b/1 b/2|x|y" {
		t.Errorf("got %+v, %v and %s", entry, err, all())
	}
	if err := Purge(home, "../notes"); err != nil || all() != "||x|" {
		t.Errorf("got %v and %s", err, all())
	}
}

func TestTheQuotaCountsWhatEarlierProcessesStored(t *testing.T) {
	home := t.TempDir()
	change := registry.Change{Key: "a", Value: make([]byte, 600), Quota: 1000}
	mustWrite(t, Open(home, ""), "owner", change)
	mustWrite(t, Open(home, ""), "owner", change)
	change.Key = "b"
	if done, err := Open(home, "").Write(t.Context(), "owner", change); done || !errors.Is(err, registry.ErrQuota) {
		t.Errorf("got %v, %v", done, err)
	}
	mustWrite(t, Open(home, ""), "owner", registry.Change{Key: "a", Delete: true})
	mustWrite(t, Open(home, ""), "owner", change)
}

func TestProcessesLoseNoUpdate(t *testing.T) {
	const processes, each = 4, 15
	if home := os.Getenv("STORAGE_TEST_HOME"); home != "" {
		s := Open(home, "")
		for added := 0; added < each; {
			old, getErr := s.Get(t.Context(), "owner", "n")
			n, _ := strconv.Atoi(string(old.Value))
			done, err := s.Write(t.Context(), "owner", registry.Change{Key: "n", Value: []byte(strconv.Itoa(n + 1)), Expect: &old})
			if err := errors.Join(getErr, err); err != nil {
				t.Fatal(err)
			} else if done {
				added++
			}
		}
		return
	}
	home, ended := t.TempDir(), make(chan error)
	for range processes {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env, child.Stderr = append(child.Environ(), "STORAGE_TEST_HOME="+home), os.Stderr
		go func() { ended <- child.Run() }()
	}
	for range processes {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	}
	if entry, err := Open(home, "").Get(t.Context(), "owner", "n"); string(entry.Value) != strconv.Itoa(processes*each) {
		t.Errorf("got %s, %v", entry.Value, err)
	}
}

func TestANewerOrDamagedFileIsRefusedAndKept(t *testing.T) {
	for want, spoil := range map[string]func(path string) error{
		"upgrade wasmhost": func(path string) error {
			return transactFile(path, true, func(tx *bbolt.Tx) error { return setNumber(tx.Bucket(metaBucket), versionKey, version+1) })
		},
		"damaged": func(path string) error {
			data, _ := os.ReadFile(path)
			copy(data[2*os.Getpagesize():], bytes.Repeat([]byte{0xee}, len(data)))
			return os.WriteFile(path, data, 0o600)
		},
	} {
		home := t.TempDir()
		s, path := Open(home, ""), filepath.Join(folderOf(home, "owner"), hashed("")+".db")
		mustWrite(t, s, "owner", registry.Change{Key: "a", Expect: &abi.StoreEntry{}})
		good, _ := os.ReadFile(path)
		if err := spoil(path); err != nil {
			t.Fatal(err)
		}
		before, _ := os.ReadFile(path)
		_, readErr := s.Get(t.Context(), "owner", "a")
		_, writeErr := s.Write(t.Context(), "owner", registry.Change{Key: "b"})
		_, againErr := s.Write(t.Context(), "owner", registry.Change{Key: "b"})
		for _, err := range []error{readErr, writeErr, againErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Error("the file was changed")
		}
		if err := errors.Join(os.Rename(path, path+".bad"), os.WriteFile(path, good, 0o600)); err != nil || keysOf(t, s, "owner", "") != "a" {
			t.Errorf("a good copy is not read: %v", err)
		}
	}
}
