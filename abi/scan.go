package abi

import (
	"errors"
	"fmt"

	code "github.com/vmihailenco/msgpack/v5/msgpcode"
)

// maxValues bounds what a message costs once decoded: one byte can stand for
// a struct of a few hundred.
const maxValues = 500_000

var errCut = errors.New("the message ends in the middle of a value")

// scan checks that data is exactly one well-formed map. The decoder allocates
// what a length claims and recurses as deep as the data goes, so it must not
// see anything that scan has not passed.
func scan(data []byte, nesting int) error {
	if len(data) == 0 {
		return errors.New("the message is empty")
	}
	if c := data[0]; !code.IsFixedMap(c) && c != code.Map16 && c != code.Map32 {
		return fmt.Errorf("the message is not a msgpack map (it starts with byte %#02x)", c)
	}
	open := append(make([]uint64, 0, 8), 1) // values still due at each level
	values := uint64(1)
	for len(open) > 0 {
		top := len(open) - 1
		if open[top] == 0 {
			open = open[:top]
			continue
		}
		open[top]--
		size, children, err := header(data)
		if err != nil {
			return err
		}
		if size+children > uint64(len(data)) {
			return errCut
		}
		data = data[size:]
		if children == 0 {
			continue
		}
		if values += children; values > maxValues {
			return fmt.Errorf("the message has more than %d values", maxValues)
		}
		if len(open) > nesting {
			return fmt.Errorf("the message nests deeper than %d (limits.nesting)", nesting)
		}
		open = append(open, children)
	}
	if len(data) > 0 {
		return fmt.Errorf("%d bytes follow the end of the message", len(data))
	}
	return nil
}

// header returns the bytes that the first value of data takes, without the
// values that it contains, and how many of those there are.
func header(data []byte) (size, children uint64, err error) {
	if len(data) == 0 {
		return 0, 0, errCut
	}
	c := data[0]
	switch {
	case code.IsFixedNum(c):
		return 1, 0, nil
	case code.IsFixedString(c):
		return 1 + uint64(c&code.FixedStrMask), 0, nil
	case code.IsFixedArray(c):
		return 1, uint64(c & code.FixedArrayMask), nil
	case code.IsFixedMap(c):
		return 1, 2 * uint64(c&code.FixedMapMask), nil
	}
	var width int       // bytes of the length
	var perEntry uint64 // values per unit of length; zero where it counts bytes
	switch c {
	case code.Nil, code.False, code.True:
		return 1, 0, nil
	case code.Uint8, code.Int8:
		return 2, 0, nil
	case code.Uint16, code.Int16:
		return 3, 0, nil
	case code.Uint32, code.Int32, code.Float:
		return 5, 0, nil
	case code.Uint64, code.Int64, code.Double:
		return 9, 0, nil
	case code.Str8, code.Bin8:
		width = 1
	case code.Str16, code.Bin16:
		width = 2
	case code.Str32, code.Bin32:
		width = 4
	case code.Array16:
		width, perEntry = 2, 1
	case code.Array32:
		width, perEntry = 4, 1
	case code.Map16:
		width, perEntry = 2, 2
	case code.Map32:
		width, perEntry = 4, 2
	default:
		return 0, 0, fmt.Errorf("the message has a msgpack extension or reserved type (%#02x), which the ABI does not use", c)
	}
	if len(data) <= width {
		return 0, 0, errCut
	}
	var length uint64
	for _, b := range data[1 : 1+width] {
		length = length<<8 | uint64(b)
	}
	if perEntry == 0 {
		return uint64(1+width) + length, 0, nil
	}
	return uint64(1 + width), perEntry * length, nil
}
