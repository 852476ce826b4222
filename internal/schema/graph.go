package schema

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/wasmhost/wasmhost/internal/excerpt"
)

// Limits on a schema's parts.
const (
	maxNodes        = 10_000
	maxPathBytes    = 4 << 20
	maxInstructions = 200_000 // of all its regular expressions
)

// A node is a subschema, with the subschemas that it applies.
type node struct {
	schema *jsonschema.Schema
	// pointer is where it stands in the root, and index where in the graph.
	pointer string
	index   int
	// types is empty if any will do.
	types   []string
	pattern *regexp.Regexp

	// These apply to the same value: all must hold, of each choice some must,
	// and the conditionals may be tried.
	all          []*node
	choices      [][]*node
	conditionals []*node

	properties map[string]*node
	// folded has the properties' names, by their case-folded form.
	folded     map[string]string
	patterns   []patternNode
	additional *node
	keys       *node
	prefix     []*node
	rest       *node
	// anyMember and anyItem may be tried on every member or item.
	anyMember, anyItem []*node

	// What one visit costs: always, to compare with enum and const, and for
	// each byte of a string or key, in instructions of regular expressions.
	cost, literalCost, patternCost, keyCost int
}

type patternNode struct {
	pattern *regexp.Regexp
	node    *node
}

func (n *node) inPlace() []*node {
	return slices.Concat(n.all, slices.Concat(n.choices...), n.conditionals)
}

func (n *node) admits(jsonType string) bool {
	return len(n.types) == 0 || slices.Contains(n.types, jsonType) || jsonType == "integer" && slices.Contains(n.types, "number")
}

// member returns the schemas that a member must fit.
func (n *node) member(key string, buffer []*node) []*node {
	if property := n.properties[key]; property != nil {
		buffer = append(buffer, property)
	}
	for _, p := range n.patterns {
		if p.pattern.MatchString(key) {
			buffer = append(buffer, p.node)
		}
	}
	if len(buffer) == 0 && n.additional != nil {
		buffer = append(buffer, n.additional)
	}
	return buffer
}

// item returns the schema that an item must fit, or nil.
func (n *node) item(index int) *node {
	if index < len(n.prefix) {
		return n.prefix[index]
	}
	return n.rest
}

type graph struct {
	nodes     []*node
	byPointer map[string]*node
	anchors   map[string]*node
	draft07   bool
	// nestedID is the first "$id" below the root.
	nestedID                string
	pathBytes, instructions int
	err                     error
}

// newGraph resolves every reference, and rewrites it as a plain pointer. So
// package jsonschema follows exactly the edges that are checked here.
func newGraph(root *jsonschema.Schema) (*graph, error) {
	g := &graph{byPointer: map[string]*node{}, anchors: map[string]*node{}, draft07: root.Schema == draft07}
	rootID := strings.TrimSuffix(root.ID, "#")
	g.add(root, "")
	for _, n := range g.nodes {
		for _, reference := range []*string{&n.schema.Ref, &n.schema.DynamicRef} {
			if *reference == "" || g.err != nil {
				continue
			}
			target, err := g.resolve(*reference, rootID)
			if err != nil {
				g.fail(n.pointer, fmt.Errorf("the reference %s %w", excerpt.Quote(*reference), err))
				break
			}
			*reference = "#" + (&url.URL{Fragment: target.pointer}).EscapedFragment()
			if g.draft07 && n.schema.Ref != "" { // its other keywords are then ignored
				*n = node{schema: &jsonschema.Schema{}, pointer: n.pointer, index: n.index, cost: visitCost, all: []*node{target}}
				break
			}
			n.all = append(n.all, target)
		}
	}
	return g, g.err
}

func (g *graph) resolve(reference, rootID string) (*node, error) {
	document, fragment, _ := strings.Cut(reference, "#")
	if g.nestedID != "" {
		return nil, fmt.Errorf(`cannot be used together with the inner "$id" %s; remove that, and refer to "#/$defs/name"`, excerpt.Quote(g.nestedID))
	}
	if document != "" && document != rootID {
		return nil, errors.New(`is remote, and nothing is fetched; put that schema under "$defs"`)
	}
	fragment, err := url.PathUnescape(fragment)
	target := g.anchors[fragment]
	if fragment == "" || fragment[0] == '/' {
		target = g.byPointer[fragment]
	}
	if err != nil || target == nil {
		return nil, errors.New("leads to no schema")
	}
	return target, nil
}

