package schema

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmhost/wasmhost/internal/excerpt"
)

// Limits on arguments.
const (
	maxDepth  = 100
	maxValues = 5_000_000
)

// A number is a float64 where that has all its digits. Bounds in a schema are
// rounded to float64, so the other two may not be compared with them blindly.
type (
	// A bigInteger is exact, and past 2^53.
	bigInteger = int64
	// A rounded number lost digits or range.
	rounded float64
	// A roundedInteger is a rounded number that was written as an integer.
	roundedInteger float64
)

func decodeArguments(arguments []byte) (value any, size int, err error) {
	value, size, err = decode(arguments, maxDepth, maxValues)
	if err != nil {
		return nil, 0, fmt.Errorf("the arguments are %w", err)
	}
	if _, ok := value.(map[string]any); !ok {
		return nil, 0, fmt.Errorf("the arguments must be a JSON object, not %s", article(typeOf(value)))
	}
	return value, size, nil
}

// decode refuses JSON that two readers could take differently: repeated keys
// and broken Unicode. The size is in the unit of [weigh]. An error completes
// "it is ...".
func decode(text []byte, depth, values int) (value any, size int, err error) {
	d := decoder{tokens: jsontext.NewDecoder(bytes.NewBuffer(text)), maxDepth: depth, maxValues: values}
	if value, err = d.value(); err == nil {
		if _, err := d.tokens.ReadToken(); !errors.Is(err, io.EOF) {
			return nil, 0, errors.New("not JSON: something follows the end of the value")
		}
		return value, d.values + len(text)/bytesPerValue, nil
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("not JSON: the text ends too early")
	case ok && errors.Is(err, jsontext.ErrDuplicateName):
		err = fmt.Errorf("ambiguous: the key %s appears twice", excerpt.Quote(syntax.JSONPointer.LastToken()))
	case ok:
		err = fmt.Errorf("not JSON: %w, at byte %d", syntax.Err, syntax.ByteOffset+1)
	}
	return nil, 0, err
}

type decoder struct {
	tokens              *jsontext.Decoder
	maxDepth, maxValues int
	values              int
}

func (d *decoder) value() (any, error) {
	token, err := d.tokens.ReadToken()
	if err != nil {
		return nil, err
	}
	if d.values++; d.values > d.maxValues {
		return nil, fmt.Errorf("too large: the limit is %d values", d.maxValues)
	}
	if d.tokens.StackDepth() > d.maxDepth {
		return nil, fmt.Errorf("nested too deep: the limit is %d levels", d.maxDepth)
	}
	switch token.Kind() {
	case '"':
		return token.String(), nil
	case '0':
		return number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	case '[':
		return d.array()
	case '{':
		return d.object()
	}
	return nil, nil
}

func (d *decoder) array() (any, error) {
	array := []any{}
	for d.tokens.PeekKind() != ']' {
		item, err := d.value()
		if err != nil {
			return nil, err
		}
		array = append(array, item)
	}
	_, err := d.tokens.ReadToken()
	return array, err
}

func (d *decoder) object() (any, error) {
	object := map[string]any{}
	for {
		token, err := d.tokens.ReadToken()
		if err != nil || token.Kind() == '}' {
			return object, err
		}
		key := token.String()
		if object[key], err = d.value(); err != nil {
			return nil, err
		}
	}
}

const (
	exactIntegers = 1 << 53
	exactDigits   = 15
	leastNormal   = 0x1p-1022
)

func number(literal string) any {
	f, _ := strconv.ParseFloat(literal, 64) // out of range, it gives an infinity
	f = max(-math.MaxFloat64, min(f, math.MaxFloat64))
	if !strings.ContainsAny(literal, ".eE") {
		if math.Abs(f) < exactIntegers {
			return f
		}
		if exact, err := strconv.ParseInt(literal, 10, 64); err == nil {
			return exact
		}
		return roundedInteger(f)
	}
	if exponent := strings.IndexAny(literal, "eE"); exponent >= 0 {
		literal = literal[:exponent]
	}
	digits := len(strings.Trim(strings.Replace(literal, ".", "", 1), "-0"))
	switch size := math.Abs(f); {
	case digits == 0 || digits <= exactDigits && leastNormal <= size && size < exactIntegers:
		return f
	case digits <= exactDigits && size >= 1e15:
		return roundedInteger(f)
	}
	return rounded(f)
}

// approximate returns the nearest float64 to a number that is not one.
func approximate(value any) (float64, bool) {
	switch value := value.(type) {
	case bigInteger:
		return float64(value), true
	case rounded:
		return float64(value), true
	case roundedInteger:
		return float64(value), true
	}
	return 0, false
}

// typeOf returns a value's type as package jsonschema sees it.
func typeOf(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case string:
		return "string"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	case rounded:
		return typeOf(float64(value))
	case float64:
		if value != math.Trunc(value) {
			return "number"
		}
	}
	return "integer"
}

func article(jsonType string) string {
	switch jsonType {
	case "null":
		return jsonType
	case "array", "object", "integer":
		return "an " + jsonType
	}
	return "a " + jsonType
}
