package host

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/suggest"
	"github.com/wasmhost/wasmhost/internal/textfile"
)

const (
	maxHookFile    = 1 << 20
	maxHookTimeout = 24 * time.Hour
)

// LoadHooks reads a hooks.json. Its commands run in the folder of that file,
// outside any sandbox. If there is no such file, the error is an
// [io/fs.ErrNotExist].
func LoadHooks(path string) ([]Hook, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxHookFile+1))
	if err != nil {
		return nil, err
	}
	hooks, err := ParseHooks(text, dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return hooks, nil
}

// ParseHooks is [LoadHooks] for the text of the file. Commands run in dir.
func ParseHooks(text []byte, dir string) ([]Hook, error) {
	if len(text) > maxHookFile {
		return nil, fmt.Errorf("it is larger than the limit of %d bytes", maxHookFile)
	}
	text, err := textfile.Decode(text)
	if err != nil {
		return nil, err
	}
	// A failed save must not switch a policy off unnoticed.
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("it is empty; for no hooks, write {} or remove the file")
	}
	p := hookParser{tokens: jsontext.NewDecoder(bytes.NewBuffer(text)), dir: dir}
	if err = p.file(); err == nil {
		return p.hooks, nil
	}
	offset := p.tokens.InputOffset()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = syntax.ByteOffset, fmt.Errorf("not valid JSON: %s", textfile.JSONSlip(text, syntax))
	}
	return nil, fmt.Errorf("line %d: %w", textfile.Line(text, offset), err)
}

// A hookParser reads token by token, so that an error has its line.
type hookParser struct {
	tokens *jsontext.Decoder
	dir    string
	hooks  []Hook
}

// members has the reader of each key that an object may have.
type members map[string]func() error

func (p *hookParser) file() error {
	events := members{}
	for _, event := range []HookEvent{PreToolUse, PostToolUse} {
		events[string(event)] = func() error {
			return p.list(strconv.Quote(string(event)), func() error { return p.group(event) })
		}
	}
	top := maps.Clone(events)
	top["hooks"] = func() error { return p.object(`"hooks"`, events) }
	top["description"] = p.text("description", new(string))
	top["$schema"] = p.text("$schema", new(string))
	if err := p.object("the file", top); err != nil {
		return err
	}
	if _, err := p.tokens.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.Join(err, errors.New("something follows the end of the JSON object"))
	}
	return nil
}

// A hookEntry is a command, or the defaults of a group of them.
type hookEntry struct {
	command string
	timeout time.Duration
	custom  bool
}

// group reads a matcher with its command, or with a list of them.
func (p *hookParser) group(event HookEvent) error {
	var own hookEntry
	var entries []hookEntry
	var matcher *regexp.Regexp
	keys := p.entryMembers(&own)
	keys["matcher"] = func() (err error) {
		var pattern string
		if err = p.text("matcher", &pattern)(); err == nil {
			matcher, err = compileMatcher(pattern)
		}
		return err
	}
	keys["hooks"] = func() error {
		return p.list(`"hooks"`, func() error {
			var entry hookEntry
			if err := p.object("a hook", p.entryMembers(&entry)); err != nil {
				return err
			}
			if entries = append(entries, entry); strings.TrimSpace(entry.command) == "" {
				return errNoCommand
			}
			return nil
		})
	}
	if err := p.object("a hook", keys); err != nil {
		return err
	}
	if strings.TrimSpace(own.command) != "" {
		entries = slices.Insert(entries, 0, own)
	}
	if len(entries) == 0 {
		return errNoCommand
	}
	for _, entry := range entries {
		if entry.timeout == 0 {
			entry.timeout = own.timeout
		}
		p.hooks = append(p.hooks, Hook{Event: event, Matcher: matcher, Custom: entry.custom || own.custom,
			Timeout: entry.timeout, Run: hookCommand{entry.command, p.dir}.run, stopsOnCancel: true})
	}
	return nil
}

