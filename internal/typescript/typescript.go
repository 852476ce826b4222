// Package typescript declares tools in TypeScript, from their JSON Schemas.
//
// Schemas are untrusted: their text ends up only in comments and string
// literals, and what cannot be expressed is unknown.
package typescript

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

const (
	unknown  = "unknown"
	maxDepth = 24
)

// Identifier replaces each character that JavaScript forbids in a name by _.
func Identifier(name string) string {
	identifier := []rune(name)
	for i, r := range identifier {
		if r != '$' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r)) {
			identifier[i] = '_'
		}
	}
	return string(identifier)
}

// Declare returns the declaration of one member of the interface Tools. Without
// an input schema the tool takes text, and without an output schema its result
// is unknown.
func Declare(identifier, input, output string) string {
	d := &declaration{name: identifier}
	parameter := "input: string"
	if input != "" {
		parameter = "args: "
		if len(gjson.Get(input, "required").Array()) == 0 {
			parameter = "args?: "
		}
		parameter += d.root(input)
	}
	result := d.root(output)
	// As a method, a tool named new would declare a constructor.
	return fmt.Sprintf("interface Tools {\n  %s: (%s) => Promise<%s>;\n}%s", identifier, parameter, result, strings.Join(d.aliases, ""))
}

type declaration struct {
	name    string
	aliases []string
	// These are for the schema at hand. A reference becomes an alias, so that
	// neither recursion nor repetition makes the text grow.
	definitions map[string]map[string]gjson.Result
	named       map[string]string
	pending     []func()
	schema      gjson.Result
	count       int
}

func (d *declaration) root(schema string) string {
	d.schema, d.named = gjson.Parse(schema), map[string]string{}
	keywords := d.schema.Map()
	d.definitions = map[string]map[string]gjson.Result{"$defs": keywords["$defs"].Map(), "definitions": keywords["definitions"].Map()}
	text := d.typeOf(d.schema, 1, 0)
	for i := 0; i < len(d.pending); i++ {
		d.pending[i]()
	}
	d.pending = nil
	return text
}

// typeOf returns a schema's type, for a line with that indent.
func (d *declaration) typeOf(schema gjson.Result, indent, depth int) string {
	if schema.Type == gjson.False {
		return "never"
	}
	if !schema.IsObject() || depth > maxDepth {
		return unknown
	}
	keywords := schema.Map()
	each := func(schemas gjson.Result) (types []string) {
		for _, schema := range schemas.Array() {
			types = append(types, d.typeOf(schema, indent, depth+1))
		}
		return types
	}
	all := slices.Concat([]string{
		d.ownType(keywords, indent, depth), d.reference(keywords["$ref"].Str),
		union(each(keywords["anyOf"])), union(each(keywords["oneOf"])),
	}, each(keywords["allOf"]))
	switch all = slices.DeleteFunc(all, func(t string) bool { return t == unknown }); len(all) {
	case 0:
		return unknown
	case 1:
		return all[0]
	}
	return "(" + strings.Join(all, ") & (") + ")"
}

func union(types []string) string {
	seen := map[string]bool{}
	types = slices.DeleteFunc(types, func(t string) bool { again := seen[t]; seen[t] = true; return again })
	if len(types) == 0 || seen[unknown] {
		return unknown
	}
	return strings.Join(types, " | ")
}

// ownType is what the keywords say without other schemas.
func (d *declaration) ownType(keywords map[string]gjson.Result, indent, depth int) string {
	var types []string
	if constant, ok := keywords["const"]; ok {
		return literal(constant)
	}
	if values := keywords["enum"]; values.IsArray() {
		for _, value := range values.Array() {
			types = append(types, literal(value))
		}
		return union(types)
	}
	kinds := map[string]bool{}
	for _, kind := range keywords["type"].Array() {
		kinds[kind.Str] = true
	}
	if len(kinds) == 0 {
		kinds["object"], kinds["array"] = keywords["properties"].Exists(), keywords["items"].Exists()
	}
	if kinds["object"] {
		types = append(types, d.object(keywords, indent, depth+1))
	}
	if kinds["array"] {
		types = append(types, d.array(keywords, indent, depth+1))
	}
	kinds["number"] = kinds["number"] || kinds["integer"]
	for _, kind := range []string{"string", "number", "boolean", "null"} {
		if kinds[kind] {
			types = append(types, kind)
		}
	}
	return union(types)
}

