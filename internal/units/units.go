// Package units reads and writes sizes and times as people do.
package units

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Bytes writes a size in the largest binary unit that divides it.
func Bytes(size int64) string {
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		if shift := 30 - 10*i; size > 0 && size%(1<<shift) == 0 {
			return fmt.Sprintf("%d %s", size>>shift, unit)
		}
	}
	return fmt.Sprintf("%d bytes", size)
}

var (
	sizeForm = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?) *([a-z]+)$`)
	factors  = map[string]float64{
		"b": 1, "bytes": 1,
		"kb": 1e3, "mb": 1e6, "gb": 1e9,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30,
		"k": 1 << 10, "m": 1 << 20, "g": 1 << 30,
	}
)

// ParseBytes reads a size such as 256MiB. It needs a unit, since "256" is far
// more often a forgotten one than a count of bytes.
func ParseBytes(text string) (int64, error) {
	if parts := sizeForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text))); parts != nil {
		number, _ := strconv.ParseFloat(parts[1], 64)
		if size := number * factors[parts[2]]; size >= 1 && size < math.MaxInt64/2 {
			return int64(size), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size: write a positive number and a unit, such as 512KiB, 256MiB or 1GiB", text)
}

// ParseDuration reads a positive time such as 30s.
func ParseDuration(text string) (time.Duration, error) {
	duration, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || duration <= 0 {
		return 0, fmt.Errorf("%q is not a time: write a positive number and a unit, such as 500ms, 30s or 5m", text)
	}
	return duration, nil
}
