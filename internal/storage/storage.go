// Package storage is the durable store behind the storage grant.
//
// Each extension has a folder, with a bbolt file for each user. A file is open
// only during one operation, under a lock, so that processes can share it.
package storage

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/contain"
	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/registry"
)

const version = 1

var (
	valuesBucket, metaBucket = []byte("values"), []byte("meta")
	versionKey, usedKey      = []byte("version"), []byte("used")
)

type store struct{ home, user string }

// Open returns a user's storage in a home. It touches no file.
func Open(home, user string) registry.Store { return store{home, user} }

// hashed makes a file name of any text, also where case is ignored.
func hashed(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

func folderOf(home, owner string) string { return filepath.Join(home, "storage", hashed(owner)) }

// locked runs do while no other operation has the owner's folder. bbolt locks
// too, but polls slowly and cannot be cancelled.
func locked(ctx context.Context, folder string, do func() error) error {
	unlock, err := files.Lock(ctx, folder+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	return do()
}

// Purge removes all that an extension has stored, for every user.
func Purge(home, owner string) error {
	folder := folderOf(home, owner)
	if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return locked(context.Background(), folder, func() error { return os.RemoveAll(folder) })
}

// transact calls do in a transaction. A read of an empty store skips it.
func (s store) transact(ctx context.Context, owner string, write bool, do func(*bbolt.Tx) error) error {
	folder := folderOf(s.home, owner)
	path := filepath.Join(folder, hashed(s.user)+".db")
	if _, err := os.Stat(path); !write && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	err := locked(ctx, folder, func() error {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
		// bbolt panics on a damaged page, and faults on one past the file's end.
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		return contain.Run(func() error { return transactFile(path, write, do) })
	})
	// After a panic in Open, bbolt holds its lock on that file until the process ends.
	const fix = "move it away, and put a good copy in its place or start again"
	if _, damaged := errors.AsType[*contain.PanicError](err); damaged {
		err = errors.New("the file is damaged: " + fix)
	} else if errors.Is(err, bolterrors.ErrTimeout) {
		err = errors.New("another program has the file open, or it is damaged: if so, " + fix)
	}
	if err != nil && !errors.Is(err, registry.ErrQuota) {
		return fmt.Errorf("storage in %s: %w", path, err)
	}
	return err
}

func transactFile(path string, write bool, do func(*bbolt.Tx) error) error {
	if info, err := os.Stat(path); !write && (err != nil || info.Size() == 0) {
		return nil // purged meanwhile, or its maker was killed
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: !write, Timeout: time.Second})
	if err != nil {
		return err
	}
	defer db.Close()
	run := db.View
	if write {
		run = db.Update
	}
	return run(func(tx *bbolt.Tx) error {
		switch meta := tx.Bucket(metaBucket); {
		case meta != nil && number(meta, versionKey) > version:
			return fmt.Errorf("it has version %d, and this program reads up to %d: upgrade wasmhost", number(meta, versionKey), version)
		case meta == nil && !write:
			return nil
		case meta == nil:
			if err := format(tx); err != nil {
				return err
			}
		}
		return do(tx)
	})
}

func format(tx *bbolt.Tx) error {
	if _, err := tx.CreateBucket(valuesBucket); err != nil {
		return err
	}
	meta, err := tx.CreateBucket(metaBucket)
	if err != nil {
		return err
	}
	return setNumber(meta, versionKey, version)
}

func number(bucket *bbolt.Bucket, key []byte) int64 {
	n, _ := binary.Varint(bucket.Get(key))
	return n
}

func setNumber(bucket *bbolt.Bucket, key []byte, n int64) error {
	return bucket.Put(key, binary.AppendVarint(nil, n))
}

func entryOf(tx *bbolt.Tx, key string) abi.StoreEntry {
	found, value := tx.Bucket(valuesBucket).Cursor().Seek([]byte(key))
	if found == nil || string(found) != key {
		return abi.StoreEntry{}
	}
	return abi.StoreEntry{Found: true, Value: bytes.Clone(value)}
}

func (s store) Get(ctx context.Context, owner, key string) (entry abi.StoreEntry, err error) {
	err = s.transact(ctx, owner, false, func(tx *bbolt.Tx) error {
		entry = entryOf(tx, key)
		return nil
	})
	return entry, err
}

func (s store) List(ctx context.Context, owner, prefix string) (keys []string, err error) {
	err = s.transact(ctx, owner, false, func(tx *bbolt.Tx) error {
		cursor, start := tx.Bucket(valuesBucket).Cursor(), []byte(prefix)
		for key, _ := cursor.Seek(start); key != nil && bytes.HasPrefix(key, start); key, _ = cursor.Next() {
			keys = append(keys, string(key))
		}
		return nil
	})
	return keys, err
}

func (s store) Write(ctx context.Context, owner string, change registry.Change) (done bool, err error) {
	err = s.transact(ctx, owner, true, func(tx *bbolt.Tx) (err error) {
		meta, values := tx.Bucket(metaBucket), tx.Bucket(valuesBucket)
		used := number(meta, usedKey)
		var growth int64
		if growth, done, err = change.Check(entryOf(tx, change.Key), used); !done {
			return err
		}
		if change.Delete {
			err = values.Delete([]byte(change.Key))
		} else {
			err = values.Put([]byte(change.Key), change.Value)
		}
		return errors.Join(err, setNumber(meta, usedKey, used+growth))
	})
	return done && err == nil, err
}
