//go:build unix && !linux

package sandboxfs

import (
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const searchOnly = unix.O_RDONLY

// list goes through package os: on macOS, reading raw records takes quadratic time.
func (h handle) list(interrupted func() error) ([]rawEntry, error) {
	own, err := h.openDir(".")
	if err != nil {
		return nil, err
	}
	dir := os.NewFile(uintptr(own), ".")
	defer dir.Close()
	return listFile(dir, h, interrupted)
}

func unchangedTimes(stat func() (*fileInfo, error)) ([2]unix.Timespec, error) {
	info, err := stat()
	if err != nil {
		return [2]unix.Timespec{}, err
	}
	st := (*unix.Stat_t)(unsafe.Pointer(info.sys.(*syscall.Stat_t)))
	return [2]unix.Timespec{st.Atim, st.Mtim}, nil
}

func (h handle) chtimes(atime, mtime time.Time) error {
	times, err := timespecs(atime, mtime, h.stat)
	if err != nil {
		return err
	}
	return unix.Futimes(int(h), []unix.Timeval{unix.NsecToTimeval(times[0].Nano()), unix.NsecToTimeval(times[1].Nano())})
}
