package grant

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxPaths is how many paths of a kind a Tally lists before it names their folders.
const maxPaths = 12

// A Tally finds the smallest set of grants that covers what a guest did.
type Tally struct {
	// workspace has no link in it, and alias is the path that the guest knows it by.
	workspace, alias string

	// seen has the paths that the guest only asked about, which the way down to
	// any granted path allows.
	seen, read, written []string
	others              []string
}

// NewTally returns an empty Tally. Relative paths start at the workspace, and
// paths in it come out relative.
func NewTally(workspace string) *Tally {
	resolved, _ := filepath.EvalSymlinks(workspace)
	return &Tally{workspace: cmp.Or(resolved, workspace), alias: workspace}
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
	if !filepath.IsAbs(path) {
		path = t.workspace + string(filepath.Separator) + path
	}
	place := t.follow(path, !slices.Contains(onLinks, operation))
	t.addPlace(kind, operation, place)
	// A link that is made or moved must lead to a path that may be written.
	if _, err := os.Readlink(place); err == nil && kind == Write {
		t.addPlace(Write, "write", t.follow(place, true))
	}
}

// onLinks are the operations that act on a link, and not on its target.
var onLinks = []string{"lstat", "readlink", "symlink", "link", "rename", "remove", "unlink", "rmdir"}

// follow returns the place that a grant must name for a path to be reached, and
// counts the links and folders on the way. A grant in the workspace follows no
// link, and has no effect beneath a folder that is missing.
func (t *Tally) follow(path string, toTarget bool) (place string) {
	const maxLinks = 40
	var rest []string
	start := func(path string) {
		if volume := filepath.VolumeName(path); filepath.IsAbs(path) || place == "" {
			place, path = volume+string(filepath.Separator), path[len(volume):]
		}
		names := slices.DeleteFunc(strings.Split(filepath.ToSlash(path), "/"), func(name string) bool { return name == "" || name == "." })
		rest = append(names, rest...)
	}
	start(path)
	for links := 0; len(rest) > 0; {
		name := rest[0]
		if rest = rest[1:]; name == ".." {
			t.addPlace(Read, "stat", place)
		}
		if place = filepath.Join(place, name); place == t.alias {
			place = t.workspace
		}
		if place == t.workspace || !holds(t.workspace, place) {
			continue
		}
		if target, err := os.Readlink(place); err == nil && links < maxLinks && (toTarget || len(rest) > 0) {
			t.addPlace(Read, "readlink", place)
			links, place = links+1, filepath.Dir(place)
			start(target)
		} else if info, err := os.Lstat(place); err != nil || !info.IsDir() {
			break
		}
	}
	return place
}

func (t *Tally) addPlace(kind Kind, operation, path string) {
	switch operation {
	case "stat", "lstat", "canonicalize", "mkdir":
		if holds(path, t.workspace) || holds(path, t.alias) {
			return
		}
	case "rename", "remove", "unlink":
		// A file that is written and then taken away has another name next time.
		if slices.Contains(t.written, path) && path != t.workspace {
			path = filepath.Dir(path)
		}
	}
	switch {
	case kind == Write:
		t.written = withPath(t.written, path)
	case strings.HasSuffix(operation, "stat") || operation == "canonicalize":
		if !slices.ContainsFunc(t.seen, func(seen string) bool { return holds(path, seen) }) {
			t.seen = slices.DeleteFunc(t.seen, func(seen string) bool { return holds(seen, path) })
			t.seen = append(t.seen, path)
		}
		// A folder that stood in for these would pass for a step on the way down.
		if len(t.seen) > maxPaths {
			t.read, t.seen = withPath(t.read, t.seen[0]), t.seen[1:]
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
	if holds(t.workspace, path) {
		relative, _ := filepath.Rel(t.workspace, path)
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
