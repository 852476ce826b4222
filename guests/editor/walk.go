package main

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/wasmhost/wasmhost/guests/editor/internal/ignore"
)

// A walk visits the files beneath a folder in the order of their names, so that
// a path is enough to say where the next page begins. It follows no links.
type walk struct {
	root           string
	glob           string
	depth          int // zero means no limit
	includeIgnored bool
	from           string // the first path to visit, or empty
	skipped        *skipped
	// visit gets all but folders, and the folders that are empty or too deep to
	// enter. It returns whether to go on.
	visit func(file string, kind fs.FileMode) bool
}

// run walks the root, which is a folder.
func (w *walk) run() error {
	w.glob = strings.TrimPrefix(w.glob, "./")
	if !doublestar.ValidatePattern(w.glob) {
		return fmt.Errorf("glob %q is malformed: close each [ and {, or put a backslash before it", w.glob)
	}
	var from []string
	if w.from != "" {
		rest, ok := strings.CutPrefix(w.from, prefixOf(w.root))
		if !ok {
			return fmt.Errorf("from is not in %s: pass it as the last page gave it, with the same path", shown(w.root))
		}
		from = strings.Split(rest, "/")
	}
	entries, err := os.ReadDir(w.root)
	if err != nil {
		return cannot("list", w.root, err)
	}
	w.folder(prefixOf(w.root), entries, w.inheritedRules(), 1, from)
	return nil
}

// inheritedRules reads the rules of the folders from the workspace down to the
// root's parent. A narrow grant may hide them, which is no failure.
func (w *walk) inheritedRules() (rules *ignore.Rules) {
	if w.includeIgnored || w.root == "." || path.IsAbs(w.root) {
		return nil
	}
	prefix := ""
	for name := range strings.SplitSeq(w.root, "/") {
		_, err := os.Lstat(prefix + ".git")
		info, _ := os.Lstat(prefix + ".gitignore")
		rules = w.rulesIn(prefix, rules, err == nil, info != nil && info.Mode().IsRegular())
		prefix += name + "/"
	}
	return rules
}

func (w *walk) rulesIn(prefix string, rules *ignore.Rules, isRepository, hasIgnoreFile bool) *ignore.Rules {
	if isRepository {
		// A repository takes no rules from the one around it, and need not have this file.
		text, _ := os.ReadFile(prefix + ".git/info/exclude")
		rules = ignore.Parse(nil, prefix, string(text))
	}
	if hasIgnoreFile {
		text, err := os.ReadFile(prefix + ".gitignore")
		if err == nil {
			err = checkText(text)
		}
		if err != nil {
			w.skipped.add(cannot("apply", prefix+".gitignore", err))
			return rules
		}
		rules = ignore.Parse(rules, prefix, string(text))
	}
	return rules
}

func (w *walk) folder(prefix string, entries []fs.DirEntry, rules *ignore.Rules, depth int, from []string) bool {
	find := func(name string) (int, bool) {
		return slices.BinarySearchFunc(entries, name, func(entry fs.DirEntry, name string) int {
			return strings.Compare(entry.Name(), name)
		})
	}
	if !w.includeIgnored {
		_, isRepository := find(".git")
		at, found := find(".gitignore")
		rules = w.rulesIn(prefix, rules, isRepository, found && entries[at].Type().IsRegular())
	}
	first := 0
	if len(from) > 0 {
		first, _ = find(from[0])
	}
	for _, entry := range entries[first:] {
		file := prefix + entry.Name()
		if entry.Name() == ".git" || rules.Ignores(file, entry.IsDir()) || w.excludes(file) {
			continue
		}
		if entry.IsDir() && depth != w.depth {
			inside, err := os.ReadDir(file)
			if err != nil {
				w.skipped.add(cannot("list", file, err))
				continue
			}
			if len(inside) > 0 {
				var rest []string
				if len(from) > 0 && entry.Name() == from[0] {
					rest = from[1:]
				}
				if !w.folder(file+"/", inside, rules, depth+1, rest) {
					return false
				}
				continue
			}
		}
		if w.includes(file) && !w.visit(file, entry.Type()) {
			return false
		}
	}
	return true
}

func (w *walk) excludes(file string) bool {
	glob, negated := strings.CutPrefix(w.glob, "!")
	return negated && w.matches(glob, file)
}

func (w *walk) includes(file string) bool {
	return w.glob == "" || w.glob[0] == '!' || w.matches(w.glob, file)
}

func (w *walk) matches(glob, file string) bool {
	if !strings.Contains(glob, "/") {
		return doublestar.MatchUnvalidated(glob, path.Base(file))
	}
	// Callers write a glob from the root or from the workspace, and mean the same.
	return doublestar.MatchUnvalidated(glob, file[len(prefixOf(w.root)):]) || doublestar.MatchUnvalidated(glob, file)
}
