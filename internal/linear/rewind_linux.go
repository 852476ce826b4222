package linear

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// keptBytes is the most private memory that a rewind leaves in place.
	// Copying a page back is ten times cheaper than faulting it in again, but
	// an idle instance should hold little.
	keptBytes = 1 << 20
	// shedEvery bounds how long a page that one call wrote is copied back
	// after every later one: the kernel cannot say that it was not written again.
	shedEvery = 1024
	// nearBytes of growth past the image are treated like the image. Further
	// growth gets huge pages, and always goes back to the kernel.
	nearBytes = 2 << 20
)

// Bits of an entry in /proc/self/pagemap.
const (
	pagePresent = 1 << 63
	pageSwapped = 1 << 62
	pageOfFile  = 1 << 61
)

// tracking is what a Memory keeps between searches for written pages.
type tracking struct {
	rewinds  int // since the kernel last took back all private pages
	searched int // bytes from the start that may hold private pages
	scratch  []uint64
}

// pagemap is open for good, if the kernel has shown that it reports a write.
// Some sandboxes lack the file, and some fill it with zeros.
var pagemap = sync.OnceValues(func() (int, error) {
	fd, err := unix.Open("/proc/self/pagemap", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	if err := probe(fd); err != nil {
		unix.Close(fd)
		return 0, err
	}
	return fd, nil
})

func probe(fd int) error {
	image, err := newSharedImage(bytes.Repeat([]byte{1}, 2*pageSize))
	if err != nil {
		return err
	}
	defer image.Free()
	m, err := Reserve(2 * pageSize)
	if err != nil {
		return err
	}
	defer m.Free()
	if err := m.Adopt(image); err != nil {
		return err
	}
	m.space[pageSize] += m.space[0]
	pages, err := m.pageStates(fd, m.size)
	if err != nil {
		return err
	}
	if err := discard(m.space); err != nil {
		return err
	}
	if private(pages[0]) || !private(pages[1]) || m.space[pageSize] != 1 {
		return errors.New("the kernel does not track written pages")
	}
	return nil
}

func saveShared(contents []byte) (*Image, error) {
	if _, err := pagemap(); err != nil {
		return nil, err
	}
	return newSharedImage(contents)
}

func newSharedImage(contents []byte) (image *Image, err error) {
	fd, err := unix.MemfdCreate("wasmhost-snapshot", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "snapshot")
	defer func() {
		if err != nil {
			file.Close()
		}
	}()
	if err := file.Truncate(int64(len(contents))); err != nil {
		return nil, err
	}
	// Runs of zeros stay holes, which take no memory.
	const run = 64 << 10
	zeros := make([]byte, run)
	for at := 0; at < len(contents); at += run {
		if part := contents[at:min(at+run, len(contents))]; !bytes.Equal(part, zeros[:len(part)]) {
			if _, err := file.WriteAt(part, int64(at)); err != nil {
				return nil, err
			}
		}
	}
	data, err := mapAt(nil, len(contents), unix.PROT_READ, unix.MAP_SHARED, fd)
	if err != nil {
		return nil, err
	}
	return &Image{data: data, file: file}, nil
}

func (m *Memory) mapImage() error {
	if _, err := mapAt(&m.space[0], m.size, readWrite, unix.MAP_PRIVATE|unix.MAP_FIXED, int(m.image.file.Fd())); err != nil {
		return err
	}
	// Advice only: a kernel without huge pages refuses both.
	near := m.near()
	_ = unix.Madvise(m.space[m.size:near], unix.MADV_NOHUGEPAGE)
	_ = unix.Madvise(m.space[near:], unix.MADV_HUGEPAGE)
	return nil
}

func (m *Memory) near() int { return min(len(m.image.data)+nearBytes, len(m.space)) }

// rewindDirty restores the first used bytes. A page that was ever written is a
// private copy, and the page table says so whether the guest, the host or the
// kernel wrote it.
func (m *Memory) rewindDirty(used int) error {
	near := m.near()
	if used > near {
		// To the end, since a huge page may reach past what was used.
		if err := discard(m.space[near:]); err != nil {
			return err
		}
	}
	fd, _ := pagemap()
	// Pages kept from an earlier, larger call count too.
	m.searched = max(m.searched, min(used, near))
	pages, err := m.pageStates(fd, m.searched)
	if m.rewinds++; err != nil || m.rewinds >= shedEvery {
		return m.shed()
	}
	kept := 0
	for i, state := range pages {
		if !private(state) {
			continue
		}
		at := i * pageSize
		if kept += pageSize; kept > keptBytes {
			return discard(m.space[at:m.searched])
		}
		if page := m.space[at : at+pageSize]; at < m.size {
			copy(page, m.image.data[at:])
		} else {
			clear(page)
		}
	}
	return nil
}

func (m *Memory) shed() error {
	searched := m.searched
	m.rewinds, m.searched = 0, 0
	return discard(m.space[:searched])
}

// private reports whether a page may differ from the image. One that is being
// moved or was swapped out is not present, and still holds what was written.
func private(state uint64) bool {
	return state&pageSwapped != 0 || state&(pagePresent|pageOfFile) == pagePresent
}

func (m *Memory) pageStates(pagemap, size int) ([]uint64, error) {
	count := size / pageSize
	if cap(m.scratch) < count {
		m.scratch = make([]uint64, count)
	}
	pages := m.scratch[:count]
	raw := unsafe.Slice((*byte)(unsafe.Pointer(&pages[0])), 8*count)
	first := uintptr(unsafe.Pointer(&m.space[0])) / uintptr(pageSize)
	n, err := unix.Pread(pagemap, raw, 8*int64(first))
	if err == nil && n < len(raw) {
		err = io.ErrUnexpectedEOF
	}
	return pages, err
}

// discard drops private pages: the image, or zeros, shows through again.
func discard(pages []byte) error { return unix.Madvise(pages, unix.MADV_DONTNEED) }
