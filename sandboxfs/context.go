package sandboxfs

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Access is what may be done at a path.
type Access string

// The kinds of access. Write includes Read.
const (
	Read  Access = "read"
	Write Access = "write"
	Deny  Access = "deny"
)

// Entry gives an access to a path and to everything beneath it.
type Entry struct {
	Path   string
	Access Access
}

// Context says which files may be touched. The zero Context denies everything.
//
// Rules that protect a path ignore case and Unicode normalisation, as some file
// systems do. Rules that open one up match only as they are spelled.
type Context struct {
	// Entries have absolute paths. The most specific one decides; at equal
	// depth Deny beats Write, and Write beats Read. No entry means Deny.
	Entries []Entry
	// DenyGlobs are doublestar patterns, absolute or relative to [Config.Dir].
	// They match the resolved path, and deny all that is beneath a match.
	DenyGlobs []string
	// ReadOnlyNames, such as ".git", are read-only at any depth below a
	// writable entry, whether or not they exist.
	ReadOnlyNames []string
	// ReadOnlyPaths are absolute, and never writable. They grant nothing.
	ReadOnlyPaths []string
	// Forbidden paths are absolute, and denied whatever the entries say.
	Forbidden []string
}

// Validate reports the first rule that is malformed.
func (c Context) Validate() error {
	for _, e := range c.Entries {
		if e.Access != Read && e.Access != Write && e.Access != Deny {
			return fmt.Errorf("sandbox entry %q has access %q: use read, write or deny", e.Path, e.Access)
		}
		if err := checkAbsolute("sandbox entry", e.Path); err != nil {
			return err
		}
	}
	for _, pattern := range c.DenyGlobs {
		if err := checkGlob(pattern); err != nil {
			return err
		}
	}
	for _, name := range c.ReadOnlyNames {
		if name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\x00"+string(filepath.Separator)) {
			return fmt.Errorf("read-only name %q is not a single file name: give a path as a read-only path", name)
		}
	}
	for _, path := range c.ReadOnlyPaths {
		if err := checkAbsolute("read-only path", path); err != nil {
			return err
		}
	}
	for _, path := range c.Forbidden {
		if err := checkAbsolute("forbidden path", path); err != nil {
			return err
		}
	}
	return nil
}

func checkAbsolute(what, path string) error {
	if !filepath.IsAbs(path) {
		return fmt.Errorf("%s %q is not an absolute path", what, path)
	}
	if strings.ContainsRune(path, 0) {
		return fmt.Errorf("%s %q holds a NUL byte", what, path)
	}
	return nil
}

// Clone returns a copy that shares no memory with c.
func (c Context) Clone() Context { return c.With() }

// With returns a copy of c with further entries.
func (c Context) With(entries ...Entry) Context {
	return Context{
		Entries:       append(slices.Clone(c.Entries), entries...),
		DenyGlobs:     slices.Clone(c.DenyGlobs),
		ReadOnlyNames: slices.Clone(c.ReadOnlyNames),
		ReadOnlyPaths: slices.Clone(c.ReadOnlyPaths),
		Forbidden:     slices.Clone(c.Forbidden),
	}
}

// Preset names a ready-made context. The empty Preset is WorkspaceWrite.
type Preset string

// Both presets deny everything outside the workspace.
const (
	ReadOnly       Preset = "read-only"
	WorkspaceWrite Preset = "workspace-write"
)

// Context returns the preset's context for a workspace, which is absolute. With
// no workspace it has no entries. Files that other programs run or obey unasked,
// such as .git and .envrc, are read-only in it.
func (p Preset) Context(workspace string) (Context, error) {
	var access Access
	switch p {
	case ReadOnly:
		access = Read
	case WorkspaceWrite, "":
		access = Write
	default:
		return Context{}, fmt.Errorf("unknown sandbox %q: use %s or %s", string(p), ReadOnly, WorkspaceWrite)
	}
	c := Context{ReadOnlyNames: []string{".git", ".agents", ".codex", ".claude", ".cursor", ".vscode", ".mcp.json", ".envrc"}}
	if workspace == "" {
		return c, nil
	}
	if err := checkAbsolute("workspace", workspace); err != nil {
		return Context{}, err
	}
	c.Entries = []Entry{{workspace, access}}
	return c, nil
}
