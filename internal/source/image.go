package source

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/wasmhost/wasmhost/internal/files"
)

const (
	imageModule   = "/plugin.wasm"
	maxLayers     = 128
	maxZstdWindow = 32 << 20
)

var errNoModule = errors.New("it is neither a Wasm artifact nor an image that holds " + imageModule)

// readImage returns the module in the topmost layer that has one. Nothing is
// unpacked to disk, so the names in an archive can do no harm.
func (c *Client) readImage(ctx context.Context, repository *remote.Repository, layers []ocispec.Descriptor) (code []byte, err error) {
	packed, unpacked := c.archiveBudget(), c.archiveBudget()
	for _, layer := range slices.Backward(layers[max(0, len(layers)-maxLayers):]) {
		if layer.Size > packed.left {
			return nil, packed.spent()
		}
		packed.left -= layer.Size
		err := c.readLayer(ctx, repository, layer, func(from io.Reader) error {
			archive, err := decompress(from, layer.MediaType)
			if err != nil {
				return fmt.Errorf("a layer of the image is damaged: %w", err)
			}
			defer archive.Close()
			code, err = c.findModule(tar.NewReader(unpacked.of(archive)))
			return err
		})
		if err != nil || code != nil {
			return code, err
		}
	}
	return nil, errNoModule
}

func decompress(from io.Reader, mediaType string) (io.ReadCloser, error) {
	switch {
	case strings.HasSuffix(mediaType, "gzip"):
		return gzip.NewReader(from)
	case strings.HasSuffix(mediaType, "zstd"):
		decoder, err := zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(from), nil
}

// findModule returns nil if the layer leaves the module as it is below.
func (c *Client) findModule(archive *tar.Reader) (code []byte, err error) {
	for deleted := false; ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && code == nil && deleted:
			return nil, errNoModule
		case errors.Is(err, io.EOF):
			return code, nil
		case err != nil:
			return nil, fmt.Errorf("reading a layer of the image: %w", err)
		}
		switch path.Join("/", header.Name) {
		case "/.wh.plugin.wasm", "/.wh..wh..opq":
			deleted = true
		case imageModule:
			if header.Typeflag != tar.TypeReg || code != nil {
				return nil, errors.New("the image's " + imageModule + " is not one regular file")
			}
			if code, err = readSized(archive, header.Size, c.config.MaxModule); err != nil {
				return nil, err
			}
		}
	}
}

// A budget bounds the bytes that several archives expand to, together.
type budget struct {
	from        io.Reader
	limit, left int64
}

func (c *Client) archiveBudget() *budget {
	return &budget{limit: 2 * c.config.MaxModule, left: 2 * c.config.MaxModule}
}

func (b *budget) of(from io.Reader) io.Reader {
	b.from = from
	return b
}

func (b *budget) Read(into []byte) (int, error) {
	n, err := b.from.Read(into)
	if b.left -= int64(n); b.left < 0 {
		return 0, b.spent()
	}
	return n, err
}

func (b *budget) spent() error {
	return fmt.Errorf("the archive expands past twice the size of a module: %w", files.TooLarge(b.limit))
}
