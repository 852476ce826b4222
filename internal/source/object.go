package source

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmhost/wasmhost/internal/jsonio"
)

// An object is a JSON object that keeps its order, and members that we do not know.
type object []member

type member struct {
	name  string
	value jsontext.Value
}

func (o *object) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return errors.Join(err, errors.New("it must be an object"))
	}
	for *o = nil; decoder.PeekKind() != '}'; {
		var m member
		if err := errors.Join(json.UnmarshalDecode(decoder, &m.name), json.UnmarshalDecode(decoder, &m.value)); err != nil {
			return err
		}
		*o = append(*o, m)
	}
	_, err := decoder.ReadToken()
	return err
}

func (o object) MarshalJSONTo(encoder *jsontext.Encoder) error {
	err := encoder.WriteToken(jsontext.BeginObject)
	for _, m := range o {
		err = errors.Join(err, encoder.WriteToken(jsontext.String(m.name)), encoder.WriteValue(m.value))
	}
	return errors.Join(err, encoder.WriteToken(jsontext.EndObject))
}

// index finds the last member of a name, which is the one that counts.
func (o object) index(name string) int {
	for i, m := range slices.Backward(o) {
		if m.name == name {
			return i
		}
	}
	return -1
}

func (o object) text(name string) (text string) {
	if i := o.index(name); i >= 0 {
		text, _ = jsonio.Unquote(o[i].value)
	}
	return text
}

func (o *object) set(name string, value jsontext.Value) {
	if i := o.index(name); i >= 0 {
		(*o)[i].value = value
	} else {
		*o = append(*o, member{name, value})
	}
}

// setText removes the member if text is empty.
func (o *object) setText(name, text string) {
	if text == "" {
		*o = slices.DeleteFunc(*o, func(m member) bool { return m.name == name })
	} else {
		o.set(name, jsonio.AppendString(nil, text))
	}
}
