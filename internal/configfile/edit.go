package configfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/internal/textfile"
)

// MaxBytes is the size of the largest config.toml.
const MaxBytes = 4 << 20

// Read returns the file at path, which need not exist.
func Read(path string) (File, error) {
	data, err := files.Read(path, MaxBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return File{}, err
	}
	return Parse(data)
}

// DisableSuggestion adds a tool to tool_suggest.disabled_tools, unless it is there.
func DisableSuggestion(path string, tool ToolID) error {
	return edit(path, addition{key: []string{"tool_suggest", "disabled_tools"}, listed: true,
		pairs: []string{pair("type", string(tool.Type)), pair("id", tool.ID)},
		done:  func(f File) bool { return slices.Contains(f.ToolSuggest.DisabledTools, tool) }})
}

// AddConnector adds a deferred MCP server, unless there is one of that name.
func AddConnector(path, name, url string) error {
	return edit(path, addition{key: []string{"mcp_servers", name},
		pairs: []string{pair("url", url), pair("exposure", "deferred")},
		done:  func(f File) bool { _, found := f.MCPServers[name]; return found }})
}

// A JSON string is a TOML one too.
func pair(key, value string) string { return string(jsonio.AppendString([]byte(key+" = "), value)) }

// An addition is a table to put at a key of two bare parts or, if listed, into the array there.
type addition struct {
	key, pairs []string
	listed     bool
	done       func(File) bool
}

// edit only inserts text, so comments and layout stay. It writes nothing that
// does not read back as intended.
func edit(path string, a addition) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s was left as it is: %w", path, err)
		}
	}()
	unlock, err := files.Lock(context.Background(), path+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	old, err := files.Read(path, MaxBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if f, err := Parse(old); err != nil || a.done(f) {
		return err
	}
	if !utf8.Valid(old) { // it parsed, so it is UTF-16
		old, _ = textfile.Decode(old)
	}
	text := a.into(old)
	if f, err := Parse(text); err != nil || !a.done(f) {
		return fmt.Errorf("its layout is unusual: add %s to %s yourself", a.inline(), strings.Join(a.key, "."))
	}
	return rewrite(path, text)
}

// rewrite keeps a file's mode, and a link to it.
func rewrite(path string, text []byte) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return files.Replace(path, text)
	} else if err != nil {
		return err
	}
	if info.Mode()&0o200 == 0 {
		return errors.New("it is read-only")
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	if err := files.Replace(path, text); err != nil {
		return err
	}
	return os.Chmod(path, info.Mode().Perm())
}

func (a addition) inline() string { return "{ " + strings.Join(a.pairs, ", ") + " }" }

func (a addition) into(old []byte) []byte {
	newline := "\n"
	if bytes.Contains(old, []byte("\r\n")) {
		newline = "\r\n"
	}
	insert := func(at int, text string) []byte {
		return slices.Concat(old[:at], []byte(strings.ReplaceAll(text, "\n", newline)), old[at:])
	}
	// A value that is written inline cannot be added to from elsewhere.
	if at := opening(old, a.key); at > 0 {
		line, _, _ := bytes.Cut(old[at:], []byte("\n"))
		if rest := bytes.TrimSpace(line); len(rest) == 0 || rest[0] == '#' {
			return insert(at+len(line)+1, "  "+a.inline()+",\n")
		}
		return insert(at, a.inline()+separator(old[at:]))
	}
	header, value := "["+strings.Join(a.key, ".")+"]", a.inline()
	if a.listed {
		header, value = "["+header+"]", "["+value+"]"
	}
	if at := opening(old, a.key[:1]); at > 0 {
		return insert(at, " "+a.key[1]+" = "+value+separator(old[at:]))
	}
	if len(old) > 0 {
		if header = "\n" + header; old[len(old)-1] != '\n' {
			header = "\n" + header
		}
	}
	return insert(len(old), header+"\n"+strings.Join(a.pairs, "\n")+"\n")
}

func separator(rest []byte) string {
	if rest = bytes.TrimSpace(rest); rest[0] == ']' || rest[0] == '}' {
		return ""
	}
	return ", "
}

// opening returns the offset after the bracket that opens the inline value of
// key in a valid file, or zero if there is none.
func opening(file []byte, key []string) int {
	text := bytes.TrimPrefix(file, []byte("\uFEFF"))
	follow := func(prefix []string, node *unstable.Node) (path []string, end int) {
		path = slices.Clone(prefix)
		for parts := node.Key(); parts.Next(); {
			part := parts.Node()
			path, end = append(path, string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
		}
		return path, end
	}
	var find func(prefix []string, assignment *unstable.Node) int
	find = func(prefix []string, assignment *unstable.Node) int {
		path, end := follow(prefix, assignment)
		if slices.Equal(path, key) {
			return len(file) - len(text) + end + bytes.IndexAny(text[end:], "[{") + 1
		}
		if value := assignment.Value(); value.Kind == unstable.InlineTable {
			for members := value.Children(); members.Next(); {
				if at := find(path, members.Node()); at > 0 {
					return at
				}
			}
		}
		return 0
	}
	var (
		parser unstable.Parser
		table  []string
	)
	for parser.Reset(text); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind != unstable.KeyValue {
			table, _ = follow(nil, node)
		} else if at := find(table, node); at > 0 {
			return at
		}
	}
	return 0
}
