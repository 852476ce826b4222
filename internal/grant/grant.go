// Package grant parses the one spelling of grants that manifests, flags and
// prompts share.
package grant

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wasmhost/wasmhost/internal/suggest"
)

// A Kind is the word with which a grant starts.
type Kind string

// The kinds of grant.
const (
	Read    Kind = "read"
	Write   Kind = "write"
	Net     Kind = "net"
	Secret  Kind = "secret"
	Storage Kind = "storage"
	History Kind = "history"
)

// Requested stands, among grants that a user gives, for all that the manifest needs.
const Requested = "requested"

const maxLength = 4096

// A Grant is one permission.
type Grant struct {
	Kind Kind
	// Path is that of Read and Write: "." for the workspace.
	Path string
	// Name is that of a Secret.
	Name string
	// Target is where Net may connect, or where a Secret may go.
	Target Target
}

var secretName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,127}$`)

// ValidSecretName reports whether a secret can have this name.
func ValidSecretName(name string) bool { return secretName.MatchString(name) }

// Parse reads a grant.
func Parse(text string) (Grant, error) {
	if len(text) > maxLength {
		return Grant{}, fmt.Errorf("grant %.40q...: it is longer than %d bytes", text, maxLength)
	}
	g, err := parse(strings.TrimSpace(text))
	if err != nil {
		return Grant{}, fmt.Errorf("grant %q: %w", text, err)
	}
	if len(g.String()) > maxLength {
		return Grant{}, fmt.Errorf("grant %.40q...: once escaped, it is longer than %d bytes", text, maxLength)
	}
	return g, nil
}

func parse(text string) (g Grant, err error) {
	// A grant is shown to the user who decides on it, and must read as what it is.
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return g, errors.New("it has a control or invisible character")
	}
	word, rest, qualified := strings.Cut(text, ":")
	g.Kind, rest = Kind(word), strings.TrimSpace(rest)
	switch g.Kind {
	case Read, Write:
		g.Path, err = parsePath(g.Kind, rest, qualified)
	case Net:
		if rest == "" {
			return g, errors.New("name a host, as in net:api.example.com, or write net:* for any public one")
		}
		g.Target, err = parseTarget(rest)
	case Secret:
		var host string
		if g.Name, host, _ = strings.Cut(rest, "@"); !ValidSecretName(g.Name) || host == "" {
			return g, errors.New("write secret:NAME@HOST, with a NAME of letters, digits and _")
		}
		if g.Target, err = parseTarget(host); g.Target.Host == "*" {
			return g, errors.New("a secret needs a named host, not *")
		}
	case Storage, History:
		if qualified {
			return g, fmt.Errorf("%s takes nothing after it", word)
		}
	default:
		return g, unknownKind(word)
	}
	return g, err
}

func parsePath(kind Kind, path string, qualified bool) (string, error) {
	switch {
	case !qualified:
		return ".", nil
	case path == "":
		return "", fmt.Errorf("name a path after the colon, or write just %s for the workspace", kind)
	case path == "~" || strings.HasPrefix(path, "~/"):
		return "", errors.New("~ is not expanded here: write the whole path, or use $HOME in a shell")
	case strings.Contains(path, "*"):
		return "", errors.New("a grant names one file or folder, not a pattern: a folder includes all beneath it")
	}
	return path, nil
}

func unknownKind(word string) error {
	kinds := []string{string(Read), string(Write), string(Net), string(Secret), string(Storage), string(History)}
	if strings.Contains(word, ",") {
		return errors.New("give one grant at a time, with no comma")
	}
	if near := suggest.Nearest(word, append(kinds, Requested)); near != "" && near != word {
		return fmt.Errorf("there is no such grant; did you mean %s?", near)
	}
	return fmt.Errorf("there is no such grant; the kinds are %s", strings.Join(kinds, ", "))
}

// String returns the grant in a form that parses to the same grant.
func (g Grant) String() string {
	switch g.Kind {
	case Read, Write:
		if g.Path != "." {
			return string(g.Kind) + ":" + g.Path
		}
	case Net:
		return "net:" + g.Target.String()
	case Secret:
		return "secret:" + g.Name + "@" + g.Target.String()
	}
	return string(g.Kind)
}

var placeholder = regexp.MustCompile(`\{([A-Za-z0-9_-]+)\}`)

// Settings returns the names of the settings that a need refers to.
func Settings(need string) (names []string) {
	for _, match := range placeholder.FindAllStringSubmatch(need, -1) {
		names = append(names, match[1])
	}
	return names
}

// Resolve puts the values of settings into a need. It reports false if one of
// them is empty: the need then asks for nothing.
func Resolve(need string, settings map[string]string) (resolved string, ok bool) {
	ok = true
	resolved = placeholder.ReplaceAllStringFunc(need, func(match string) string {
		value := settings[match[1:len(match)-1]]
		ok = ok && value != ""
		return value
	})
	return resolved, ok
}
