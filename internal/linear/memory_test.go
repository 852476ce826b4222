package linear

import (
	"bytes"
	"crypto/rand"
	mathrand "math/rand/v2"
	"testing"
)

const wasmPage = 64 << 10

// adopted returns a memory on an image that is part random and part zeros.
func adopted(t *testing.T, portable bool) (*Memory, *Image) {
	t.Helper()
	m, err := Reserve(16 << 20)
	if err != nil || !m.Grow(40*wasmPage) {
		t.Fatal("no memory", err)
	}
	_, _ = mathrand.NewChaCha8([32]byte{}).Read(m.Bytes()[wasmPage : 20*wasmPage])
	want := bytes.Clone(m.Bytes())
	image, err := m.Save(portable)
	if err != nil || m.Adopt(image) != nil || !bytes.Equal(m.Bytes(), want) || !bytes.Equal(image.Bytes(), want) {
		t.Fatal("the image is not what was saved", err)
	}
	t.Cleanup(func() { m.Free(); image.Free() })
	return m, image
}

func TestRewindUndoesAnyWritesAndAnyGrowth(t *testing.T) {
	zeros := make([]byte, 16<<20)
	for _, portable := range []bool{false, true} {
		m, image := adopted(t, portable)
		random := mathrand.New(mathrand.NewPCG(3, 4))
		for round := range 1100 {
			if old := len(m.Bytes()); random.IntN(8) == 0 {
				if m.Grow(old + random.IntN(1<<random.IntN(8))*wasmPage); !bytes.Equal(m.Bytes()[old:], zeros[:len(m.Bytes())-old]) {
					t.Fatalf("portable=%v, round %d: new memory is not zero", portable, round)
				}
			}
			for range random.IntN(1 << random.IntN(10)) {
				m.Bytes()[random.IntN(len(m.Bytes()))]++
			}
			// These bytes may be written by the kernel itself.
			_, _ = rand.Read(m.Bytes()[random.IntN(len(m.Bytes())-100):][:100])
			if err := m.Rewind(); err != nil || !bytes.Equal(m.Bytes(), image.Bytes()) {
				t.Fatalf("portable=%v, round %d: the memory differs from its image (%v)", portable, round, err)
			}
		}
	}
}

func TestMemoriesOfOneImageDoNotSeeEachOther(t *testing.T) {
	for _, portable := range []bool{false, true} {
		first, image := adopted(t, portable)
		clear(first.Bytes())
		second, err := Reserve(4 << 20)
		if err != nil || second.Adopt(image) != nil || !bytes.Equal(second.Bytes(), image.Bytes()) || bytes.Equal(second.Bytes(), first.Bytes()) {
			t.Errorf("portable=%v: a write showed through (%v)", portable, err)
		}
		if second.Grow(4<<20 + wasmPage) {
			t.Error("it grew past its capacity")
		}
		second.Free()
	}
}
