package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/opencontainers/go-digest"

	"github.com/wasmhost/wasmhost/internal/broker"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/internal/signing"
)

const (
	maxEntry       = 64 << 10
	maxDescription = 2000
)

// An Entry is what a marketplace says of a plugin. Each text is one printable line.
type Entry struct {
	Name string `json:"name"`
	// Marketplace is the user's name for it.
	Marketplace string `json:"marketplace"`
	Version     string `json:"version,omitempty"`
	Description string `json:"description,omitempty"`
	Digest      string `json:"digest,omitempty"`
	// Signer is a minisign public key.
	Signer string `json:"signer,omitempty"`
	// Source is for showing. Fetch the entry by its [Entry.ID], which checks it.
	Source     string      `json:"source"`
	Connectors []Connector `json:"connectors,omitempty"`
	RemoteID   string      `json:"remote_id,omitempty"`
	HasSkills  bool        `json:"has_skills,omitempty"`
	MCPServers []string    `json:"mcp_servers,omitempty"`
}

// ID returns name@marketplace.
func (e Entry) ID() string { return e.Name + "@" + e.Marketplace }

// A Connector is a remote MCP server. Its URL is a stranger's choice.
type Connector struct {
	ID          string `json:"id"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	URL         string `json:"url,omitempty"`
	InstallURL  string `json:"install_url,omitempty"`
}

// A location is an entry's source: text, or an object as Codex writes it.
type location string

func (l *location) UnmarshalJSON(text []byte) error {
	if jsontext.Value(text).Kind() != '{' {
		return json.Unmarshal(text, (*string)(l))
	}
	var object struct {
		Kind string `json:"source"`
		Path string `json:"path"`
	}
	if json.Unmarshal(text, &object) != nil || object.Kind != "local" {
		return errors.New(`it must be a path, a URL or {"source": "local", "path": PATH}`)
	}
	*l = location(object.Path)
	return nil
}

// parseEntry also reports whether the entry's policy lets it be installed.
func parseEntry(raw jsontext.Value, m Marketplace) (_ Entry, offered bool, err error) {
	var e struct {
		Entry
		Location location `json:"source"`
		Policy   struct {
			Installation string `json:"installation"`
		} `json:"policy"`
	}
	if len(raw) > maxEntry {
		return e.Entry, false, fmt.Errorf("it is longer than %d bytes", maxEntry)
	}
	if err := json.Unmarshal(raw, &e); err != nil {
		return e.Entry, false, explainJSON(err)
	}
	if err := e.check(m); err != nil {
		return e.Entry, false, err
	}
	e.Marketplace = m.Name
	e.Source, err = m.resolve(string(e.Location))
	return e.Entry, !strings.EqualFold(e.Policy.Installation, "NOT_AVAILABLE"), err
}

func (e *Entry) check(m Marketplace) (err error) {
	if err := checkName(e.Name); err != nil {
		return err
	}
	if e.Digest = strings.ToLower(e.Digest); e.Digest != "" && (!strings.HasPrefix(e.Digest, "sha256:") || digest.Digest(e.Digest).Validate() != nil) {
		return errors.New(`its digest must be "sha256:" and 64 hexadecimal digits`)
	}
	if e.Signer != "" {
		if e.Signer, _, err = signing.PublicKey(e.Signer); err != nil {
			return err
		}
	}
	for _, label := range append([]string{e.Version, e.RemoteID}, e.MCPServers...) {
		if len(label) > 200 || label != printable.Line(label) {
			return fmt.Errorf("%s must be one short line, with no space around it", excerpt.Quote(label))
		}
	}
	e.Description = prose(e.Description)
	for i := range e.Connectors {
		if err := e.Connectors[i].check(m); err != nil {
			return fmt.Errorf("connector %s: %w", excerpt.Quote(e.Connectors[i].ID), err)
		}
	}
	return nil
}

func (c *Connector) check(m Marketplace) error {
	if !isWord(c.ID, "_.-", 200) {
		return errors.New("its id must be letters, digits, _, . or -")
	}
	c.Name, c.Description = prose(cmp.Or(c.Name, c.ID)), prose(c.Description)
	for _, text := range []string{c.URL, c.InstallURL} {
		if text == "" {
			continue
		}
		u, err := parseURL(text, "https", "http")
		switch {
		case err != nil:
			return err
		case text != printable.Line(text):
			return errors.New("its URL must be one printable line")
		case broker.OnLoopback(u) && m.Kind != Folder && !broker.OnLoopback(m.host()):
			return errors.New("a remote marketplace cannot name a server on this machine")
		}
	}
	return nil
}

func prose(text string) string { return printable.Line(excerpt.Clip(text, maxDescription)) }

// isWord reports whether text is 1 to limit letters, digits and punctuation,
// and starts with none of that but _.
func isWord(text, punctuation string, limit int) bool {
	for i, r := range text {
		plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		if !plain && (!strings.ContainsRune(punctuation, r) || i == 0 && r != '_') {
			return false
		}
	}
	return text != "" && len(text) <= limit
}

func checkName(name string) error {
	if !isWord(name, "_-", 64) {
		return fmt.Errorf("the name %s must be 1 to 64 letters, digits, _ or -, and not start with -", excerpt.Quote(name))
	}
	return nil
}

// resolve returns where an entry's source is: a URL, an absolute path for a
// folder, or a path within a repository. Only a folder's can be a local file.
func (m Marketplace) resolve(source string) (string, error) {
	switch {
	case source == "":
		return "", errors.New(`it has no "source"`)
	case len(source) > 4096 || printable.Text(source) != source || strings.ContainsAny(source, "\n\t"):
		return "", errors.New("its source must be one printable line")
	case m.Kind == URL:
		u, err := m.host().Parse(source)
		if err != nil {
			return "", fmt.Errorf("its source is malformed: %.200w", errors.Unwrap(err))
		}
		if u.Scheme == "http" && m.host().Scheme == "https" {
			return "", errors.New("its source needs https://, as the marketplace has")
		}
		source = u.String()
	case isURL(source):
	case m.Kind == Folder && filepath.IsAbs(source):
		return source, nil
	case m.Kind == Folder:
		return filepath.Join(m.Location, filepath.FromSlash(source)), nil
	default:
		if source = path.Clean(source); !fs.ValidPath(source) || strings.Contains(source, `\`) {
			return "", fmt.Errorf("its source %s is outside the repository", excerpt.Quote(source))
		}
		return source, nil
	}
	_, err := parseURL(source, "https", "http", "oci")
	return source, err
}

// host returns a URL with the host that the user named in adding the marketplace.
func (m Marketplace) host() *url.URL {
	if m.Kind == Git {
		return hostOfGit(m.Location)
	}
	if u, err := url.Parse(m.Location); err == nil {
		return u
	}
	return new(url.URL)
}
