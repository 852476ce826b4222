package abi

import (
	"errors"
	"fmt"

	"github.com/tinylib/msgp/msgp"
)

// maxValues bounds what a message costs once decoded: one byte can stand for
// a struct of a few hundred.
const maxValues = 500_000

var errCut = errors.New("the message ends in the middle of a value")

// scan checks that data is exactly one well-formed map. Decoding allocates
// what a length claims and recurses as deep as the data goes, so it must not
// see anything that scan has not passed.
func scan(data []byte, nesting int) error {
	if len(data) == 0 {
		return errors.New("the message is empty")
	}
	if msgp.NextType(data) != msgp.MapType {
		return fmt.Errorf("the message is not a msgpack map (it starts with byte %#02x)", data[0])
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
		children, rest, err := header(data)
		if data = rest; errors.Is(err, msgp.ErrShortBytes) || children > uint64(len(data)) {
			return errCut
		} else if err != nil {
			return err
		}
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

// header passes over the first value of data, but not the values in it, and
// returns how many of those there are.
func header(data []byte) (children uint64, rest []byte, err error) {
	var size uint32
	switch msgp.NextType(data) {
	case msgp.MapType:
		size, rest, err = msgp.ReadMapHeaderBytes(data)
		return 2 * uint64(size), rest, err
	case msgp.ArrayType:
		size, rest, err = msgp.ReadArrayHeaderBytes(data)
		return uint64(size), rest, err
	case msgp.StrType, msgp.BinType, msgp.IntType, msgp.UintType, msgp.Float32Type, msgp.Float64Type, msgp.BoolType, msgp.NilType:
		rest, err = msgp.Skip(data)
		return 0, rest, err
	}
	if len(data) == 0 {
		return 0, nil, errCut
	}
	return 0, nil, fmt.Errorf("the message has a msgpack extension or reserved type (%#02x), which the ABI does not use", data[0])
}
