package sandboxfs

import (
	"slices"
	"strings"
)

// level is an Access that can be compared.
type level int

const (
	none level = iota
	readable
	writable
)

func levelOf(a Access) level {
	switch a {
	case Read:
		return readable
	case Write:
		return writable
	}
	return none
}

func (l level) access() Access { return [...]Access{Deny, Read, Write}[l] }

// spelling is a path as it is written, and folded.
type spelling struct{ exact, folded string }

func spell(path string) spelling { return spelling{path, fold(path)} }

type rule struct {
	spelling
	level level
	depth int
}

// policy is a Config with its links resolved. It does not change.
type policy struct {
	dir        string // the workspace; "" if there is none
	dirAsGiven string
	root       bool

	entries, joined, grants []rule
	narrowed                bool // grants apply
	readOnlyTool            bool
	globs                   []glob

	// These are folded.
	names     []string // read-only at any depth
	forbidden []string
	readOnly  []string
	pinned    []string // links that lead to a protected path, and so may not change
	protected []string // paths whose ancestors may not move
	anchors   []string // paths that the next FS will resolve: no link may come to stand at or above one

	landmarks []string          // the paths down to which the way is visible
	links     map[string]string // those landmarks that are links, with where they led
	outside   []string          // granted paths outside dir, in each spelling
}

// cause is why the context gives less than write access.
type cause int

const (
	noEntry cause = iota
	denyEntry
	denyGlob
	forbiddenPath
	readEntry
	readOnlyName
	readOnlyPath
	pinnedLink
)

type verdict struct {
	context level
	cause   cause
	detail  string // the glob, name or path of the rule
	granted level
}

func (v verdict) level() level { return min(v.context, v.granted) }

// decide is the one place where a resolved path gets its access. It touches no
// file. parentReadable saves matching globs against the directories above again.
func (p *policy) decide(resolved string, parentReadable bool) verdict {
	v := p.byContext(spell(resolved), parentReadable)
	v.granted = p.byGrants(resolved)
	return v
}

func (p *policy) byGrants(path string) level {
	if !p.narrowed {
		return writable
	}
	granted := none
	for _, g := range p.grants {
		if within(path, g.exact) {
			granted = max(granted, g.level)
		}
	}
	if p.readOnlyTool {
		return min(granted, readable)
	}
	return granted
}

func (p *policy) byContext(path spelling, parentReadable bool) verdict {
	if withinAny(path.folded, p.forbidden) {
		return verdict{cause: forbiddenPath}
	}
	for i := range p.globs {
		if p.globs[i].matches(path, parentReadable) {
			return verdict{cause: denyGlob, detail: p.globs[i].source}
		}
	}

	v := verdict{cause: noEntry}
	entry := p.entryFor(path)
	top := len(path.folded) // read-only names count from here down
	if entry != nil {
		if entry.level == none {
			return verdict{cause: denyEntry, detail: entry.exact}
		}
		v = verdict{context: entry.level, cause: readEntry}
		for _, e := range p.entries {
			if e.level >= entry.level && within(path.folded, e.folded) {
				top = min(top, len(e.folded))
			}
		}
	}
	if v.context < writable {
		for _, j := range p.joined {
			if within(path.exact, j.exact) && (entry == nil || j.depth >= entry.depth) {
				v = verdict{context: max(v.context, j.level), cause: readEntry}
				if j.level == writable {
					top = min(top, len(j.folded))
				}
			}
		}
	}
	if v.context == none {
		return v
	}

	for name := range strings.SplitSeq(path.folded[top:], "/") {
		if slices.Contains(p.names, name) {
			return verdict{context: readable, cause: readOnlyName, detail: name}
		}
	}
	if withinAny(path.folded, p.readOnly) {
		return verdict{context: readable, cause: readOnlyPath}
	}
	if slices.Contains(p.pinned, path.folded) {
		return verdict{context: readable, cause: pinnedLink}
	}
	return v
}

// entryFor returns the entry that decides path. An entry that matches only when
// case is ignored can lower the access, but never raise it.
func (p *policy) entryFor(path spelling) *rule {
	var exact, folded *rule
	for i := range p.entries {
		e := &p.entries[i]
		if !within(path.folded, e.folded) {
			continue
		}
		if e.beats(folded) {
			folded = e
		}
		if within(path.exact, e.exact) && e.beats(exact) {
			exact = e
		}
	}
	if folded != nil && (folded.level == none || exact != nil && folded.level < exact.level) {
		return folded
	}
	return exact
}

func (r *rule) beats(other *rule) bool {
	if other == nil || r.depth != other.depth {
		return other == nil || r.depth > other.depth
	}
	return other.level != none && (r.level == none || r.level > other.level)
}

// onTheWay reports whether path is visible, readable or not, because it is "/",
// the workspace, or above a granted path.
func (p *policy) onTheWay(path string) bool {
	return path == "/" || holdsAny(path, p.landmarks)
}

// waysDown returns the names in dir that lead to a landmark.
func (p *policy) waysDown(dir string) []string {
	var names []string
	for _, landmark := range p.landmarks {
		if landmark != dir && within(landmark, dir) {
			name, _, _ := strings.Cut(below(landmark, dir), "/")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func withinAny(path string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return within(path, root) })
}

func holdsAny(root string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return within(path, root) })
}
