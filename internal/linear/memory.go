// Package linear holds a guest's linear memory outside the Go heap, and puts it
// back to a saved image.
package linear

import (
	"bytes"
	"fmt"
	"os"
)

var pageSize = os.Getpagesize()

// A Memory is a stretch of address space, of which the guest uses the start.
// It never moves, and pages cost nothing until they are touched.
type Memory struct {
	space []byte
	size  int
	image *Image
	tracking
}

// Reserve returns an empty memory that can grow to capacity bytes.
func Reserve(capacity int) (*Memory, error) {
	space, err := reserve(max(capacity, pageSize))
	if err != nil {
		return nil, fmt.Errorf("reserving %d MiB of address space for a guest: %w", capacity>>20, err)
	}
	return &Memory{space: space}, nil
}

// Capacity returns the size to which m can grow.
func (m *Memory) Capacity() int { return len(m.space) }

// Bytes returns the part that is in use.
func (m *Memory) Bytes() []byte { return m.space[:m.size:m.size] }

// Grow extends the part in use to size bytes, with zeros.
func (m *Memory) Grow(size int) bool {
	if size > len(m.space) || commit(m.space[m.size:size]) != nil {
		return false
	}
	m.size = size
	return true
}

// Free gives everything back. Nothing may touch the bytes afterwards.
func (m *Memory) Free() {
	if m.space != nil {
		release(m.space)
		m.space, m.size = nil, 0
	}
}

// Adopt replaces the contents and size of m by those of image, and makes it
// the state to which Rewind returns. The image must outlive m.
func (m *Memory) Adopt(image *Image) error {
	if err := zero(m.Bytes()); err != nil {
		return err
	}
	m.size, m.image = 0, image
	if !m.Grow(len(image.data)) {
		return fmt.Errorf("a snapshot of %d MiB does not fit the guest's memory", len(image.data)>>20)
	}
	if image.file != nil {
		return m.mapImage()
	}
	copyChanged(m.Bytes(), image.data)
	return nil
}

// Rewind puts m back to its image, whoever wrote to it. After an error, m is
// good only for Free.
func (m *Memory) Rewind() error {
	used := m.size
	m.size = len(m.image.data)
	if m.image.file != nil {
		return m.rewindDirty(used)
	}
	copyChanged(m.Bytes(), m.image.data)
	return zero(m.space[m.size:used])
}

// copyChanged writes only pages that differ, so that the others stay untouched
// and cost no memory.
func copyChanged(to, from []byte) {
	for at := 0; at < len(from); at += pageSize {
		end := min(at+pageSize, len(from))
		if !bytes.Equal(to[at:end], from[at:end]) {
			copy(to[at:end], from[at:end])
		}
	}
}
