package linear

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAPageThatIsSwappedOutCountsAsWritten(t *testing.T) {
	for state, want := range map[uint64]bool{
		0: false, pagePresent | pageOfFile: false,
		pagePresent: true, pageSwapped: true, pageSwapped | pageOfFile: true,
	} {
		if private(state) != want {
			t.Errorf("the state %#x gives %v", state, !want)
		}
	}
}

func TestARewoundMemoryKeepsAtMostAMebibyte(t *testing.T) {
	fd, err := pagemap()
	if err != nil {
		t.Skip("this kernel has no fast way back:", err)
	}
	m, _ := adopted(t, false)
	m.Grow(m.Capacity())
	clear(m.Bytes())
	if err := m.Rewind(); err != nil {
		t.Fatal(err)
	}
	pages, err := m.pageStates(fd, m.Capacity())
	if kept := len(slices.DeleteFunc(pages, func(state uint64) bool { return !private(state) })) * pageSize; err != nil || kept > 1<<20 {
		t.Errorf("it keeps %d bytes (%v)", kept, err)
	}
}

func TestAKernelThatDoesNotReportWritesGetsThePortableWay(t *testing.T) {
	// This is how some sandboxes answer.
	silent, err := os.Open("/dev/zero")
	if err != nil {
		t.Skip(err)
	}
	defer silent.Close()
	defer func(real func() (int, error)) { pagemap = real }(pagemap)
	pagemap = func() (int, error) { return int(silent.Fd()), probe(int(silent.Fd())) }
	m, image := adopted(t, false)
	clear(m.Bytes())
	if err := m.Rewind(); err != nil || image.Fast() || !bytes.Equal(m.Bytes(), image.Bytes()) {
		t.Errorf("fast=%v, %v", image.Fast(), err)
	}
}

func TestAPageTableThatCanNoLongerBeReadStillRewinds(t *testing.T) {
	m, image := adopted(t, false)
	defer func(real func() (int, error)) { pagemap = real }(pagemap)
	pagemap = func() (int, error) { return -1, unix.EBADF }
	clear(m.Bytes())
	if err := m.Rewind(); err != nil || !bytes.Equal(m.Bytes(), image.Bytes()) {
		t.Errorf("the memory differs from its image (%v)", err)
	}
}
