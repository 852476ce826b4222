package grep

import (
	"encoding/binary"
	"strings"
)

const (
	// maxNeedleBytes keeps the work for each byte of a buffer bounded.
	maxNeedleBytes = 32
	// commonest holds the bytes that source code has most of, most first.
	commonest = " e\tt0rasnoi,cl)(dxpfu.m1g/_h\"=bv2y:"

	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
	caseBit  = 0x20
)

// A needle is a text to look for. In WebAssembly bytes.Index has no vector
// instructions and goes byte by byte. A needle tests eight places at once, for
// its two rarest bytes.
type needle struct {
	text []byte
	// fold has caseBit for each letter whose case does not matter. That letter is lower case in text.
	fold        []byte
	rare, rarer int
}

func newNeedle(text string, ignoreCase bool) needle {
	n := needle{text: []byte(text[:min(len(text), maxNeedleBytes)])}
	n.fold = make([]byte, len(n.text))
	rarity := func(i int) uint { return uint(strings.IndexByte(commonest, n.text[i])) } // -1 is the rarest
	for i, b := range n.text {
		if lower := b | caseBit; ignoreCase && 'a' <= lower && lower <= 'z' {
			n.text[i], n.fold[i] = lower, caseBit
		}
		if rarity(i) > rarity(n.rarer) {
			n.rare, n.rarer = n.rarer, i
		} else if n.rare == n.rarer || rarity(i) > rarity(n.rare) {
			n.rare = i
		}
	}
	return n
}

// index returns the first place at or after from that has the needle, or len(data).
func (n *needle) index(data []byte, from int) int {
	last := len(data) - len(n.text)
	for from <= last {
		from += n.skip(data[from+n.rare:last+n.rare+1], data[from+n.rarer:last+n.rarer+1])
		for end := min(from+8, last+1); from < end; from++ {
			if data[from+n.rarer]|n.fold[n.rarer] == n.text[n.rarer] && n.begins(data[from:]) {
				return from
			}
		}
	}
	return len(data)
}

// skip counts the places, in eights, where a lacks the one rare byte or b the other.
func (n *needle) skip(a, b []byte) (i int) {
	wantA, foldA := lowBits*uint64(n.text[n.rare]), lowBits*uint64(n.fold[n.rare])
	wantB, foldB := lowBits*uint64(n.text[n.rarer]), lowBits*uint64(n.fold[n.rarer])
	// hits has a high bit set if one of eight places has both bytes.
	hits := func(a, b []byte) uint64 {
		x := ((binary.LittleEndian.Uint64(a) | foldA) ^ wantA) | ((binary.LittleEndian.Uint64(b) | foldB) ^ wantB)
		return (x - lowBits) &^ x & highBits
	}
	// A turn of a loop is dear in Go's WebAssembly, so each does much.
	for ; i+64 <= len(a); i += 64 {
		a, b := (*[64]byte)(a[i:]), (*[64]byte)(b[i:])
		if hits(a[0:], b[0:])|hits(a[8:], b[8:])|hits(a[16:], b[16:])|hits(a[24:], b[24:])|
			hits(a[32:], b[32:])|hits(a[40:], b[40:])|hits(a[48:], b[48:])|hits(a[56:], b[56:]) != 0 {
			break
		}
	}
	for i+8 <= len(a) && hits(a[i:], b[i:]) == 0 {
		i += 8
	}
	return i
}

func (n *needle) begins(data []byte) bool {
	for i, b := range n.text {
		if data[i]|n.fold[i] != b {
			return false
		}
	}
	return true
}
