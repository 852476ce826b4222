//go:build unix

package linear

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	readWrite = unix.PROT_READ | unix.PROT_WRITE
	anonymous = unix.MAP_PRIVATE | unix.MAP_ANON | unix.MAP_NORESERVE
)

func reserve(size int) ([]byte, error) { return mapAt(nil, size, readWrite, anonymous, -1) }

// commit has nothing to do: compiled code checks its bounds itself, so the
// whole reservation is writable from the start.
func commit([]byte) error { return nil }

// zero replaces the pages, which also gives their memory back.
func zero(pages []byte) error {
	if len(pages) == 0 {
		return nil
	}
	_, err := mapAt(&pages[0], len(pages), readWrite, anonymous|unix.MAP_FIXED, -1)
	return err
}

func release(space []byte) { _ = unix.MunmapPtr(unsafe.Pointer(&space[0]), uintptr(len(space))) }

func mapAt(address *byte, size, protection, flags, fd int) ([]byte, error) {
	start, err := unix.MmapPtr(fd, 0, unsafe.Pointer(address), uintptr(size), protection, flags)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(start), size), nil
}
