package ignore

import "strings"

// A glob is a pattern in git's dialect, which differs from that of glob
// libraries: it matches bytes, has POSIX classes, and gives braces no meaning.
type glob []segment

// A segment matches one name, or any number of them if it is nil.
type segment []token

// A token matches one byte of a set, or any number of bytes if it is a star.
type token struct {
	star bool
	set  byteSet
}

type byteSet [4]uint64

func (s *byteSet) has(b byte) bool { return s[b/64]&(1<<(b%64)) != 0 }

func (s *byteSet) add(low, high byte) {
	for b := int(low); b <= int(high); b++ {
		s[b/64] |= 1 << (b % 64)
	}
}

// posixClasses has the first and last byte of each range.
var posixClasses = map[string]string{
	"alnum": "09AZaz", "alpha": "AZaz", "blank": "  \t\t", "cntrl": "\x00\x1f\x7f\x7f",
	"digit": "09", "graph": "!~", "lower": "az", "print": " ~",
	"punct": "!/:@[`{~", "space": "  \t\n\r\r", "upper": "AZ", "xdigit": "09AFaf",
}

func compile(pattern string) (g glob, ok bool) {
	for pattern != "" {
		if rest := strings.TrimLeft(pattern, "*"); len(pattern)-len(rest) > 1 && (rest == "" || rest[0] == '/') {
			if g = append(g, nil); rest == "" {
				// A final ** matches what is in a folder, and not the folder.
				return append(g, segment{{star: true}}), true
			}
			pattern = rest[1:]
			if pattern == "" {
				return nil, false
			}
			continue
		}
		name := segment{}
		for pattern != "" && pattern[0] != '/' {
			var next token
			if next, pattern, ok = cutToken(pattern); !ok {
				return nil, false
			}
			name = append(name, next)
		}
		if pattern == "/" {
			return nil, false
		}
		g, pattern = append(g, name), strings.TrimPrefix(pattern, "/")
	}
	return g, len(g) > 0
}

func cutToken(pattern string) (t token, rest string, ok bool) {
	switch pattern[0] {
	case '*':
		return token{star: true}, pattern[1:], true
	case '?':
		t.set.add(0, 0xFF)
		return t, pattern[1:], true
	case '[':
		t.set, rest, ok = cutClass(pattern[1:])
		return t, rest, ok
	}
	b, rest, ok := cutByte(pattern)
	t.set.add(b, b)
	return t, rest, ok
}

func cutByte(pattern string) (b byte, rest string, ok bool) {
	if pattern = strings.TrimPrefix(pattern, `\`); pattern == "" {
		return 0, "", false
	}
	return pattern[0], pattern[1:], true
}

// cutClass reads what follows an opening bracket.
func cutClass(pattern string) (set byteSet, rest string, ok bool) {
	negated := strings.HasPrefix(pattern, "!") || strings.HasPrefix(pattern, "^")
	if negated {
		pattern = pattern[1:]
	}
	for first := true; first || !strings.HasPrefix(pattern, "]"); first = false {
		if after, opens := strings.CutPrefix(pattern, "[:"); opens {
			inside, after, closes := strings.Cut(after, "]")
			if name, isClass := strings.CutSuffix(inside, ":"); closes && isClass {
				ranges, known := posixClasses[name]
				if !known {
					return set, "", false
				}
				for i := 0; i < len(ranges); i += 2 {
					set.add(ranges[i], ranges[i+1])
				}
				pattern = after
				continue
			}
		}
		var low, high byte
		if low, pattern, ok = cutByte(pattern); !ok {
			return set, "", false
		}
		set.add(low, low)
		if len(pattern) > 1 && pattern[0] == '-' && pattern[1] != ']' {
			if high, pattern, ok = cutByte(pattern[1:]); !ok {
				return set, "", false
			}
			set.add(low, high)
		}
	}
	if negated {
		set = byteSet{^set[0], ^set[1], ^set[2], ^set[3]}
	}
	return set, pattern[1:], true
}

// Both matchers go back only to the latest wildcard, so no pattern takes
// exponential time.

func (g glob) matches(path string) bool {
	if len(g) == 1 {
		return !strings.Contains(path, "/") && g[0].matches(path)
	}
	retry, retryPath := -1, ""
	for i := 0; path != ""; {
		name, rest, _ := strings.Cut(path, "/")
		switch {
		case i < len(g) && g[i] == nil:
			i++
			retry, retryPath = i, rest
		case i < len(g) && g[i].matches(name):
			if i, path = i+1, rest; path == "" {
				return i == len(g)
			}
		case retry >= 0:
			i, path = retry, retryPath
			_, retryPath, _ = strings.Cut(path, "/")
		default:
			return false
		}
	}
	return false
}

func (s segment) matches(name string) bool {
	// Most rules are like *.o, and most names fail them by their last byte.
	if last := len(s) - 1; last >= 0 && name != "" && !s[last].star && !s[last].set.has(name[len(name)-1]) {
		return false
	}
	i, retry, retryAt := 0, -1, 0
	for at := 0; at < len(name); {
		switch {
		case i < len(s) && s[i].star:
			i++
			retry, retryAt = i, at+1
		case i < len(s) && s[i].set.has(name[at]):
			i, at = i+1, at+1
		case retry >= 0:
			i, at = retry, retryAt
			retryAt++
		default:
			return false
		}
	}
	for i < len(s) && s[i].star {
		i++
	}
	return i == len(s)
}
