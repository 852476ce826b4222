package abi

import "fmt"

// DefaultNesting is how deep [Unmarshal] lets maps and arrays nest, unless told.
const DefaultNesting = 100

// A Message is a pointer to one of this package's wire types.
type Message interface {
	// fields names each field to c, which writes or reads it. Reflection would
	// take a quarter of a small call's time in a guest.
	fields(c *coder)
}

// Marshal encodes a message. The same message always gives the same bytes.
func Marshal(message Message) []byte {
	c := coder{data: make([]byte, 0, 256)}
	c.writeMap(message)
	return c.data
}

// Unmarshal decodes a message, ignoring unknown keys. It is safe on untrusted
// bytes, and keeps no reference to them. A nesting of zero means [DefaultNesting].
func Unmarshal(data []byte, message Message, nesting int) error {
	if nesting <= 0 {
		nesting = DefaultNesting
	}
	if err := scan(data, nesting); err != nil {
		return err
	}
	c := coder{data: data, reading: true}
	if c.readMap(message); c.err != nil {
		return fmt.Errorf("a value has the wrong type, at the key %.40q: %w", c.key, c.err)
	}
	return nil
}
