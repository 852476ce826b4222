package schema

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/internal/suggest"
)

// A fault is what is wrong with one field.
type fault struct {
	// path is like ".edits[2].line", and empty for the arguments as a whole.
	path    string
	problem string
}

func (f *fault) Error() string {
	if f.path == "" {
		return "the arguments " + f.problem
	}
	return excerpt.Quote(strings.TrimPrefix(f.path, ".")) + " " + f.problem
}

func faultf(format string, arguments ...any) error {
	return &fault{problem: fmt.Sprintf(format, arguments...)}
}

func memberStep(key string) string { return "." + excerpt.Clip(key, 60) }

// within puts a step before the path of a fault.
func within(step string, err error) error {
	if f, ok := errors.AsType[*fault](err); ok {
		f.path = step + f.path
	}
	return err
}

func unknownField(meant string) error {
	return faultf("is not a known field; did you mean %s?", excerpt.Quote(meant))
}

// diagnose looks for the field that makes a value invalid. It follows only
// keywords that must hold, so what it finds is wrong; but it may find nothing.
// Patterns are tried only if the survey found them affordable.
func diagnose(root *node, value any, size int, affordable bool) error {
	d := diagnosis{newSurvey(size), affordable}
	return d.find(root, value)
}

type diagnosis struct {
	survey
	affordable bool
}

func (d *diagnosis) find(n *node, value any) error {
	if d.spend(1, n.cost+n.literalCost); d.budget < 0 {
		return nil
	}
	if n.refusesAll() {
		return faultf("must be left out")
	}
	if !n.admits(typeOf(value)) {
		return wrongType(n.types, value)
	}
	if err := cmp.Or(checkLiterals(n.schema, value), d.findInside(n, value)); err != nil {
		return err
	}
	for _, next := range n.all {
		if err := d.find(next, value); err != nil {
			return err
		}
	}
	for _, choice := range n.choices {
		if err := d.findInChoice(choice, value); err != nil {
			return err
		}
	}
	return nil
}

// refusesAll reports whether the schema is false.
func (n *node) refusesAll() bool {
	return n.schema.Not != nil && reflect.ValueOf(n.schema.Not).Elem().IsZero()
}

func wrongType(types []string, value any) error {
	var wanted []string
	for _, name := range types {
		if !slices.Contains(wanted, article(name)) {
			wanted = append(wanted, article(name))
		}
	}
	got := article(typeOf(value))
	if got == "a number" && slices.Contains(types, "integer") {
		got = "a fraction"
	}
	return faultf("must be %s, not %s", strings.Join(wanted, " or "), got)
}

// findInChoice reports on the branches that take the value's type, if all fail.
func (d *diagnosis) findInChoice(choice []*node, value any) error {
	var types, problems []string
	var last error
	for _, branch := range choice {
		if !branch.admits(typeOf(value)) {
			types = append(types, branch.types...)
			continue
		}
		if last = d.find(branch, value); last == nil {
			return nil
		}
		if problem := strings.TrimPrefix(last.Error(), "the arguments "); len(problems) < 4 && !slices.Contains(problems, problem) {
			problems = append(problems, excerpt.Clip(problem, 120))
		}
	}
	switch len(problems) {
	case 0:
		return wrongType(types, value)
	case 1:
		return last
	}
	return faultf("must fit one of several forms: %s", strings.Join(problems, "; or "))
}

func checkLiterals(s *jsonschema.Schema, value any) error {
	equal := func(literal any) bool { return jsonschema.Equal(literal, value) }
	if s.Const != nil && !equal(*s.Const) {
		return faultf("must be %s", listOf([]any{*s.Const}))
	}
	if s.Enum != nil && !slices.ContainsFunc(s.Enum, equal) {
		return faultf("must be one of %s", listOf(s.Enum))
	}
	return nil
}

