// Package work is computation to time. Each function does the same on every
// call, and returns a checksum of its result.
package work

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"
)

type record struct {
	ID    int      `json:"id"`
	Name  string   `json:"name"`
	Score float64  `json:"score"`
	Tags  []string `json:"tags"`
}

var (
	text    []byte
	numbers []int
	records []record
)

func init() {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string { return strconv.FormatInt(random.Int64N(2000)*7919, 36) }
	for len(text) < 512<<10 {
		text = append(append(text, word()...), ' ')
	}
	numbers = random.Perm(30_000)
	for i := range 1000 {
		records = append(records, record{i, word(), random.Float64(), []string{word(), word(), word()}})
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func SHA256() uint32 {
	sum := sha256.Sum256(text)
	return binary.LittleEndian.Uint32(sum[:])
}

func Flate() uint32 {
	var out bytes.Buffer
	w, err := flate.NewWriter(&out, flate.DefaultCompression)
	must(err)
	_, err = w.Write(text[:128<<10])
	must(err)
	must(w.Close())
	return crc32.ChecksumIEEE(out.Bytes())
}

func Sort() uint32 {
	sorted := slices.Clone(numbers)
	sort.Ints(sorted)
	var sum uint32
	for _, n := range sorted {
		sum = sum*31 + uint32(n)
	}
	return sum
}

func JSON() uint32 {
	encoded, err := json.Marshal(records)
	must(err)
	var decoded []record
	must(json.Unmarshal(encoded, &decoded))
	return uint32(len(encoded) + decoded[len(decoded)-1].ID)
}
