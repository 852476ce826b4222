package grep

import (
	"encoding/binary"
	"math/bits"
)

// Count returns how often b is in data. In WebAssembly bytes.Count and
// bytes.IndexByte go byte by byte; this takes 32 in a turn.
func Count(data []byte, b byte) (count int) {
	want := lowBits * uint64(b)
	// equal has the high bit set in each of eight bytes that is b.
	equal := func(eight []byte) uint64 {
		x := binary.LittleEndian.Uint64(eight) ^ want
		return ^((x&^highBits + (highBits - lowBits)) | x) & highBits
	}
	for ; len(data) >= 32; data = data[32:] {
		block := (*[32]byte)(data)
		count += bits.OnesCount64(equal(block[0:]) | equal(block[8:])>>1 | equal(block[16:])>>2 | equal(block[24:])>>3)
	}
	for _, other := range data {
		if other == b {
			count++
		}
	}
	return count
}