func listOf[T any](values []T) string {
	const most = 12
	var texts []string
	for _, value := range values[:min(len(values), most)] {
		text, _ := jsonio.Marshal(value) // it came from JSON
		texts = append(texts, excerpt.Clip(string(text), 60))
	}
	if len(values) > most {
		texts = append(texts, fmt.Sprintf("and %d more", len(values)-most))
	}
	return strings.Join(texts, ", ")
}

func (d *diagnosis) findInside(n *node, value any) error {
	s := n.schema
	switch value := value.(type) {
	case string:
		if d.spend(1, len(value)/bytesPerValue); d.affordable && n.pattern != nil && !n.pattern.MatchString(value) {
			return faultf("must match the pattern %s", excerpt.Quote(s.Pattern))
		}
		return checkCount(utf8.RuneCountInString(value), s.MinLength, s.MaxLength, "characters")
	case []any:
		d.spend(len(value), 1)
		for i, item := range value {
			if child := n.item(i); child != nil {
				if err := d.find(child, item); err != nil {
					return within("["+strconv.Itoa(i)+"]", err)
				}
			}
		}
		return checkCount(len(value), s.MinItems, s.MaxItems, "items")
	case map[string]any:
		return cmp.Or(d.findInObject(n, value), checkCount(len(value), s.MinProperties, s.MaxProperties, "fields"))
	case float64:
		return checkRange(s, value)
	}
	if near, ok := approximate(value); ok && !n.misjudges(value) {
		return checkRange(s, near)
	}
	return nil
}

func (d *diagnosis) findInObject(n *node, object map[string]any) error {
	if d.spend(len(object), visitCost); !d.affordable && len(n.patterns) > 0 {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		for _, child := range n.member(key, nil) {
			if child == n.additional && child.refusesAll() {
				d.spend(len(n.properties), 10*visitCost)
				return within(memberStep(key), n.unknown(key))
			}
			if err := d.find(child, object[key]); err != nil {
				return within(memberStep(key), err)
			}
		}
	}
	for _, name := range n.schema.Required {
		if _, present := object[name]; !present {
			return within(memberStep(name), faultf("is required"))
		}
	}
	return nil
}

func (n *node) unknown(key string) error {
	names := slices.Sorted(maps.Keys(n.properties))
	if nearest := suggest.Nearest(key, names); nearest != "" {
		return unknownField(nearest)
	}
	if len(names) == 0 {
		return faultf("is not a known field")
	}
	return faultf("is not a known field; the fields are %s", listOf(names))
}

func checkCount(count int, least, most *int, unit string) error {
	if least != nil && count < *least {
		return faultf("must have at least %d %s, not %d", *least, unit, count)
	}
	if most != nil && count > *most {
		return faultf("must have at most %d %s, not %d", *most, unit, count)
	}
	return nil
}

func checkRange(s *jsonschema.Schema, number float64) error {
	var words string
	var bound *float64
	switch {
	case s.Minimum != nil && number < *s.Minimum:
		words, bound = "at least", s.Minimum
	case s.Maximum != nil && number > *s.Maximum:
		words, bound = "at most", s.Maximum
	case s.ExclusiveMinimum != nil && number <= *s.ExclusiveMinimum:
		words, bound = "more than", s.ExclusiveMinimum
	case s.ExclusiveMaximum != nil && number >= *s.ExclusiveMaximum:
		words, bound = "less than", s.ExclusiveMaximum
	default:
		return nil
	}
	return faultf("must be %s %s", words, listOf([]float64{*bound}))
}

var anonymous = regexp.MustCompile(`\[?<anonymous schema>( <anonymous schema>)*\]?`)

// briefly returns the last two links of the library's error: where in the
// schema, and what.
func briefly(verdict error) string {
	for {
		inner := errors.Unwrap(verdict)
		if inner == nil || errors.Unwrap(inner) == nil {
			text := strings.TrimPrefix(strings.TrimPrefix(verdict.Error(), "validating root: "), "validating ")
			text, _, _ = strings.Cut(excerpt.Clip(text, 300), "\n")
			return anonymous.ReplaceAllString(text, "a subschema")
		}
		verdict = inner
	}
}
