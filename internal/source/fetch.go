package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/internal/signing"
)

const (
	signatureSuffix = ".minisig"
	maxFetchTime    = 30 * time.Minute
)

// A download is a module and its signature, if it has one. Neither is checked.
type download struct{ code, signature []byte }

// Fetch returns the module at a path, an https:// or oci:// URL,
// name@marketplace, or a name that one marketplace has. Unless wantDigest is
// empty, the module has that digest. Any signers come before [Config.Signers].
func (c *Client) Fetch(ctx context.Context, source, wantDigest string, signers ...string) (*Artifact, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxFetchTime, fmt.Errorf("fetching took more than %s", maxFetchTime))
	defer cancel()
	wantDigest, err := parseDigest(wantDigest)
	if err != nil {
		return nil, err
	}
	name, marketplace, err := c.identify(ctx, source)
	if err != nil {
		return nil, err
	}
	var got download
	a := &Artifact{Source: source}
	if name != "" {
		a.Source, a.Marketplace = name+"@"+marketplace, marketplace
		a.Entry, got, err = c.fetchEntry(ctx, name, marketplace)
	} else {
		if !isURL(source) {
			if a.Source, err = filepath.Abs(source); err != nil {
				return nil, err
			}
		}
		got, err = c.fetchNamed(ctx, a.Source)
	}
	if errors.Is(err, files.ErrTooLarge) {
		err = fmt.Errorf("%w (limits.module)", err)
	}
	if err != nil {
		return nil, err
	}
	if a.Code, a.Digest = got.code, digestOf(got.code); wantDigest != "" && wantDigest != a.Digest {
		return nil, fmt.Errorf("the module's digest is %s, not %s: it has changed at its source", a.Digest, wantDigest)
	}
	if err := c.verify(a, got.signature, signers); err != nil {
		return nil, err
	}
	return a, nil
}

func digestOf(code []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(code)) }

// parseDigest also takes the digits alone, in either case, as checksum programs print them.
func parseDigest(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "sha256:")
	if digest.SHA256.Validate(digits) != nil {
		return "", fmt.Errorf(`%s is not a digest: write "sha256:" and 64 hexadecimal digits`, excerpt.Quote(text))
	}
	return "sha256:" + digits, nil
}

func isURL(source string) bool { return strings.Contains(source, "://") }

// verify checks an artifact against its signature and its entry.
func (c *Client) verify(a *Artifact, signature []byte, signers []string) (err error) {
	var listed Entry
	if a.Entry != nil {
		listed = *a.Entry
	}
	if listed.Digest != "" && listed.Digest != a.Digest {
		return fmt.Errorf("the module's digest is %s, not %s as the marketplace says: tell its owner", a.Digest, listed.Digest)
	}
	if signature == nil {
		if listed.Signer != "" {
			return errors.New("the marketplace names a signer, but the module has no signature: tell its owner")
		}
		return nil
	}
	key := listed.Signer
	if key == "" {
		if key, err = signing.KeyOf(a.Code, signature, slices.Concat(signers, c.config.Signers)); err != nil {
			return err
		}
	}
	if a.Signature, err = signing.Verify(a.Code, signature, key); err != nil {
		return err
	}
	if signed := a.Signature; a.Entry != nil && (signed.Name != listed.Name || listed.Version != "" && signed.Version != listed.Version) {
		return fmt.Errorf("the module is signed as %s %s, not as %s: tell the marketplace's owner",
			signed.Name, signed.Version, strings.TrimSpace(listed.Name+" "+listed.Version))
	}
	return nil
}

// fetchNamed fetches from a path or URL that the user chose.
func (c *Client) fetchNamed(ctx context.Context, source string) (download, error) {
	if !isURL(source) {
		return c.fetchPath(ctx, source)
	}
	u, err := parseURL(source, "https", "http", "oci")
	if err != nil {
		return download{}, err
	}
	return c.fetchURL(ctx, u, u)
}

// fetchURL fetches from u, to which the user's choice of named has led.
func (c *Client) fetchURL(ctx context.Context, u, named *url.URL) (download, error) {
	if u.Scheme == "oci" {
		return c.pull(ctx, u, named)
	}
	return c.fetchWeb(ctx, u, named)
}

func (c *Client) fetchPath(ctx context.Context, path string) (got download, err error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return got, fmt.Errorf("there is no file or folder %s", excerpt.Clip(path, 300))
	case err != nil:
		return got, err
	case info.IsDir():
		return c.build(ctx, path, "", c.config.CacheDir)
	}
	if got.code, err = readRegular(path, c.config.MaxModule); err != nil {
		return got, err
	}
	if got.signature, err = readRegular(path+signatureSuffix, signing.MaxText); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return got, signatureError(err)
	}
	return got, nil
}

// signatureError does not wrap, so that a long signature is not taken for a large module.
func signatureError(err error) error { return errors.New("reading the signature: " + err.Error()) }

// readRegular refuses a pipe or a device, on which it might wait for ever.
func readRegular(path string, limit int64) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return files.Read(path, limit)
}

func (c *Client) build(ctx context.Context, dir, root, cacheDir string) (download, error) {
	if c.config.Building != nil {
		defer c.config.Building(dir)()
	}
	code, err := build.ConfinedGo(ctx, dir, root, cacheDir)
	if int64(len(code)) > c.config.MaxModule {
		return download{}, files.TooLarge(c.config.MaxModule)
	}
	return download{code: code}, err
}
