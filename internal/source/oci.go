package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/wasmhost/wasmhost/internal/broker"
	"github.com/wasmhost/wasmhost/internal/units"
)

const (
	wasmLayerType = "application/wasm"
	// The signature is an annotation, since other hosts want exactly one layer,
	// and many registries cannot list a manifest's referrers.
	signatureAnnotation = "io.github.wasmhost.signature"
	latestTag           = "latest"
	maxIndexDepth       = 3
	maxManifest         = 4 << 20
)

// A manifest is that of an image or artifact, or an index of them.
type manifest struct {
	Layers, Manifests []ocispec.Descriptor
	Annotations       map[string]string
}

func (c *Client) repository(u, named *url.URL) (*remote.Repository, error) {
	repository, err := remote.NewRepository(u.Host + u.Path)
	if err != nil {
		return nil, fmt.Errorf("%w: write oci://HOST/REPOSITORY:TAG, in lower case", err)
	}
	client, err := c.httpClient(named)
	if err != nil {
		return nil, err
	}
	repository.PlainHTTP = broker.OnLoopback(u)
	repository.Client = &auth.Client{Client: client, Cache: auth.NewCache(), Credential: c.login, Header: http.Header{"User-Agent": {userAgent}}}
	return repository, nil
}

func (c *Client) login(ctx context.Context, host string) (auth.Credential, error) {
	if c.config.DockerConfig == "" {
		return auth.EmptyCredential, nil
	}
	store, err := credentials.NewStore(c.config.DockerConfig, credentials.StoreOptions{})
	if err != nil {
		return auth.EmptyCredential, err
	}
	return credentials.Credential(store)(ctx, host)
}

// explainRegistry adds the fix to a registry's refusal.
func explainRegistry(repository *remote.Repository, err error) error {
	refusal, answered := errors.AsType[*errcode.ErrorResponse](err)
	switch {
	case errors.Is(err, auth.ErrBasicCredentialNotFound), answered && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden):
		return fmt.Errorf("the registry refuses access (%w): check the name, and log in with `docker login %s` or `oras login`", err, repository.Reference.Registry)
	case errors.Is(err, errdef.ErrNotFound):
		return fmt.Errorf("%w: check the repository and the tag", err)
	}
	return err
}

func (c *Client) pull(ctx context.Context, u, named *url.URL) (got download, err error) {
	repository, err := c.repository(u, named)
	if err != nil {
		return got, err
	}
	m, err := readManifest(ctx, repository, repository.Reference.ReferenceOrDefault())
	if err != nil {
		return got, explainRegistry(repository, err)
	}
	if text, signed := m.Annotations[signatureAnnotation]; signed {
		got.signature = []byte(text)
	}
	switch modules := m.modules(); len(modules) {
	case 0:
		got.code, err = c.readImage(ctx, repository, m.Layers)
	case 1:
		err = c.readLayer(ctx, repository, modules[0], func(layer io.Reader) (err error) {
			got.code, err = readSized(layer, modules[0].Size, c.config.MaxModule)
			return err
		})
	default:
		err = fmt.Errorf("the artifact holds %d modules, and a plugin is one", len(modules))
	}
	return got, explainRegistry(repository, err)
}

// readManifest follows indexes to a manifest that has layers.
func readManifest(ctx context.Context, repository *remote.Repository, reference string) (manifest, error) {
	for range maxIndexDepth {
		var m manifest
		text, err := fetchManifest(ctx, repository, reference)
		if err != nil {
			return m, err
		}
		if err := json.Unmarshal(text, &m); err != nil {
			return m, fmt.Errorf("the registry's manifest is damaged: %w", err)
		}
		if len(m.Manifests) == 0 {
			return m, nil
		}
		chosen := slices.MinFunc(m.Manifests, func(a, b ocispec.Descriptor) int { return rank(a.Platform) - rank(b.Platform) })
		if err := chosen.Digest.Validate(); err != nil {
			return m, fmt.Errorf("the registry's index is damaged: %w", err)
		}
		reference = chosen.Digest.String()
	}
	return manifest{}, errors.New("the registry's indexes are nested too deeply")
}

// fetchManifest avoids the root package of oras, whose import slows every start.
func fetchManifest(ctx context.Context, repository *remote.Repository, reference string) ([]byte, error) {
	descriptor, body, err := repository.FetchReference(ctx, reference)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if descriptor.Size > maxManifest {
		return nil, fmt.Errorf("the registry's manifest is larger than %s", units.Bytes(maxManifest))
	}
	return content.ReadAll(body, descriptor)
}

// rank does not depend on this machine, so that a lock file holds on all of them.
func rank(platform *ocispec.Platform) int {
	switch {
	case platform == nil:
		return 1
	case strings.HasPrefix(platform.Architecture, "wasm"):
		return 0
	case platform.Architecture == "unknown": // an attestation
		return 2
	}
	return 1
}

// modules returns the layers that are a module as they stand. Unless it is told
// otherwise, `oras push` calls every file a tar archive.
func (m manifest) modules() []ocispec.Descriptor {
	return slices.DeleteFunc(slices.Clone(m.Layers), func(layer ocispec.Descriptor) bool {
		return layer.MediaType != wasmLayerType && !strings.HasSuffix(layer.MediaType, "+wasm") &&
			path.Ext(layer.Annotations[ocispec.AnnotationTitle]) != ".wasm"
	})
}

// readLayer gives a layer to read, and then checks the digest of all of it.
func (c *Client) readLayer(ctx context.Context, repository *remote.Repository, layer ocispec.Descriptor, read func(io.Reader) error) error {
	if layer.Digest.Validate() != nil || layer.Size < 0 {
		return errors.New("the registry's manifest is damaged: a layer has no digest or no size")
	}
	body, err := repository.Blobs().Fetch(ctx, layer)
	if err != nil {
		return err
	}
	defer body.Close()
	shown, done := c.shown(body, path.Base(repository.Reference.Repository), layer.Size)
	defer done()
	verified := content.NewVerifyReader(shown, layer)
	if err := read(verified); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, verified); err != nil {
		return err
	}
	if err := verified.Verify(); err != nil {
		return fmt.Errorf("the registry sent a layer that does not have the digest %s: %w", layer.Digest, err)
	}
	return nil
}
