// Package cases runs the test cases of an extension in any language. A case is
// testdata/NAME.toml, and what its call should do is in testdata/NAME.expected.
// See docs/testing.md.
package cases

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/wasmhost/wasmhost/internal/configfile"
	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/internal/textfile"
	"github.com/wasmhost/wasmhost/internal/trial"
)

const (
	version = 1
	// maxFile bounds a case, what it expects, and each file of its workspace.
	maxFile = 64 << 20
)

// A Case is the path of its file, without the extension.
type Case string

// Name returns what the user calls it.
func (c Case) Name() string { return filepath.Base(string(c)) }

// Find returns the cases of the project in dir, of which there must be one.
func Find(dir string) (found []Case, err error) {
	dir = filepath.Join(dir, "testdata")
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".toml"); ok && !entry.IsDir() && entry.Name()[0] != '.' {
			found = append(found, Case(filepath.Join(dir, name)))
		}
	}
	if found == nil {
		return nil, fmt.Errorf("there is no case: write %s, with a line tool = \"NAME\"; see `wasmhost test --help`", filepath.Join(dir, "first.toml"))
	}
	return found, nil
}

// file is the format of a case. Arguments and items are the tool's JSON, which has no type here.
type file struct {
	Version   int                           `toml:"version"`
	Tool      string                        `toml:"tool"`
	Arguments map[string]any                `toml:"arguments"`
	Input     string                        `toml:"input"`
	Allow     []configfile.Grant            `toml:"allow"`
	Settings  map[string]configfile.Setting `toml:"settings"`
	Secrets   map[string]string             `toml:"secrets"`
	Files     map[string]string             `toml:"files"`
	History   []map[string]any              `toml:"history"`
	HTTP      []reply                       `toml:"http"`
}

// A reply is the canned answer to a request.
type reply struct {
	Method  string            `toml:"method"`
	URL     string            `toml:"url"`
	Status  int               `toml:"status"`
	Headers map[string]string `toml:"headers"`
	Body    string            `toml:"body"`

	used bool
}

func (c Case) read() (f file, err error) {
	text, err := files.Read(string(c)+".toml", maxFile)
	if err == nil {
		text, err = textfile.Decode(text)
	}
	if err != nil {
		return f, err
	}
	// Git may check it out with other line ends, which TOML would keep inside strings.
	if err := configfile.Decode([]byte(unixLines(text)), &f, version); err != nil {
		return f, err
	}
	switch {
	case f.Tool == "":
		return f, errors.New(`it names no tool: start it with a line tool = "NAME"`)
	case f.Arguments != nil && f.Input != "":
		return f, errors.New("it has both arguments and input: give a table of arguments, or else the text that the tool gets")
	case f.Arguments != nil:
		arguments, err := jsonio.Marshal(f.Arguments)
		if err != nil {
			return f, fmt.Errorf("the arguments cannot be JSON: %w", err)
		}
		f.Input = string(arguments)
	}
	for i, r := range f.HTTP {
		if address, err := url.Parse(r.URL); err != nil || address.Host == "" || r.Status != 0 && (r.Status < 200 || r.Status > 599) {
			return f, fmt.Errorf(`[[http]] number %d needs a url such as "https://example.com/path", and its status is from 200 to 599`, i+1)
		}
	}
	return f, nil
}

func unixLines(text []byte) string { return strings.ReplaceAll(string(text), "\r\n", "\n") }

func (f *file) world() (trial.World, error) {
	world := trial.World{Secrets: f.Secrets, Settings: map[string]string{}}
	if f.Allow != nil {
		world.Allow = []string{}
	}
	for _, grant := range f.Allow {
		world.Allow = append(world.Allow, grant.Value)
	}
	for name, setting := range f.Settings {
		world.Settings[name] = setting.Value
	}
	for _, item := range f.History {
		text, err := jsonio.Marshal(item)
		if err != nil {
			return world, fmt.Errorf("the history cannot be JSON: %w", err)
		}
		world.History = append(world.History, json.RawMessage(text))
	}
	return world, nil
}

// answer gives the replies to one method and URL in their order, and then the last again.
func (f *file) answer(request *http.Request) (*http.Response, error) {
	var found *reply
	for i := range f.HTTP {
		if r := &f.HTTP[i]; r.matches(request) && (found == nil || found.used) {
			found = r
		}
	}
	if found == nil {
		return nil, fmt.Errorf("the case has no reply to %s %s: add one under [[http]]", request.Method, request.URL)
	}
	found.used = true
	response := &http.Response{
		StatusCode: cmp.Or(found.Status, http.StatusOK), Header: http.Header{},
		Body: io.NopCloser(strings.NewReader(found.Body)), ContentLength: int64(len(found.Body)), Request: request,
	}
	for name, value := range found.Headers {
		response.Header.Set(name, value)
	}
	return response, nil
}

// matches takes a URL with no query to stand for any, and minds no order in one.
func (r *reply) matches(request *http.Request) bool {
	want, _ := url.Parse(r.URL)
	got := request.URL
	return strings.EqualFold(cmp.Or(r.Method, http.MethodGet), request.Method) &&
		want.Scheme == got.Scheme && strings.EqualFold(want.Host, got.Host) && cmp.Or(want.Path, "/") == cmp.Or(got.Path, "/") &&
		(want.RawQuery == "" || want.Query().Encode() == got.Query().Encode())
}
