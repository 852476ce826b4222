// Package ignore applies the rules of .gitignore files.
package ignore

import (
	"slices"
	"strings"
)

// Rules are those of one file, over those that it inherits. Nil ignores nothing.
type Rules struct {
	inherited *Rules
	prefix    string
	rules     []rule
}

type rule struct {
	glob                           glob
	negated, foldersOnly, anchored bool
}

// Parse reads a file whose rules hold for the paths that begin with prefix: a
// folder with its final slash, or nothing. As in git, a malformed rule matches
// nothing.
func Parse(inherited *Rules, prefix, text string) *Rules {
	parsed := &Rules{inherited: inherited, prefix: prefix}
	for line := range strings.SplitSeq(strings.TrimPrefix(text, "\uFEFF"), "\n") {
		line = trimSpaces(strings.TrimSuffix(line, "\r"))
		if line == "" || line[0] == '#' {
			continue
		}
		var r rule
		line, r.negated = strings.CutPrefix(line, "!")
		line, r.foldersOnly = strings.CutSuffix(line, "/")
		r.anchored = strings.Contains(line, "/")
		var ok bool
		if r.glob, ok = compile(strings.TrimPrefix(line, "/")); ok {
			parsed.rules = append(parsed.rules, r)
		}
	}
	return parsed
}

// trimSpaces removes the final spaces that no backslash protects.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	if backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); backslashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}

// Ignores reports whether the rules exclude a path. It does not look at the
// folders above it: a walk never enters one that is excluded.
func (r *Rules) Ignores(path string, isFolder bool) bool {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for ; r != nil; r = r.inherited {
		for _, rule := range slices.Backward(r.rules) {
			subject := name
			if rule.anchored {
				subject = path[len(r.prefix):]
			}
			if (isFolder || !rule.foldersOnly) && rule.glob.matches(subject) {
				return !rule.negated
			}
		}
	}
	return false
}
