//go:build !linux

package linear

import "errors"

// Only Linux can say cheaply which pages were written.
type tracking struct{}

func saveShared([]byte) (*Image, error) { return nil, errors.ErrUnsupported }
func (m *Memory) mapImage() error       { return errors.ErrUnsupported }
func (m *Memory) rewindDirty(int) error { return errors.ErrUnsupported }
