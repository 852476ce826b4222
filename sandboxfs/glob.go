package sandboxfs

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

// needlessEscape finds the backslash of a Windows path.
var needlessEscape = regexp.MustCompile(`(^|[^\\])(\\\\)*\\([\pL\pN]|\*\*)`)

// checkGlob refuses what is malformed, and what could silently match nothing.
func checkGlob(pattern string) error {
	slashed := strings.TrimSuffix(filepath.ToSlash(pattern), "/")
	problem := ""
	switch {
	case pattern == "" || strings.ContainsRune(pattern, 0):
		problem = "give a pattern such as **/*.pem"
	case strings.ContainsFunc(pattern, unicode.IsControl) || needlessEscape.MatchString(slashed):
		problem = `part names with /, since \ starts an escape, and write ? for a control character`
	case strings.TrimSpace(pattern) != pattern:
		problem = "remove the space around it, or write [ ] for one that is meant"
	case !doublestar.ValidatePattern(slashed):
		problem = `close each [ and {, and put \ before one that is meant literally`
	case slashed == "~" || strings.HasPrefix(slashed, "~/"):
		problem = "~ is not expanded, so write the absolute path"
	case strings.HasPrefix(slashed, "{") && (strings.HasPrefix(slashed, "{/") || strings.Contains(slashed, ",/")):
		problem = "give each absolute path a pattern of its own"
	default:
		_, rest := doublestar.SplitPattern(slashed)
		for name := range strings.SplitSeq(rest, "/") {
			if name != rest && (name == "" || name == "." || name == "..") {
				problem = `a resolved path has no "//", "." or "..", so leave them out after a wildcard`
			}
		}
	}
	if problem != "" {
		return fmt.Errorf("deny glob %q is malformed: %s", pattern, problem)
	}
	return nil
}

// splitGlob parts a pattern into its literal start, in which links can be
// resolved, and the rest. An empty rest matches the start itself.
func splitGlob(pattern string) (start, rest string) {
	pattern = filepath.ToSlash(pattern)
	if pattern != "/" {
		pattern = strings.TrimSuffix(pattern, "/")
	}
	start, rest = doublestar.SplitPattern(pattern)
	switch {
	case rest == "**":
		return start, ""
	case !strings.ContainsAny(rest, `*?[{\`):
		return child(start, rest), ""
	}
	return start, rest
}

type glob struct {
	source      string
	start, rest spelling
}

// matches reports whether the glob matches path or, unless the caller knows that
// it does not, one of the directories above.
func (g *glob) matches(path spelling, lastOnly bool) bool {
	if !within(path.folded, g.start.folded) {
		return false
	}
	if g.rest.exact == "" || matchBelow(g.rest.folded, below(path.folded, g.start.folded), lastOnly) {
		return true
	}
	// Folding changes what a class such as [!a-z] means.
	return strings.Contains(g.rest.exact, "[") && within(path.exact, g.start.exact) &&
		matchBelow(g.rest.exact, below(path.exact, g.start.exact), lastOnly)
}

func matchBelow(pattern, path string, lastOnly bool) bool {
	// Most patterns end in plain text, which rules out most paths far more cheaply.
	ending := pattern[strings.LastIndexAny(pattern, `*?]}\/`)+1:]
	for path != "" {
		if strings.HasSuffix(path, ending) && doublestar.MatchUnvalidated(pattern, path) {
			return true
		}
		if lastOnly {
			break
		}
		path = path[:max(0, strings.LastIndexByte(path, '/'))]
	}
	return false
}