func literal(value gjson.Result) string {
	switch value.Type {
	case gjson.String:
		return quote(value.Str)
	case gjson.JSON:
		return unknown
	}
	return value.Raw
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // never fails; unlike strconv, it escapes as JavaScript does
	return string(quoted)
}

var plainKey = regexp.MustCompile(`^[A-Za-z_$][A-Za-z0-9_$]*$`)

func (d *declaration) object(keywords map[string]gjson.Result, indent, depth int) string {
	required, declared := map[string]bool{}, map[string]bool{}
	for _, name := range keywords["required"].Array() {
		required[name.Str] = true
	}
	var text strings.Builder
	margin := "\n" + strings.Repeat("  ", indent)
	if properties := keywords["properties"]; properties.IsObject() {
		for key, property := range properties.ForEach {
			if declared[key.Str] {
				continue
			}
			name := key.Str
			if declared[name] = true; !plainKey.MatchString(name) {
				name = quote(name)
			}
			if !required[key.Str] {
				name += "?"
			}
			if note := comment(property); note != "" {
				text.WriteString(margin + "  " + note)
			}
			text.WriteString(margin + "  " + name + ": " + d.typeOf(property, indent+1, depth) + ";")
		}
	}
	others, stated := keywords["additionalProperties"]
	switch closed := others.Type == gjson.False && !keywords["patternProperties"].Exists(); {
	case text.Len() == 0 && closed:
		return "Record<string, never>"
	case text.Len() == 0 && others.IsObject():
		return "{ [key: string]: " + d.typeOf(others, indent, depth) + " }"
	case text.Len() == 0:
		return "Record<string, unknown>"
	case stated && !closed:
		// TypeScript holds the named properties to this type too.
		text.WriteString(margin + "  [key: string]: unknown;")
	}
	return "{" + text.String() + margin + "}"
}

func (d *declaration) array(keywords map[string]gjson.Result, indent, depth int) string {
	first, rest := keywords["prefixItems"], keywords["items"]
	if rest.IsArray() { // as drafts before 2020 spell it
		first, rest = rest, keywords["additionalItems"]
	}
	list := "Array<" + d.typeOf(rest, indent, depth) + ">"
	if !first.IsArray() {
		return list
	}
	var elements []string
	least := keywords["minItems"].Int()
	for i, element := range first.Array() {
		if elements = append(elements, d.typeOf(element, indent, depth)); int64(i) >= least {
			elements[i] = "(" + elements[i] + ")?"
		}
	}
	if most := keywords["maxItems"]; rest.Type != gjson.False && (!most.Exists() || most.Int() > int64(len(elements))) {
		elements = append(elements, "..."+list)
	}
	return "[" + strings.Join(elements, ", ") + "]"
}

func comment(schema gjson.Result) string {
	text := schema.Get("description").Str
	if value := schema.Get("default"); value.Exists() {
		text += " (default " + value.Raw + ")"
	}
	if text = strings.Join(strings.Fields(text), " "); text == "" {
		return ""
	}
	return "/** " + strings.ReplaceAll(text, "*/", `*\/`) + " */"
}

var definition = regexp.MustCompile(`^#(?:/(\$defs|definitions)/([^/]+))?$`)

// reference returns the alias of the schema itself or of one of its definitions.
// Following a reference into another part would write that part twice.
func (d *declaration) reference(uri string) string {
	pointer, _ := url.PathUnescape(uri)
	match := definition.FindStringSubmatch(pointer)
	if match == nil {
		return unknown
	}
	target, last := d.schema, "Root"
	if match[1] != "" {
		last = strings.NewReplacer("~1", "/", "~0", "~").Replace(match[2])
		if target = d.definitions[match[1]][last]; !target.Exists() {
			return unknown
		}
	}
	// A name can be spelled in many ways, and each would write the definition again.
	key := match[1] + "/" + last
	if alias, ok := d.named[key]; ok {
		return alias
	}
	d.count++
	alias := Identifier(fmt.Sprintf("%s$%.40s%d", d.name, last, d.count))
	d.named[key] = alias
	d.pending = append(d.pending, func() {
		if note := comment(target); note != "" {
			d.aliases = append(d.aliases, "\n"+note)
		}
		d.aliases = append(d.aliases, "\ntype "+alias+" = "+d.typeOf(target, 0, 0)+";")
	})
	return alias
}
