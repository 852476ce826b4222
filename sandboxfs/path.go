package sandboxfs

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Inside this package a path is absolute and has forward slashes on every
// system. fromHost and toHost convert.

const (
	maxPath  = 4096 // bytes in a name
	maxDepth = 256  // directories in a path; a walk holds a handle for each
	maxLinks = 40   // links followed for one name, as on Linux
)

// within reports whether path is root or lies beneath it.
func within(path, root string) bool {
	return strings.HasPrefix(path, root) && (len(path) == len(root) || path[len(root)] == '/' || root == "/")
}

// below returns the part of path that is beneath root, with no leading slash.
func below(path, root string) string {
	return strings.TrimPrefix(path[len(root):], "/")
}

func child(dir, name string) string {
	if dir == "/" {
		return "/" + name
	}
	return dir + "/" + name
}

func parent(path string) string {
	return path[:max(1, strings.LastIndexByte(path, '/'))]
}

func base(path string) string {
	return path[strings.LastIndexByte(path, '/')+1:]
}

func depth(path string) int {
	if path == "/" {
		return 0
	}
	return strings.Count(path, "/")
}

func climbs(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if name == ".." {
			return true
		}
	}
	return false
}

// fold gives one spelling to all the names that some file system takes for the
// same. It applies everywhere, since Linux too mounts such file systems, and can
// ignore case in a single directory.
func fold(path string) string {
	for i := range len(path) {
		if path[i] >= utf8.RuneSelf {
			return norm.NFC.String(cases.Fold().String(norm.NFD.String(strings.Map(dropInvisible, path))))
		}
	}
	return strings.ToLower(path)
}

// dropInvisible removes the characters that HFS+ skips when it compares names.
func dropInvisible(r rune) rune {
	if r >= 0x200c && r <= 0x200f || r >= 0x202a && r <= 0x202e || r >= 0x206a && r <= 0x206f || r == 0xfeff {
		return -1
	}
	return r
}
