package main

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wasmhost/wasmhost/abi/guest"
)

const (
	maxKeptPages = 32
	maxKeptBytes = 12 << 20
)

// A shelf keeps the pages that were opened last. A key is TIME/SIZE/DIGEST, so
// that the sorted keys are all the index there is, and parallel calls have none
// to fight over.
type shelf struct{ store guest.Store }

func digest(address string) string { return fmt.Sprintf("/%x", sha256.Sum256([]byte(address))) }

// get returns nil for a page that has to be fetched.
func (s shelf) get(address string) *page {
	keys, _ := s.store.List("")
	suffix := digest(address)
	for _, key := range slices.Backward(keys) {
		if strings.HasSuffix(key, suffix) {
			value, _, _ := s.store.Get(key)
			if fields := strings.SplitN(string(value), "\n", 3); len(fields) == 3 {
				return &page{url: fields[0], title: fields[1], text: fields[2]}
			}
		}
	}
	return nil
}

func (s shelf) put(address string, p *page) error {
	keys, err := s.store.List("")
	if err != nil {
		return err
	}
	value, suffix := []byte(p.url+"\n"+p.title+"\n"+p.text), digest(address)
	pages, total := 1, len(value)
	for _, key := range slices.Backward(keys) {
		_, rest, _ := strings.Cut(key, "/")
		sizeText, _, _ := strings.Cut(rest, "/")
		size, _ := strconv.Atoi(sizeText)
		if pages < maxKeptPages && total+size <= maxKeptBytes && !strings.HasSuffix(key, suffix) {
			pages, total = pages+1, total+size
		} else if err := s.store.Delete(key); err != nil {
			return err
		}
	}
	return s.store.Set(fmt.Sprintf("%020d/%d%s", time.Now().UnixNano(), len(value), suffix), value)
}
