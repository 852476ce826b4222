package configfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/wasmhost/wasmhost/internal/suggest"
	"github.com/wasmhost/wasmhost/internal/textfile"
)

// Parse reads the contents of config.toml over the defaults. An error starts
// with the line, where that is known.
func Parse(data []byte) (File, error) {
	f := Defaults()
	err := Decode(data, &f, Version)
	return f, err
}

// Decode reads any TOML format of ours, whose newest version is given, and
// words each mistake for the person who wrote the file.
func Decode[Format any](data []byte, into *Format, version int) error {
	root := reflect.TypeFor[Format]()
	data, err := textfile.Decode(data)
	if err != nil {
		return err
	}
	// A newer file may have keys that this program would call wrong.
	var header struct {
		Version int `toml:"version"`
	}
	if toml.Unmarshal(data, &header) == nil && header.Version > version {
		return fmt.Errorf("the file has version %d, and this program reads up to %d: upgrade wasmhost", header.Version, version)
	}
	err = toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(into)
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := strict.Errors[0].Position()
		return fmt.Errorf("line %d: %w", line, unknownKey(root, strict.Errors[0].Key()))
	}
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := malformed.Position()
		message := describe(root, malformed)
		if len(malformed.Key()) == 0 {
			message = textfile.TOMLSlip(data, line, column, message)
		}
		return fmt.Errorf("line %d: %s", line, message)
	}
	var document any
	if err == nil {
		err = toml.Unmarshal(data, &document)
	}
	return cmp.Or(err, checkSpellings(root, "", document))
}

// checkSpellings refuses a key that is there in two cases. The decoder ignores
// case, so the second would silently replace the first.
func checkSpellings(t reflect.Type, prefix string, value any) (err error) {
	list, _ := value.([]any)
	for _, element := range list {
		err = cmp.Or(err, checkSpellings(t, prefix, element))
	}
	table, _ := value.(map[string]any)
	keys, spelled := keysOf(t), map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		name := strings.ToLower(key)
		if t.Kind() == reflect.Map {
			err = cmp.Or(err, checkSpellings(t.Elem(), prefix+key+".", table[key]))
		} else if keys[name] != nil && spelled[name] != "" {
			return fmt.Errorf("%q and %q are the same key: keep one", prefix+spelled[name], prefix+key)
		} else if spelled[name] = key; keys[name] != nil {
			err = cmp.Or(err, checkSpellings(keys[name], prefix+key+".", table[key]))
		}
	}
	return err
}

// describe words a mistake in terms of the file, not of Go's types.
func describe(root reflect.Type, err *toml.DecodeError) string {
	message, key := strings.TrimPrefix(err.Error(), "toml: "), err.Key()
	if found, depth := lookUp(root, key); depth == len(key) && depth > 0 {
		if strings.HasPrefix(message, "cannot ") {
			message = "it must be " + kindOf(found)
		}
		message = strings.Join(key, ".") + ": " + message
	} else if depth > 0 && found.Kind() == reflect.String {
		message = fmt.Sprintf("a dot in a key starts a table: put quotes around %s", strings.Join(key[depth-1:], "."))
	}
	return message
}

func kindOf(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool, reflect.Pointer:
		return "true or false, without quotes"
	case reflect.Int:
		return "a whole number"
	case reflect.Slice:
		if len(keysOf(t)) > 0 || t.Elem().Kind() == reflect.Map {
			return "a list of tables, each under a [[heading]]"
		}
		return `a list of strings, such as ["a", "b"]`
	case reflect.Map:
		if len(keysOf(t.Elem())) == 0 {
			return `a table with a string for each key, such as { a = "b" }`
		}
		return "a table"
	default:
		if len(keysOf(t)) > 0 {
			return "a table"
		}
		return "a string in quotes"
	}
}

// lookUp follows key as far as the format goes, and returns the type found there.
func lookUp(root reflect.Type, key []string) (t reflect.Type, depth int) {
	t = root
	for depth, name := range key {
		if t.Kind() == reflect.Map {
			t = t.Elem()
			continue
		}
		next, ok := keysOf(t)[name]
		if !ok {
			return t, depth
		}
		t = next
	}
	return t, len(key)
}

func keysOf(t reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() == reflect.Struct {
		for field := range t.Fields() {
			if name := field.Tag.Get("toml"); name != "" {
				keys[name] = field.Type
			}
		}
	}
	return keys
}

func unknownKey(root reflect.Type, key []string) error {
	table, depth := lookUp(root, key)
	depth = min(depth, len(key)-1)
	wrong, prefix := strings.Join(key[:depth+1], "."), strings.Join(append(key[:depth:depth], ""), ".")
	siblings := slices.Sorted(maps.Keys(keysOf(table)))
	if near := suggest.Nearest(key[depth], siblings); near != "" {
		return fmt.Errorf("unknown key %q; did you mean %s%s?", wrong, prefix, near)
	}
	// The right key in the wrong table is as common as a slip of the hand.
	tables := keysOf(root)
	if tables[key[depth]] != nil {
		return fmt.Errorf("unknown key %q; did you mean %s, above the first table?", wrong, key[depth])
	}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		if keysOf(tables[name])[key[depth]] != nil {
			return fmt.Errorf("unknown key %q; did you mean %s.%s?", wrong, name, key[depth])
		}
	}
	return fmt.Errorf("unknown key %q; the keys there are %s", wrong, strings.Join(siblings, ", "))
}
