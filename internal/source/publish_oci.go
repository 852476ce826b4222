package source

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
)

const wasmConfigType = "application/vnd.wasm.config.v0+json"

func (c *Client) push(ctx context.Context, r signed, u *url.URL) (string, error) {
	repository, err := c.repository(u, u)
	if err != nil {
		return "", err
	}
	reference := repository.Reference
	if reference.Reference != "" && reference.ValidateReferenceAsTag() != nil {
		return "", errors.New("a release cannot be published to a digest: name a tag, or none")
	}
	versionTag := strings.ReplaceAll(r.Version, "+", "_") // a tag has no +
	tags, err := r.tagsToSet(ctx, repository, versionTag, reference.ReferenceOrDefault())
	if err == nil && len(tags) > 0 {
		err = r.upload(ctx, repository, tags)
	}
	reference.Reference = versionTag
	return "oci://" + reference.String(), explainRegistry(repository, err)
}

// tagsToSet leaves out the tags that have the release already. Only latest may
// move, and only forward.
func (r signed) tagsToSet(ctx context.Context, repository *remote.Repository, wanted ...string) (tags []string, err error) {
	for i, tag := range slices.Compact(wanted) {
		held, err := readManifest(ctx, repository, tag)
		modules := held.modules()
		switch {
		case errors.Is(err, errdef.ErrNotFound):
			tags = append(tags, tag)
		case err != nil:
			return nil, err
		case len(modules) == 1 && modules[0].Digest.String() == r.digest && held.Annotations[signatureAnnotation] == string(r.signature) &&
			held.Annotations[ocispec.AnnotationVersion] == r.Version:
		case i == 0:
			return nil, r.taken()
		case tag != latestTag:
			return nil, fmt.Errorf("the tag %s has another release, and only %s ever moves: leave the tag out", tag, latestTag)
		case !r.olderThan(held.Annotations[ocispec.AnnotationVersion]):
			tags = append(tags, tag)
		}
	}
	return tags, nil
}

func (r signed) upload(ctx context.Context, repository *remote.Repository, tags []string) error {
	config := fmt.Appendf(nil, `{"architecture":"wasm","os":"wasip1","layerDigests":[%q]}`, r.digest)
	m := ocispec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageManifest,
		Config: content.NewDescriptorFromBytes(wasmConfigType, config),
		Layers: []ocispec.Descriptor{content.NewDescriptorFromBytes(wasmLayerType, r.Code)},
		Annotations: map[string]string{
			ocispec.AnnotationTitle: r.Name, ocispec.AnnotationVersion: r.Version, ocispec.AnnotationDescription: prose(r.Description),
		},
	}
	m.Layers[0].Annotations = map[string]string{ocispec.AnnotationTitle: r.Name + ".wasm"}
	if r.signature != nil {
		m.Annotations[signatureAnnotation] = string(r.signature)
	}
	if err := repository.Push(ctx, m.Config, bytes.NewReader(config)); err != nil {
		return err
	}
	if err := repository.Push(ctx, m.Layers[0], bytes.NewReader(r.Code)); err != nil {
		return err
	}
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	for _, tag := range tags {
		if err := repository.PushReference(ctx, content.NewDescriptorFromBytes(m.MediaType, text), bytes.NewReader(text), tag); err != nil {
			return err
		}
	}
	return nil
}
