package source

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/signing"
)

// A Release is one version of a plugin.
type Release struct {
	Name, Version, Description string
	Code                       []byte
	// Key signs it, unless it is nil.
	Key *signing.PrivateKey
}

// signed is a release, ready to be written.
type signed struct {
	Release
	digest    string
	signature []byte
}

// Publish puts a release into an oci:// repository or a marketplace's folder,
// and returns where it is now. It never changes a version that is there, and to
// publish the same release again is no error.
func (c *Client) Publish(ctx context.Context, release Release, destination string) (_ string, err error) {
	if err := checkName(release.Name); err != nil {
		return "", err
	}
	// It becomes a tag and the name of a folder.
	if !isWord(release.Version, ".+_-", 64) || release.Version == latestTag {
		return "", fmt.Errorf("%s cannot be a published version: write one such as 1.2.0", excerpt.Quote(release.Version))
	}
	r := signed{Release: release, digest: digestOf(release.Code)}
	if r.Key != nil {
		if r.signature, err = signing.Sign(*r.Key, r.Code, r.Name, r.Version); err != nil {
			return "", err
		}
	}
	if !isURL(destination) {
		return r.publishToFolder(ctx, destination)
	}
	u, err := parseURL(destination, "oci")
	if err != nil {
		return "", fmt.Errorf("%w; to publish on the web or by git, publish to a folder and upload that", err)
	}
	return c.push(ctx, r, u)
}

func (r signed) taken() error {
	return fmt.Errorf("%s %s is published already, with other code or another signature: give this release a new version", r.Name, r.Version)
}

// olderThan reports whether both versions are semantic, and the release's comes first.
func (r signed) olderThan(version string) bool {
	own, other := "v"+strings.TrimPrefix(r.Version, "v"), "v"+strings.TrimPrefix(version, "v")
	return semver.IsValid(own) && semver.Compare(own, other) < 0
}
