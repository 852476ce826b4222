package wasi

import (
	"path/filepath"
	"strings"
)

// GuestPath spells a host path as a guest does. That differs only on Windows,
// where C:\work is /C:/work.
func GuestPath(host string) string {
	if filepath.VolumeName(host) != "" {
		return "/" + filepath.ToSlash(host)
	}
	return filepath.ToSlash(host)
}

// HostPath undoes GuestPath.
func HostPath(guest string) string {
	if rest, ok := strings.CutPrefix(guest, "/"); ok && filepath.VolumeName(rest) != "" {
		return rest
	}
	return guest
}
