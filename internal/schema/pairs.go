package schema

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/jsonio"
)

// FromPairs turns key=value words into arguments, which it does not validate.
//
// The schema types each value. Where a string is allowed the value is text,
// however it looks; null is the exception, if that is allowed too. An array is
// JSON, or one item for each time that its key is given. With no type known, a
// value is JSON if it parses, and text if not.
func (s *Schema) FromPairs(pairs []string) ([]byte, error) {
	var keys []string
	values := map[string][]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("%s is not key=value; quote a value that has spaces", excerpt.Quote(pair))
		}
		if !utf8.ValidString(pair) {
			return nil, fmt.Errorf("the value of %s is not UTF-8 text", excerpt.Quote(key))
		}
		if values[key] == nil {
			keys = append(keys, key)
		}
		values[key] = append(values[key], value)
	}
	var members [][]byte
	for _, key := range keys {
		value, err := shapeOf(s.root).member(key).encode(values[key])
		if err != nil {
			return nil, within(memberStep(key), err)
		}
		members = append(members, slices.Concat(jsonio.AppendString(nil, key), []byte(":"), value))
	}
	return enclose('{', members, '}'), nil
}

func enclose(open byte, parts [][]byte, end byte) []byte {
	return append(append([]byte{open}, bytes.Join(parts, []byte(","))...), end)
}

// A shape is the subschemas that may describe one value.
type shape []*node

func shapeOf(nodes ...*node) (all shape) {
	seen := map[*node]bool{nil: true}
	for len(nodes) > 0 {
		n := nodes[0]
		if nodes = nodes[1:]; !seen[n] {
			seen[n], all = true, append(all, n)
			nodes = append(append(nodes, n.all...), slices.Concat(n.choices...)...)
		}
	}
	return all
}

func (s shape) member(key string) shape {
	var nodes []*node
	for _, n := range s {
		nodes = append(nodes, n.member(key, nil)...)
	}
	return shapeOf(nodes...)
}

func (s shape) item(index int) shape {
	var nodes []*node
	for _, n := range s {
		nodes = append(nodes, n.item(index))
	}
	return shapeOf(nodes...)
}

func (s shape) types() (types []string) {
	for _, n := range s {
		types = append(types, n.types...)
		if len(n.types) == 0 {
			for _, literal := range n.literals() {
				types = append(types, typeOf(literal))
			}
		}
	}
	return types
}

// encode returns the JSON for all the values that one key was given.
func (s shape) encode(texts []string) ([]byte, error) {
	types := s.types()
	isArray := slices.Contains(types, "array")
	if len(texts) == 1 {
		value, err := encodeAs(types, texts[0])
		if err == nil || !isArray {
			return value, err
		}
	} else if !isArray && len(types) > 0 {
		return nil, faultf("is given %d times, but takes one value", len(texts))
	}
	items := make([][]byte, len(texts))
	for i, text := range texts {
		var err error
		if items[i], err = encodeAs(s.item(i).types(), text); err != nil {
			return nil, within(fmt.Sprintf("[%d]", i), err)
		}
	}
	return enclose('[', items, ']'), nil
}

func encodeAs(types []string, text string) ([]byte, error) {
	allowed := node{types: types}
	value, _, err := decode([]byte(text), maxDepth, maxValues)
	if err == nil && allowed.admits(typeOf(value)) && (value == nil || !slices.Contains(types, "string")) {
		return []byte(strings.TrimSpace(text)), nil
	}
	if allowed.admits("string") {
		return jsonio.AppendString(nil, text), nil
	}
	var wanted []string
	for _, name := range jsonTypes {
		if slices.Contains(types, name) {
			wanted = append(wanted, spellings[name])
		}
	}
	return nil, faultf("must be %s, not %s", strings.Join(wanted, " or "), excerpt.Quote(text))
}

var spellings = map[string]string{
	"null":    "null",
	"boolean": "true or false",
	"integer": "an integer such as 12",
	"number":  "a number such as 1.5",
	"array":   "a JSON array such as [1,2]",
	"object":  `a JSON object such as {"key":"value"}`,
}
