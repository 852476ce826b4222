package abi

import (
	"bytes"
	"maps"
	"slices"

	"github.com/tinylib/msgp/msgp"
)

// A coder writes the fields of a message, or reads one of them. Writing leaves
// out those that are zero. Reading is only for data that scan has passed.
type coder struct {
	data    []byte
	reading bool
	// count is how many keys of the current map have been written.
	count byte
	// key is the one whose value is to be read, until a field has taken it.
	key   []byte
	taken bool
	err   error
}

// at reports whether a field is to be read or written now.
func (c *coder) at(key string, zero bool) bool {
	if c.reading {
		if c.taken || key != string(c.key) {
			return false
		}
		c.taken = true
		return true
	}
	if !zero {
		c.count++
		c.data = msgp.AppendString(c.data, key)
	}
	return !zero
}

// makeRoom also leaves some for what follows a long value, which would
// otherwise be copied again.
func (c *coder) makeRoom(size int) {
	if size+5 > cap(c.data)-len(c.data) {
		c.data = slices.Grow(c.data, size+256)
	}
}

func (c *coder) writeMap(message Message) {
	// No message has more than the 15 keys that a one-byte header can count.
	header, outer := len(c.data), c.count
	c.data, c.count = msgp.AppendMapHeader(c.data, 0), 0
	message.fields(c)
	c.data[header] |= c.count
	c.count = outer
}

func (c *coder) readMap(message Message) {
	var size uint32
	for size, c.data, c.err = msgp.ReadMapHeaderBytes(c.data); size > 0 && c.err == nil; size-- {
		if c.key, c.data, c.err = msgp.ReadStringZC(c.data); c.err != nil {
			break
		}
		if c.taken = false; !msgp.IsNil(c.data) {
			message.fields(c)
		}
		if !c.taken {
			c.data, c.err = msgp.Skip(c.data)
		}
	}
	c.taken = true // of the map around this one
}

// The functions below code one value, in either direction.

func text[T ~string](c *coder, value *T) {
	if !c.reading {
		c.makeRoom(len(*value))
		c.data = msgp.AppendString(c.data, string(*value))
		return
	}
	var raw []byte
	raw, c.data, c.err = msgp.ReadStringZC(c.data)
	*value = T(raw)
}

func nested[M any, P interface {
	*M
	Message
}](c *coder, value *M) {
	if c.reading {
		c.readMap(P(value))
	} else {
		c.writeMap(P(value))
	}
}

func array[T any](c *coder, values *[]T, each func(*coder, *T)) {
	if c.reading {
		var size uint32
		size, c.data, c.err = msgp.ReadArrayHeaderBytes(c.data)
		*values = make([]T, size)
	} else {
		c.data = msgp.AppendArrayHeader(c.data, uint32(len(*values)))
	}
	for i := 0; i < len(*values) && c.err == nil; i++ {
		each(c, &(*values)[i])
	}
}

func texts(c *coder, values *[]string) { array(c, values, text) }

// The functions below code one field, if it is that field's turn.

func textField[T ~string](c *coder, key string, value *T) {
	if c.at(key, *value == "") {
		text(c, value)
	}
}

func intField[T int | int64](c *coder, key string, value *T) {
	switch {
	case !c.at(key, *value == 0):
	case c.reading:
		var n int64
		n, c.data, c.err = msgp.ReadInt64Bytes(c.data)
		*value = T(n)
	default:
		c.data = msgp.AppendInt64(c.data, int64(*value))
	}
}

func floatField(c *coder, key string, value *float64) {
	switch {
	case !c.at(key, *value == 0):
	case !c.reading:
		c.data = msgp.AppendFloat64(c.data, *value)
	case msgp.NextType(c.data) == msgp.IntType || msgp.NextType(c.data) == msgp.UintType:
		// Some encoders write a whole number as an integer, whatever its type.
		var n int64
		n, c.data, c.err = msgp.ReadInt64Bytes(c.data)
		*value = float64(n)
	default:
		*value, c.data, c.err = msgp.ReadFloat64Bytes(c.data)
	}
}

func boolField(c *coder, key string, value *bool) {
	switch {
	case !c.at(key, !*value):
	case c.reading:
		*value, c.data, c.err = msgp.ReadBoolBytes(c.data)
	default:
		c.data = msgp.AppendBool(c.data, true)
	}
}

func bytesField(c *coder, key string, value *[]byte) {
	switch {
	case !c.at(key, len(*value) == 0):
	case c.reading:
		var raw []byte
		raw, c.data, c.err = msgp.ReadBytesZC(c.data)
		*value = bytes.Clone(raw)
	default:
		c.makeRoom(len(*value))
		c.data = msgp.AppendBytes(c.data, *value)
	}
}

// messageField is always written, so that a guest finds the maps that it expects.
func messageField(c *coder, key string, value Message) {
	switch {
	case !c.at(key, false):
	case c.reading:
		c.readMap(value)
	default:
		c.writeMap(value)
	}
}

func optionalField[M any, P interface {
	*M
	Message
}](c *coder, key string, value **M) {
	if c.at(key, *value == nil) {
		if c.reading {
			*value = new(M)
		}
		nested[M, P](c, *value)
	}
}

func arrayField[T any](c *coder, key string, values *[]T, each func(*coder, *T)) {
	if c.at(key, len(*values) == 0) {
		array(c, values, each)
	}
}

func mapField[T any](c *coder, key string, values *map[string]T, each func(*coder, *T)) {
	switch {
	case !c.at(key, len(*values) == 0):
	case c.reading:
		var size uint32
		size, c.data, c.err = msgp.ReadMapHeaderBytes(c.data)
		for *values = make(map[string]T, size); size > 0 && c.err == nil; size-- {
			var (
				name  string
				value T
			)
			if text(c, &name); c.err == nil && msgp.IsNil(c.data) {
				c.data = c.data[1:]
			} else if c.err == nil {
				each(c, &value)
			}
			(*values)[name] = value
		}
	default:
		c.data = msgp.AppendMapHeader(c.data, uint32(len(*values)))
		for _, name := range slices.Sorted(maps.Keys(*values)) {
			value := (*values)[name]
			text(c, &name)
			each(c, &value)
		}
	}
}
