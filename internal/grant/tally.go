package grant

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// maxPaths is how many paths of a kind a Tally lists before it names their folders.
const maxPaths = 12

// A Tally finds the smallest set of grants that covers what a guest did.
type Tally struct {
	// Workspace is where relative paths start. Paths in it come out relative.
	Workspace string

	// seen has the paths that the guest only asked about, which the way down to
	// any granted path allows.
	seen, read, written []string
	others              []string
}

// Add counts a grant that is not about files.
func (t *Tally) Add(grant string) {
	const most = 256 // as many as a manifest can have
	if len(t.others) < most && !slices.Contains(t.others, grant) {
		t.others = append(t.others, grant)
	}
}

// AddFile counts an operation of package sandboxfs, which took a Read or a Write.
func (t *Tally) AddFile(kind Kind, operation, path string) {
	if path = filepath.Clean(path); !filepath.IsAbs(path) {
		path = filepath.Join(t.Workspace, path)
	}
	switch operation {
	case "stat", "lstat", "canonicalize", "mkdir":
		if holds(path, t.Workspace) {
			return
		}
	case "rename", "remove", "unlink":
		// A file that is written and then taken away has another name next time.
		if slices.Contains(t.written, path) && path != t.Workspace {
			path = filepath.Dir(path)
		}
	}
	switch {
	case kind == Write:
		t.written = withPath(t.written, path)
	case strings.HasSuffix(operation, "stat") || operation == "canonicalize":
		if !slices.ContainsFunc(t.seen, func(seen string) bool { return holds(path, seen) }) {
			t.seen = slices.DeleteFunc(t.seen, func(seen string) bool { return holds(seen, path) })
			t.seen = fewer(append(t.seen, path))
		}
	default:
		t.read = withPath(t.read, path)
	}
}

// Grants returns the set, sorted.
func (t *Tally) Grants() []string {
	read := slices.Clone(t.read)
	for _, path := range t.seen {
		if !slices.ContainsFunc(slices.Concat(t.read, t.written), func(used string) bool { return holds(path, used) }) {
			read = withPath(read, path)
		}
	}
	grants := slices.Clone(t.others)
	for _, path := range read {
		if !covered(t.written, path) {
			grants = append(grants, t.spell(Read, path))
		}
	}
	for _, path := range t.written {
		grants = append(grants, t.spell(Write, path))
	}
	slices.Sort(grants)
	return grants
}

func (t *Tally) spell(kind Kind, path string) string {
	if holds(t.Workspace, path) {
		relative, _ := filepath.Rel(t.Workspace, path)
		path = filepath.ToSlash(relative)
	}
	// Some names cannot be written in a grant, and their folder can.
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if g, err := Parse(string(kind) + ":" + path); err == nil && g.Path == path {
			break
		}
	}
	return Grant{Kind: kind, Path: path}.String()
}

// withPath returns a short list that covers paths and path, none of it twice.
func withPath(paths []string, path string) []string {
	if covered(paths, path) {
		return paths
	}
	return fewer(append(slices.DeleteFunc(paths, func(other string) bool { return holds(path, other) }), path))
}

// fewer puts folders in place of the deepest paths, while there are too many.
func fewer(paths []string) []string {
	depth := func(path string) int { return strings.Count(path, string(filepath.Separator)) }
	for len(paths) > maxPaths {
		folder := filepath.Dir(slices.MaxFunc(paths, func(a, b string) int { return cmp.Compare(depth(a), depth(b)) }))
		if slices.Contains(paths, folder) {
			break // each is the root of a volume
		}
		paths = append(slices.DeleteFunc(paths, func(path string) bool { return holds(folder, path) }), folder)
	}
	return paths
}

func covered(folders []string, path string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return holds(folder, path) })
}

// holds reports whether path is folder, or beneath it.
func holds(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}
