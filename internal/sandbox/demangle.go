package sandbox

import (
	"regexp"
	"strconv"
	"strings"
)

// rustSymbol is a name in Rust's legacy mangling, which its linker leaves as it
// is. The guest chose it, so it is not for a library that parses all of C++'s.
var rustSymbol = regexp.MustCompile(`_ZN([\w$.]+)17h[0-9a-f]{16}E`)

var rustEscapes = strings.NewReplacer(
	"..", "::", "$LT$", "<", "$GT$", ">", "$RF$", "&", "$BP$", "*", "$LP$", "(", "$RP$", ")", "$C$", ",",
	"$u20$", " ", "$u3b$", ";", "$u2b$", "+", "$u5b$", "[", "$u5d$", "]", "$u7b$", "{", "$u7d$", "}",
)

// demangled spells the Rust functions of a stack as their source does.
func demangled(stack string) string {
	return rustSymbol.ReplaceAllStringFunc(stack, func(symbol string) string {
		var path []string
		for rest := rustSymbol.FindStringSubmatch(symbol)[1]; rest != ""; {
			name := strings.TrimLeft(rest, "0123456789")
			length, err := strconv.Atoi(rest[:len(rest)-len(name)])
			if err != nil || length > len(name) {
				return symbol
			}
			if name, rest = name[:length], name[length:]; strings.HasPrefix(name, "_$") {
				name = name[1:]
			}
			path = append(path, rustEscapes.Replace(name))
		}
		return strings.Join(path, "::")
	})
}