func (g *graph) fail(pointer string, err error) {
	if g.err == nil {
		g.err = fmt.Errorf("at %s: %w", excerpt.Quote("#"+pointer), err)
	}
}

// add returns nil for a schema that is absent, or after a failure.
func (g *graph) add(s *jsonschema.Schema, pointer string) *node {
	if s == nil || g.err != nil {
		return nil
	}
	if g.pathBytes += len(pointer); len(g.nodes) == maxNodes || g.pathBytes > maxPathBytes {
		g.err = fmt.Errorf("it is too large: the limits are %d subschemas, and %d bytes for their paths", maxNodes, maxPathBytes)
		return nil
	}
	n := &node{schema: s, pointer: pointer, index: len(g.nodes), types: s.Types}
	g.nodes, g.byPointer[pointer] = append(g.nodes, n), n
	g.checkCase(n)
	g.takeNames(n)
	g.readKeywords(n)

	one := func(keyword string, s *jsonschema.Schema) []*node {
		if s == nil {
			return nil
		}
		return []*node{g.add(s, pointer+"/"+keyword)}
	}
	n.all = g.addList(s.AllOf, pointer+"/allOf")
	for _, choice := range [][]*node{g.addList(s.AnyOf, pointer+"/anyOf"), g.addList(s.OneOf, pointer+"/oneOf")} {
		if len(choice) > 0 {
			n.choices = append(n.choices, choice)
		}
	}
	n.conditionals = slices.Concat(one("not", s.Not), one("if", s.If), one("then", s.Then), one("else", s.Else))
	for _, dependents := range []map[string]*node{g.addMap(s.DependentSchemas, pointer+"/dependentSchemas"), g.addMap(s.DependencySchemas, pointer+"/dependencies")} {
		n.conditionals = slices.AppendSeq(n.conditionals, maps.Values(dependents))
	}

	n.properties = g.addMap(s.Properties, pointer+"/properties")
	for source, child := range g.addMap(s.PatternProperties, pointer+"/patternProperties") {
		if n.keyCost += g.measure(pointer, source); g.err == nil {
			n.patterns = append(n.patterns, patternNode{regexp.MustCompile(source), child})
		}
	}
	n.additional = g.add(s.AdditionalProperties, pointer+"/additionalProperties")
	n.keys = g.add(s.PropertyNames, pointer+"/propertyNames")
	n.anyMember = one("unevaluatedProperties", s.UnevaluatedProperties)

	prefix, items := g.addList(s.PrefixItems, pointer+"/prefixItems"), g.add(s.Items, pointer+"/items")
	tuple, more := g.addList(s.ItemsArray, pointer+"/items"), g.add(s.AdditionalItems, pointer+"/additionalItems")
	switch {
	case !g.draft07:
		n.prefix, n.rest = prefix, items
	case s.ItemsArray != nil:
		n.prefix, n.rest = tuple, more
	default:
		n.rest = items
	}
	n.anyItem = slices.Concat(one("contains", s.Contains), one("unevaluatedItems", s.UnevaluatedItems))

	g.addMap(s.Defs, pointer+"/$defs")
	g.addMap(s.Definitions, pointer+"/definitions")
	g.add(s.ContentSchema, pointer+"/contentSchema")
	return n
}

func (g *graph) addMember(s *jsonschema.Schema, pointer, key string) *node {
	if pointer += "/" + key; s == nil {
		g.fail(pointer, errors.New("null is not a schema"))
	}
	return g.add(s, pointer)
}

func (g *graph) addList(list []*jsonschema.Schema, pointer string) (nodes []*node) {
	for i := 0; i < len(list) && g.err == nil; i++ {
		nodes = append(nodes, g.addMember(list[i], pointer, strconv.Itoa(i)))
	}
	return nodes
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

func (g *graph) addMap(members map[string]*jsonschema.Schema, pointer string) map[string]*node {
	if len(members) == 0 {
		return nil
	}
	nodes := make(map[string]*node, len(members))
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if g.err == nil {
			nodes[key] = g.addMember(members[key], pointer, pointerEscaper.Replace(key))
		}
	}
	return nodes
}

// keywords has those that bear on a verdict, by their case-folded form.
var keywords = sync.OnceValue(func() map[string]string {
	names := []string{"type", "items", "dependencies"}
	for field := range reflect.TypeFor[jsonschema.Schema]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	byFold := map[string]string{}
	for _, name := range names {
		if !slices.Contains([]string{"-", "$comment", "title", "description", "default", "deprecated", "readOnly", "writeOnly", "examples", "format"}, name) {
			byFold[fold(name)] = name
		}
	}
	return byFold
})

