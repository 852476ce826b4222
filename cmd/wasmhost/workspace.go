package main

import (
	"cmp"
	"os"
	"path/filepath"
)

// inferWorkspace returns dir as a workspace that nobody named, or "" if it is
// the user's home folder or above it. Programs are often started there, and a
// grant to read the workspace must not come to mean every file.
func inferWorkspace(dir, userHome string) string {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return ""
	}
	info, err := os.Stat(dir)
	if err != nil {
		return ""
	}
	if resolved, err := filepath.EvalSymlinks(userHome); err == nil && userHome != "" {
		userHome = resolved
	}
	for above := cmp.Or(userHome, filepath.VolumeName(dir)+string(filepath.Separator)); ; above = filepath.Dir(above) {
		if other, err := os.Stat(above); err == nil && os.SameFile(info, other) {
			return ""
		}
		if above == filepath.Dir(above) {
			return dir
		}
	}
}
