package main

import (
	"cmp"
	"container/heap"
	"math"
	"time"
)

type timer struct {
	id    int64
	due   time.Time
	fire  func() error
	index int
}

// timers is a heap, with the one that is due first on top.
type timers struct {
	queue  []*timer
	byID   map[int64]*timer
	lastID int64
}

func (t *timers) set(delayMS int64, fire func() error) int64 {
	if t.lastID++; t.byID == nil {
		t.byID = map[int64]*timer{}
	}
	delay := time.Duration(min(max(delayMS, 0), math.MaxInt32)) * time.Millisecond
	t.byID[t.lastID] = &timer{id: t.lastID, due: time.Now().Add(delay), fire: fire}
	heap.Push(t, t.byID[t.lastID])
	return t.lastID
}

func (t *timers) clear(id int64) {
	if timer := t.byID[id]; timer != nil {
		heap.Remove(t, timer.index)
		delete(t.byID, id)
	}
}

// untilNextMS rounds up, and is -1 if there is no timer.
func (t *timers) untilNextMS() int64 {
	if len(t.queue) == 0 {
		return -1
	}
	return max(0, (time.Until(t.queue[0].due) + time.Millisecond - 1).Milliseconds())
}

func (t *timers) fireNextDue() error {
	if t.untilNextMS() != 0 {
		return nil
	}
	timer := t.queue[0]
	t.clear(timer.id)
	return timer.fire()
}

func (t *timers) Len() int { return len(t.queue) }

func (t *timers) Less(i, j int) bool {
	a, b := t.queue[i], t.queue[j]
	return cmp.Or(a.due.Compare(b.due), cmp.Compare(a.id, b.id)) < 0
}

func (t *timers) Swap(i, j int) {
	t.queue[i], t.queue[j] = t.queue[j], t.queue[i]
	t.queue[i].index, t.queue[j].index = i, j
}

func (t *timers) Push(value any) {
	value.(*timer).index = len(t.queue)
	t.queue = append(t.queue, value.(*timer))
}

func (t *timers) Pop() any {
	last := t.queue[len(t.queue)-1]
	t.queue = t.queue[:len(t.queue)-1]
	return last
}