var errNoCommand = errors.New(`the hook that ends here has no "command"`)

func (p *hookParser) entryMembers(entry *hookEntry) members {
	return members{
		"command":       p.text("command", &entry.command),
		"statusMessage": p.text("statusMessage", new(string)),
		"type": func() error {
			var kind string
			if err := p.text("type", &kind)(); err != nil || kind == "command" {
				return err
			}
			return fmt.Errorf(`"type" must be "command", not %s`, excerpt.Quote(kind))
		},
		"custom": func() error {
			token, err := p.expect("tf", `"custom" must be true or false`)
			entry.custom = token.Kind() == 't'
			return err
		},
		"timeout": func() error {
			wrong := fmt.Sprintf(`"timeout" must be a number of seconds, from 0.001 to %.0f`, maxHookTimeout.Seconds())
			token, err := p.expect("0", wrong)
			if err != nil {
				return err
			}
			seconds, err := strconv.ParseFloat(token.String(), 64)
			if err != nil || seconds < 0.001 || seconds > maxHookTimeout.Seconds() {
				return errors.New(wrong)
			}
			entry.timeout = time.Duration(seconds * float64(time.Second))
			return nil
		},
	}
}

var plainNames = regexp.MustCompile(`^[\w|, -]+$`)

// compileMatcher takes a list of names exactly, and anything else as a regular expression.
func compileMatcher(pattern string) (*regexp.Regexp, error) {
	if pattern = strings.TrimSpace(pattern); pattern == "" || pattern == "*" {
		return nil, nil
	}
	// No name has such a character, so the hook would never run, and nobody would notice.
	if strings.ContainsFunc(pattern, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return nil, fmt.Errorf(`"matcher" has an invisible character in %s: remove it, or write \\ for a backslash, as in \\b`, excerpt.Quote(pattern))
	}
	if plainNames.MatchString(pattern) {
		names := strings.FieldsFunc(pattern, func(r rune) bool { return strings.ContainsRune("|, ", r) })
		if len(names) == 0 {
			return nil, errors.New(`"matcher" names no tool: write "*" for all`)
		}
		pattern = "^(?:" + strings.Join(names, "|") + ")$"
	}
	matcher, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf(`"matcher" must be names joined by |, or a regular expression: %w`, err)
	}
	return matcher, nil
}

// expect reads a token of one of these kinds.
func (p *hookParser) expect(kinds, otherwise string) (jsontext.Token, error) {
	token, err := p.tokens.ReadToken()
	if err == nil && !strings.ContainsRune(kinds, rune(token.Kind())) {
		err = errors.New(otherwise)
	}
	return token, err
}

func (p *hookParser) text(key string, into *string) func() error {
	return func() error {
		token, err := p.expect(`"`, strconv.Quote(key)+" must be a string")
		if err == nil {
			*into = token.String()
		}
		return err
	}
}

func (p *hookParser) list(what string, item func() error) error {
	_, err := p.expect("[", what+" must be a list, in [ ]")
	for err == nil && p.tokens.PeekKind() != ']' {
		err = item()
	}
	if err == nil {
		_, err = p.tokens.ReadToken()
	}
	return err
}

func (p *hookParser) object(what string, keys members) error {
	if _, err := p.expect("{", what+" must be an object, in { }"); err != nil {
		return err
	}
	for {
		token, err := p.tokens.ReadToken()
		if err != nil || token.Kind() == '}' {
			return err
		}
		read, known := keys[token.String()]
		if !known {
			names := slices.Sorted(maps.Keys(keys))
			if nearest := suggest.Nearest(token.String(), names); nearest != "" {
				return fmt.Errorf("unknown key %s; did you mean %q?", excerpt.Quote(token.String()), nearest)
			}
			return fmt.Errorf("unknown key %s; the keys here are %s", excerpt.Quote(token.String()), strings.Join(names, ", "))
		}
		if err := read(); err != nil {
			return err
		}
	}
}
