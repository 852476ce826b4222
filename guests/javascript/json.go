package main

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/dop251/goja"
	"github.com/tidwall/gjson"
)

// goja's JSON takes a call through an interface for each character, and so
// longer than a tool does to answer. What passes to and from the host is
// converted here.

// valueOf is JSON.parse, for text that is known to be JSON.
func (e *engine) valueOf(text string) goja.Value { return (&decoder{e, text}).value() }

type decoder struct {
	*engine
	rest string
}

// peek passes all that comes between two values.
func (d *decoder) peek() byte {
	for c := d.rest[0]; c <= ' ' || c == ',' || c == ':'; c = d.rest[0] {
		d.rest = d.rest[1:]
	}
	return d.rest[0]
}

func (d *decoder) take(length int) (token string) {
	token, d.rest = d.rest[:length], d.rest[length:]
	return token
}

func (d *decoder) value() goja.Value {
	switch d.peek() {
	case '"':
		return d.vm.ToValue(d.text())
	case '[':
		var elements []any
		for d.take(1); d.peek() != ']'; {
			elements = append(elements, d.value())
		}
		d.take(1)
		return d.vm.NewArray(elements...)
	case '{':
		object := d.vm.NewObject()
		for d.take(1); d.peek() != '}'; {
			// Assigning would let the key __proto__ replace the prototype.
			d.check(object.DefineDataProperty(d.text(), d.value(), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE))
		}
		d.take(1)
		return object
	case 'n':
		d.take(len("null"))
		return goja.Null()
	case 't':
		d.take(len("true"))
		return d.vm.ToValue(true)
	case 'f':
		d.take(len("false"))
		return d.vm.ToValue(false)
	}
	number, _ := strconv.ParseFloat(d.take(len(d.rest)-len(strings.TrimLeft(d.rest, "+-.0123456789eE"))), 64)
	return d.vm.ToValue(number) // one that is too large is an infinity, as it should be
}

func (d *decoder) text() string {
	escaped := false
	for end := 1; ; end++ {
		switch d.rest[end] {
		case '\\':
			escaped = true
			end++
		case '"':
			if escaped {
				return gjson.Parse(d.take(end + 1)).Str
			}
			return d.take(end + 1)[1:end]
		}
	}
}

// jsonOf is JSON.stringify, with "" for undefined.
func (e *engine) jsonOf(value goja.Value) string { return string(e.appendJSON(nil, value, 0)) }

// appendJSON writes text, and the plain objects near the top that hold it. The
// rest is left to goja, which also finds cycles.
func (e *engine) appendJSON(out []byte, value goja.Value, depth int) []byte {
	if goja.IsString(value) {
		return gjson.AppendJSONString(out, value.String())
	}
	object, _ := value.(*goja.Object)
	if object == nil || depth > 1 || object.Prototype() != e.plain || object.ClassName() != "Object" || object.Get("toJSON") != nil {
		text, err := e.stringify(nil, value)
		if e.check(err); goja.IsUndefined(text) {
			return out
		}
		return append(out, text.String()...)
	}
	out = append(out, '{')
	empty := len(out)
	for _, key := range object.Keys() {
		before := len(out)
		if before > empty {
			out = append(out, ',')
		}
		out = append(gjson.AppendJSONString(out, key), ':')
		if withValue := e.appendJSON(out, cmp.Or(object.Get(key), goja.Undefined()), depth+1); len(withValue) > len(out) {
			out = withValue
		} else {
			out = out[:before]
		}
	}
	return append(out, '}')
}
