// Package grep finds the lines of a stream that match a regular expression.
package grep

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// maxNeedles bounds the passes over a buffer. Past it the expression is faster alone.
const maxNeedles = 32

// A Pattern is a compiled expression.
type Pattern struct {
	expression *regexp.Regexp
	// Every match holds one of the needles. If there are none, any line may match.
	needles []needle
}

// Compile prepares a regular expression, or a literal text, for matching lines.
func Compile(pattern string, literal, ignoreCase bool) (*Pattern, error) {
	if pattern == "" {
		return nil, errors.New("pattern is empty: give the text to find")
	}
	if literal {
		pattern = regexp.QuoteMeta(pattern)
	}
	if ignoreCase {
		pattern = "(?i)" + pattern
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	var expression *regexp.Regexp
	if err == nil {
		expression, err = regexp.Compile(pattern)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; use RE2 syntax (no look-around or backreferences), or set literal=true for plain text", err)
	}
	if needsNewline(tree) {
		return nil, errors.New("pattern has a line end, but lines are matched one at a time: search for one line, with context")
	}
	return &Pattern{expression, required(tree)}, nil
}

// Index returns where the first match in a line begins, or -1.
func (p *Pattern) Index(line []byte) int {
	if at := p.expression.FindIndex(line); at != nil {
		return at[0]
	}
	return -1
}

func needsNewline(tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpLiteral:
		return slices.Contains(tree.Rune, '\n')
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(tree.Sub, needsNewline)
	}
	return false
}

// required returns needles of which every match holds one, or none.
func required(tree *syntax.Regexp) (needles []needle) {
	switch tree.Op {
	case syntax.OpLiteral:
		fold := tree.Flags&syntax.FoldCase != 0
		if text := longestRun(tree.Rune, fold); text != "" {
			return []needle{newNeedle(text, fold)}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return required(tree.Sub[0])
	case syntax.OpRepeat:
		if tree.Min > 0 {
			return required(tree.Sub[0])
		}
	case syntax.OpConcat:
		for _, part := range tree.Sub {
			if other := required(part); shortest(other) > shortest(needles) {
				needles = other
			}
		}
	case syntax.OpAlternate:
		for _, branch := range tree.Sub {
			other := required(branch)
			if needles = append(needles, other...); len(other) == 0 || len(needles) > maxNeedles {
				return nil
			}
		}
	}
	return needles
}

func shortest(needles []needle) (length int) {
	for i, n := range needles {
		if i == 0 || len(n.text) < length {
			length = len(n.text)
		}
	}
	return length
}

// longestRun returns the longest part of a literal that can be found by its bytes.
func longestRun(literal []rune, fold bool) string {
	var longest []rune
	start := 0
	for i, character := range literal {
		// U+FFFD also matches any byte that is not UTF-8.
		if character == utf8.RuneError || !utf8.ValidRune(character) || fold && !foldsWithinASCII(character) {
			start = i + 1
		} else if i+1-start > len(longest) {
			longest = literal[start : i+1]
		}
	}
	return string(longest)
}

// foldsWithinASCII is false for é, and for k, which the Kelvin sign matches.
func foldsWithinASCII(character rune) bool {
	for other := unicode.SimpleFold(character); other != character; other = unicode.SimpleFold(other) {
		if other >= utf8.RuneSelf || character >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
