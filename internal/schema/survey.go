package schema

import (
	"errors"
	"slices"
	"strconv"
)

// Costs are in units of about one comparison of two values.
const (
	visitCost     = 8
	bytesPerValue = 32
	// instructionsPerUnit is how many steps of a regular expression make a unit.
	instructionsPerUnit = 32

	baseBudget     = 4_000_000
	budgetPerValue = 200
	maxBudget      = 100_000_000
	maxStack       = 1000
)

var errTooCostly = errors.New("the arguments take too long to check against this tool's schema; send smaller or less deeply nested ones")

// A survey goes wherever validation may go, before it does. Validation cannot
// be interrupted, so the survey refuses what would cost too much, and also what
// it would misjudge.
type survey struct{ budget int64 }

func newSurvey(size int) survey {
	return survey{min(baseBudget+budgetPerValue*int64(size), maxBudget)}
}

func (s *survey) spend(times, cost int) { s.budget -= int64(times) * int64(cost) }

// spendOnQuoting pays for an error that quotes the value, and is copied at
// each level of the stack.
func (s *survey) spendOnQuoting(value any, stack int) (inexact bool) {
	size, inexact := weigh(value)
	s.spend(size, 2+stack)
	return inexact
}

func (s *survey) visit(n *node, value any, stack int) error {
	if s.spend(1, n.cost); s.budget < 0 || stack > maxStack {
		return errTooCostly
	}
	// A reference is followed before the type is looked at.
	if err := s.visitEach(n.all, value, stack); err != nil {
		return err
	}
	if !n.admits(typeOf(value)) {
		s.spendOnQuoting(value, stack)
		return s.overspent()
	}
	if n.literalCost > 0 {
		if s.spend(1, n.literalCost); s.spendOnQuoting(value, stack) && n.hasNumericLiteral() {
			return errImprecise()
		}
	}
	for _, choice := range n.choices {
		if err := s.visitEach(choice, value, stack); err != nil {
			return err
		}
	}
	if err := s.visitEach(n.conditionals, value, stack); err != nil {
		return err
	}
	switch value := value.(type) {
	case string:
		if n.patternCost > 0 || n.schema.MinLength != nil || n.schema.MaxLength != nil {
			s.spend(1+len(value)/instructionsPerUnit, n.patternCost+2+stack)
		}
	case []any:
		return s.visitArray(n, value, stack)
	case map[string]any:
		return s.visitObject(n, value, stack)
	default:
		if n.misjudges(value) {
			return errImprecise()
		}
	}
	return s.overspent()
}

func (s *survey) overspent() error {
	if s.budget < 0 {
		return errTooCostly
	}
	return nil
}

func (s *survey) visitEach(nodes []*node, value any, stack int) error {
	for _, n := range nodes {
		if err := s.visit(n, value, stack+1); err != nil {
			return err
		}
	}
	return nil
}

func (s *survey) visitArray(n *node, array []any, stack int) error {
	if n.schema.UniqueItems || n.schema.Contains != nil {
		s.spendOnQuoting(array, stack)
	}
	s.spend(len(array), 1)
	for i, item := range array {
		err := s.visitEach(n.anyItem, item, stack)
		if child := n.item(i); child != nil && err == nil {
			err = s.visit(child, item, stack+1)
		}
		if err != nil {
			return within("["+strconv.Itoa(i)+"]", err)
		}
	}
	return s.overspent()
}

func (s *survey) visitObject(n *node, object map[string]any, stack int) error {
	var buffer [2]*node
	for key, member := range object {
		if s.spend(1+len(key)/instructionsPerUnit, 2+n.keyCost); s.budget < 0 {
			return errTooCostly
		}
		// Go's encoding/json would put this member into that property's field, unchecked.
		if n.folded != nil && n.properties[key] == nil {
			if property, alike := n.folded[fold(key)]; alike {
				return within(memberStep(key), unknownField(property))
			}
		}
		err := s.visitEach(append(n.member(key, buffer[:0]), n.anyMember...), member, stack)
		if n.keys != nil && err == nil {
			err = s.visit(n.keys, key, stack+1)
		}
		if err != nil {
			return within(memberStep(key), err)
		}
	}
	return s.overspent()
}

func errImprecise() error {
	return &fault{problem: "has too many digits, or is too large or small, to be checked exactly"}
}

// misjudges reports whether rounding a number could change the verdict on it.
// Rounding keeps order, so a bound is in doubt only if the two round alike.
func (n *node) misjudges(value any) bool {
	near, inexact := approximate(value)
	if !inexact {
		return false
	}
	s := n.schema
	_, fraction := value.(rounded)
	return s.MultipleOf != nil || fraction && !n.admits("number") ||
		slices.ContainsFunc([]*float64{s.Minimum, s.Maximum, s.ExclusiveMinimum, s.ExclusiveMaximum},
			func(bound *float64) bool { return bound != nil && *bound == near })
}

// hasNumericLiteral reports whether enum or const has anything that an inexact
// number could be mistaken for.
func (n *node) hasNumericLiteral() bool {
	return slices.ContainsFunc(n.literals(), func(literal any) bool {
		kind := typeOf(literal)
		return kind != "string" && kind != "boolean" && kind != "null"
	})
}

func (n *node) literals() []any {
	if n.schema.Const != nil {
		return append(slices.Clip(n.schema.Enum), *n.schema.Const)
	}
	return n.schema.Enum
}

// weigh returns a value's size, and whether it holds an inexact number.
func weigh(value any) (size int, inexact bool) {
	add := func(inner any) {
		innerSize, innerInexact := weigh(inner)
		size, inexact = size+innerSize, inexact || innerInexact
	}
	switch value := value.(type) {
	case string:
		size = len(value) / bytesPerValue
	case []any:
		for _, item := range value {
			add(item)
		}
	case map[string]any:
		for key, member := range value {
			size += len(key) / bytesPerValue
			add(member)
		}
	default:
		_, inexact = approximate(value)
	}
	return size + 1, inexact
}