// checkCase refuses a key that package jsonschema takes for a keyword, and a model does not.
func (g *graph) checkCase(n *node) {
	for key := range n.schema.Extra {
		if keyword, alike := keywords()[fold(key)]; alike && key != keyword {
			g.fail(n.pointer, fmt.Errorf("%s is not a keyword; write %q", excerpt.Quote(key), keyword))
		}
	}
}

// takeNames moves ids and anchors out of the schema. In a single document, a
// dynamic anchor is like any other.
func (g *graph) takeNames(n *node) {
	s := n.schema
	idAnchor, isAnchor := strings.CutPrefix(s.ID, "#")
	if !isAnchor {
		if idAnchor = ""; n.pointer != "" && g.nestedID == "" {
			g.nestedID = s.ID
		}
	}
	for _, anchor := range []string{s.Anchor, s.DynamicAnchor, idAnchor} {
		if anchor == "" || anchor[0] == '/' {
			continue
		}
		if other := g.anchors[anchor]; other != nil && other != n {
			g.fail(n.pointer, fmt.Errorf("the anchor %s is defined twice", excerpt.Quote(anchor)))
		}
		g.anchors[anchor] = n
	}
	s.ID, s.Anchor, s.DynamicAnchor = "", "", ""
}

var jsonTypes = []string{"null", "boolean", "string", "integer", "number", "array", "object"}

func (g *graph) readKeywords(n *node) {
	s := n.schema
	if s.Type != "" {
		n.types = []string{s.Type}
	}
	for i, name := range n.types {
		if !slices.Contains(jsonTypes, name) || slices.Contains(n.types[:i], name) {
			g.fail(n.pointer, fmt.Errorf("%s is repeated or is not a type; the types are %s", excerpt.Quote(name), strings.Join(jsonTypes, ", ")))
			return
		}
	}
	if s.ItemsArray != nil && !g.draft07 {
		g.fail(n.pointer, errors.New(`"items" is a list, as in draft-07; use "prefixItems", or name that draft in "$schema"`))
	}
	if s.MultipleOf != nil && *s.MultipleOf <= 0 {
		g.fail(n.pointer, errors.New(`"multipleOf" must be more than 0`))
	}
	if s.Pattern != "" {
		if n.patternCost = g.measure(n.pointer, s.Pattern); g.err == nil {
			n.pattern = regexp.MustCompile(s.Pattern)
		}
	}

	n.cost = visitCost
	count := func(names ...string) {
		for _, name := range names {
			n.cost += 1 + len(name)/bytesPerValue
		}
	}
	count(s.Required...)
	count(n.pointer) // an error quotes it
	for _, dependents := range []map[string][]string{s.DependentRequired, s.DependencyStrings} {
		for name, required := range dependents {
			count(name)
			count(required...)
		}
	}
	if len(s.Properties) > 0 {
		n.folded = make(map[string]string, len(s.Properties))
	}
	for name := range s.Properties {
		count(name)
		n.folded[fold(name)] = name
	}
	if s.Enum != nil {
		n.literalCost, _ = weigh(s.Enum)
	}
	if s.Const != nil {
		size, _ := weigh(*s.Const)
		n.literalCost += size
	}
}

// fold gives one form to the keys that encoding/json takes for the same.
func fold(key string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, key)
}

// measure returns the size of a regular expression's program, without making it.
func (g *graph) measure(pointer, source string) int {
	if g.err != nil {
		return 0
	}
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		g.fail(pointer, fmt.Errorf("the pattern %s is not in RE2 syntax, which has no lookaround and no back-references", excerpt.Quote(source)))
		return 0
	}
	size := instructions(parsed)
	if g.instructions += size; g.instructions > maxInstructions {
		g.fail(pointer, fmt.Errorf("the patterns expand to more than %d instructions; use minLength and maxLength instead of long repeats", maxInstructions))
	}
	return size
}

func instructions(expression *syntax.Regexp) int {
	size := 1 + len(expression.Rune)/2
	for _, sub := range expression.Sub {
		size += instructions(sub)
	}
	if expression.Op == syntax.OpRepeat {
		size *= max(expression.Min, expression.Max, 1)
	}
	return size
}
