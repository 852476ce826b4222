package source

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/files"
)

const (
	freshFor   = time.Hour
	firstRetry = time.Minute
	// cacheFolder has the version of what is in it.
	cacheFolder   = "marketplaces-1"
	failureSuffix = ".failure"
)

var errSlow = errors.New("it has not answered yet")

// cached is a marketplace's catalog in memory, kept in step with a file: a
// folder's own marketplace.json, or a copy that processes share.
type cached struct {
	marketplace Marketplace
	// path is empty if there is no cache on disk.
	path string
	// refreshing is guarded by the client's mutex.
	refreshing *refreshing

	mu      sync.Mutex
	catalog *catalog
	// file is the one that was last read.
	file    fs.FileInfo
	fetched time.Time
	failure failure
}

// A failure is that of the last Count attempts to read a marketplace.
type failure struct {
	Count   int       `json:"count"`
	At      time.Time `json:"at"`
	Message string    `json:"message"`
}

func (f failure) problems(unread bool) []error {
	switch {
	case f.Count > 0 && unread:
		return []error{errors.New(f.Message)}
	case f.Count > 0:
		return []error{fmt.Errorf("its list may be out of date: %s", f.Message)}
	case unread:
		return []error{errSlow}
	}
	return nil
}

func (c *Client) cacheOf(m Marketplace) *cached {
	c.mu.Lock()
	defer c.mu.Unlock()
	cache := c.cached[m]
	if cache == nil {
		cache = &cached{marketplace: m}
		if m.Kind == Folder {
			cache.path = filepath.Join(m.Location, catalogFile)
		} else if c.config.CacheDir != "" {
			cache.path = filepath.Join(c.config.CacheDir, cacheFolder, fmt.Sprintf("%x.json", sha256.Sum256([]byte(m.Location))))
		}
		c.cached[m] = cache
	}
	return cache
}

func (c *Client) forget(m Marketplace) {
	if path := c.cacheOf(m).path; m.Kind != Folder && path != "" {
		os.Remove(path)
		os.Remove(path + failureSuffix)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.cached, m)
}

// load reads the file, if it has changed.
func (c *cached) load() {
	info, err := os.Stat(c.path)
	if err == nil && c.file != nil && os.SameFile(info, c.file) && info.Size() == c.file.Size() && info.ModTime().Equal(c.file.ModTime()) {
		return
	}
	c.file = info
	if c.marketplace.Kind == Folder {
		text, err := readFolder(c.marketplace.Location)
		if c.catalog, c.failure = nil, (failure{}); err == nil {
			c.catalog, err = parseCatalog(text, c.marketplace)
		}
		if err != nil {
			c.failure = failure{Count: 1, Message: err.Error()}
		}
		return
	}
	if err != nil || info.ModTime().Before(c.fetched) {
		return
	}
	// A copy that is damaged counts as none, and is fetched again.
	if text, err := files.Read(c.path, maxCatalog); err == nil {
		if read, err := parseCatalog(text, c.marketplace); err == nil {
			c.catalog, c.fetched, c.failure = read, info.ModTime(), failure{}
		}
	}
}

// due reports whether the copy is stale, and the last failure long enough ago.
func (c *cached) due(now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A time in the future means that the clock was put back.
	within := func(then time.Time, span time.Duration) bool { return now.Sub(then).Abs() < span }
	if c.load(); c.marketplace.Kind == Folder || within(c.fetched, freshFor) {
		return false
	}
	if c.path != "" {
		var shared failure
		if text, err := files.Read(c.path+failureSuffix, maxList); err == nil && json.Unmarshal(text, &shared) == nil && shared.At.After(c.failure.At) {
			c.failure = shared
		}
	}
	return c.failure.Count <= 0 || !within(c.failure.At, min(firstRetry<<min(c.failure.Count-1, 10), freshFor))
}

func (c *cached) store(o opened, now time.Time) {
	// The lock is not held for the write, which may be slow.
	c.mu.Lock()
	c.catalog, c.fetched, c.failure = o.catalog, now, failure{}
	c.mu.Unlock()
	if !c.write("", o.text) {
		return
	}
	os.Remove(c.path + failureSuffix)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.file, _ = os.Stat(c.path)
}

func (c *cached) fail(err error, now time.Time) {
	c.mu.Lock()
	if c.failure = (failure{c.failure.Count + 1, now, excerpt.Clip(err.Error(), 1000)}); errors.Is(err, errSlow) {
		c.failure.Count = 1 // we gave up, which is no reason to wait longer next time
	}
	text, err := json.Marshal(c.failure)
	c.mu.Unlock()
	if err == nil {
		c.write(failureSuffix, text)
	}
}

// write reports whether it could. A cache that cannot be written is kept in memory.
func (c *cached) write(suffix string, text []byte) bool {
	return c.path != "" && os.MkdirAll(filepath.Dir(c.path), 0o700) == nil && files.Replace(c.path+suffix, text) == nil
}
