package codemode

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/excerpt"
)

const (
	maxSessionCells = 8
	// maxRunning leaves half of the default memory budget to direct calls, since
	// a cell holds its share while it waits.
	maxRunning = 32
)

// cells has the cells whose end the model has not been told, by session and ID.
type cells struct {
	running chan struct{}

	mu        sync.Mutex
	bySession map[*host.Session]map[string]*cell
}

func (c *cells) init() {
	c.running, c.bySession = make(chan struct{}, maxRunning), map[*host.Session]map[string]*cell{}
}

// open returns a cell that has the values of ctx, and outlives it.
func (c *cells) open(ctx context.Context, at scope, limits wasm.Limits) (*cell, error) {
	session := at.step.Turn().Session()
	c.mu.Lock()
	defer c.mu.Unlock()
	if open := c.bySession[session]; len(open) >= maxSessionCells {
		return nil, fmt.Errorf("this session has %d open cells, which is the most: call wait, with terminate if need be, on %s",
			len(open), strings.Join(slices.Sorted(maps.Keys(open)), ", "))
	} else if open == nil {
		c.bySession[session] = map[string]*cell{}
	}
	cell := newCell(context.WithoutCancel(ctx), strings.ToLower(rand.Text()[:10]), at, limits)
	cell.session, c.bySession[session][cell.id] = session, cell
	cell.detach = context.AfterFunc(session.Context(), func() {
		cell.stop(host.ErrEnded)
		c.remove(cell)
	})
	return cell, nil
}

func (c *cells) find(session *host.Session, id string) (*cell, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cell := c.bySession[session][id]; cell != nil {
		return cell, nil
	}
	return nil, fmt.Errorf("there is no cell %s in this session: it has ended and given its output, or the ID is wrong", excerpt.Quote(id))
}

func (c *cells) remove(cell *cell) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cell.detach()
	if delete(c.bySession[cell.session], cell.id); len(c.bySession[cell.session]) == 0 {
		delete(c.bySession, cell.session)
	}
}
