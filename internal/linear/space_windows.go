package linear

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func reserve(size int) ([]byte, error) {
	address, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, address)), size), nil
}

func commit(pages []byte) error {
	if len(pages) == 0 {
		return nil
	}
	_, err := windows.VirtualAlloc(addressOf(pages), uintptr(len(pages)), windows.MEM_COMMIT, windows.PAGE_READWRITE)
	return err
}

// zero gives the pages back. They are zeros when they are next committed.
func zero(pages []byte) error {
	if len(pages) == 0 {
		return nil
	}
	return windows.VirtualFree(addressOf(pages), uintptr(len(pages)), windows.MEM_DECOMMIT)
}

func release(space []byte) { _ = windows.VirtualFree(addressOf(space), 0, windows.MEM_RELEASE) }

func addressOf(pages []byte) uintptr { return uintptr(unsafe.Pointer(&pages[0])) }
