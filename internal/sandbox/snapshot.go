package sandbox

import (
	"errors"
	"fmt"

	"github.com/wasmhost/wasmhost/internal/linear"
	"github.com/wasmhost/wasmhost/internal/rewrite"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

const exportInitialize = "_initialize"

// A snapshot is the state of an instance after initialization. Tables and
// segments are not in it: an instance in which they changed is never reused.
type snapshot struct {
	image   *linear.Image
	globals []uint64
}

// initialize runs the guest's start-up code, and then the exports in also. It gets no files, no input and no
// host, so that the state it leaves belongs to no caller. It reports whether
// memory and globals are all of that state.
func (r *run) initialize(also ...string) (savable bool, err error) {
	i := r.instance
	files, err := sandboxfs.New(r.Context, sandboxfs.Config{Guest: &sandboxfs.Guest{}})
	if err != nil {
		return false, err
	}
	world := r.call.World
	world.Files, world.Cwd, world.Stdin, world.Refused = files, "", nil, func(error) {}
	i.wasi.Begin(r.Context, world)
	// Descriptors that it leaves open stay in its table, and no longer work.
	defer files.Close()
	for _, export := range append([]string{rewrite.ExportStart, exportInitialize}, also...) {
		if err := r.invoke(export); err != nil {
			return false, fmt.Errorf("during initialization, %w", err)
		}
		delete(i.functions, export)
	}
	return i.restorable(), nil
}

// restorable reports whether the guest has changed only memory and globals.
func (i *instance) restorable() bool {
	return i.wasi.Pristine() && !i.module.IsClosed() && i.tainted.Get() == 0
}

func (i *instance) save(portable bool) (*snapshot, error) {
	image, err := i.memory.Save(portable)
	if err != nil {
		return nil, err
	}
	s := &snapshot{image: image, globals: make([]uint64, len(i.globals))}
	for n, global := range i.globals {
		s.globals[n] = global.Get()
	}
	return s, nil
}

// adopt puts an instance that has served no call into the state of s.
func (i *instance) adopt(s *snapshot) error {
	if err := i.memory.Adopt(s.image); err != nil {
		return err
	}
	if !i.restore(s) {
		return errors.New("the engine refused the size of the snapshot's memory")
	}
	return nil
}

// rewind puts an instance back to s after a call, and reports whether it could.
func (i *instance) rewind(s *snapshot) bool {
	i.dropGrownStacks()
	return i.restorable() && i.memory.Rewind() == nil && i.restore(s)
}

func (i *instance) restore(s *snapshot) bool {
	for n, global := range i.globals {
		global.Set(s.globals[n])
	}
	return i.syncSize()
}
