package sandboxfs

import (
	"path"
	"strings"
	"syscall"
)

// absolute turns a caller's name into a path, still unresolved.
func (f *FS) absolute(r request) (string, error) {
	switch {
	case r.name == "":
		return "", syscall.ENOENT
	case len(r.name) > maxPath:
		return "", syscall.ENAMETOOLONG
	case strings.ContainsRune(r.name, 0):
		return "", syscall.EINVAL
	}
	p, name := f.policy, fromHost(r.name)
	switch {
	case p.root && path.IsAbs(name) && f.isHostPath(r, path.Clean(name)):
		return name, nil
	case p.root:
		return child(p.dir, stopAtRoot(name)), nil
	case path.IsAbs(name) && p.dirAsGiven != p.dir && p.dirAsGiven != "" && within(name, p.dirAsGiven):
		return p.dir + name[len(p.dirAsGiven):], nil
	case path.IsAbs(name):
		return name, nil
	case p.dir == "":
		return "", r.denied("there is no workspace", workspaceFix)
	}
	return child(p.dir, name), nil
}

// isHostPath reports whether name means a granted path outside the workspace,
// although the workspace appears as "/". The folders above such a path can be
// looked at too, unless the workspace has its own of that name.
func (f *FS) isHostPath(r request, name string) bool {
	p := f.policy
	if withinAny(name, p.outside) {
		return true
	}
	if r.need == writable || name == "/" || !holdsAny(name, p.outside) {
		return false
	}
	return f.atPath(r, child(p.dir, name[1:]), followNever, (*place).exists) != nil
}

// stopAtRoot makes name relative, and drops each ".." that would climb above its start.
func stopAtRoot(name string) string {
	if !climbs(name) {
		return strings.TrimLeft(name, "/")
	}
	names, height := strings.Split(name, "/"), 0
	for i, name := range names {
		switch {
		case name == ".." && height == 0:
			names[i] = "."
		case name == "..":
			height--
		case name != "" && name != ".":
			height++
		}
	}
	return strings.Join(names, "/")
}

// display spells a resolved path as the caller knows it.
func (p *policy) display(resolved string) string {
	if p.root && within(resolved, p.dir) {
		return "/" + below(resolved, p.dir)
	}
	return toHost(resolved)
}

// lastName is what a FileInfo calls the file that the caller knows as name.
func lastName(name string) string { return path.Base(fromHost(name)) }
