package abi

import (
	"bytes"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"
)

// DefaultNesting is how deep [Unmarshal] lets maps and arrays nest, unless told.
const DefaultNesting = 100

// Marshal encodes a message of this package.
func Marshal[M any](message *M) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := msgpack.GetEncoder()
	defer msgpack.PutEncoder(encoder)
	encoder.Reset(&buffer)
	encoder.UseCompactInts(true)
	encoder.SetSortMapKeys(true) // so that a stamped manifest is reproducible
	if err := encoder.Encode(message); err != nil {
		return nil, err
	}
	return buffer.Bytes(), nil
}

// Unmarshal decodes a message of this package, ignoring unknown keys. It is
// safe on untrusted bytes, and keeps no reference to them. A nesting of zero
// means [DefaultNesting].
func Unmarshal[M any](data []byte, message *M, nesting int) error {
	if nesting <= 0 {
		nesting = DefaultNesting
	}
	if err := scan(data, nesting); err != nil {
		return err
	}
	if err := msgpack.Unmarshal(data, message); err != nil {
		return fmt.Errorf("a value has the wrong type for its key: %w", err)
	}
	return nil
}
