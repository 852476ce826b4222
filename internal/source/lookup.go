package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/files"
)

const maxOpenTime = 2 * time.Minute

// An opened marketplace is one as it is now.
type opened struct {
	*catalog
	text []byte
	// commit is that of a git repository.
	commit *commit
}

func (o opened) close() {
	if o.commit != nil {
		o.commit.close()
	}
}

func (c *Client) open(ctx context.Context, m Marketplace) (o opened, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxOpenTime, fmt.Errorf("it took more than %s to read", maxOpenTime))
	defer cancel()
	switch m.Kind {
	case Folder:
		o.text, err = readFolder(m.Location)
	case URL, endpoint:
		o.text, err = c.getCatalog(ctx, m)
	case Git:
		if o.commit, err = fetchCommit(ctx, m.Location); err == nil {
			o.text, err = o.commit.read(ctx, catalogFile, maxCatalog)
		}
	}
	if errors.Is(err, files.ErrTooLarge) {
		err = errors.New(catalogFile + ": " + err.Error()) // not wrapped: the limit is not that of a module
	}
	if err == nil {
		o.catalog, err = parseCatalog(o.text, m)
	}
	if err != nil {
		o.close()
	}
	return o, err
}

func readFolder(dir string) ([]byte, error) {
	text, err := readRegular(filepath.Join(dir, catalogFile), maxCatalog)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s in %s", catalogFile, dir)
	}
	return text, err
}

func (c *Client) getCatalog(ctx context.Context, m Marketplace) ([]byte, error) {
	reply, err := c.get(ctx, m.host(), m.host())
	if _, refused := errors.AsType[*statusError](err); refused && m.Name == "" {
		return nil, fmt.Errorf("%w; if it is a git repository, end its URL with .git", err)
	} else if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	return files.ReadAll(reply.Body, maxCatalog)
}

// identify returns the entry that a source means, or no name for a path or URL.
func (c *Client) identify(ctx context.Context, source string) (name, marketplace string, err error) {
	name, marketplace, qualified := strings.Cut(source, "@")
	switch {
	case source == "":
		return "", "", errors.New("the source is empty: name a file, a folder, a URL or NAME@MARKETPLACE")
	case checkName(name) != nil || qualified && checkName(marketplace) != nil:
		return "", "", nil
	case qualified:
		return name, marketplace, nil
	}
	listings, err := c.Listings(ctx, maxOpenTime)
	if err != nil {
		return "", "", err
	}
	var names, choices []string
	for _, listing := range listings {
		// It may be the one that the user means, and another must not stand in for it.
		if listing.Unread {
			return "", "", fmt.Errorf("%w\nWithout that list, %s is ambiguous: write %[2]s@MARKETPLACE, or ./%[2]s for a path", errors.Join(listing.Problems...), name)
		}
		for _, entry := range listing.Entries {
			if names = append(names, entry.Name); entry.Name == name {
				choices, marketplace = append(choices, entry.ID()), entry.Marketplace
			}
		}
	}
	if _, err := os.Lstat(source); err == nil {
		choices = append(choices, "./"+source)
	}
	switch {
	case len(choices) > 1:
		return "", "", fmt.Errorf("%s is ambiguous: write %s", name, strings.Join(choices, " or "))
	case len(choices) == 1 && marketplace == "":
		return "", "", nil
	case len(choices) == 1:
		return name, marketplace, nil
	case len(listings) == 0:
		return "", "", fmt.Errorf("there is no file or folder %s, and no marketplace to look in: add one with `wasmhost marketplace add`", name)
	}
	return "", "", fmt.Errorf("no marketplace has a plugin %s, and it is no file or folder: %s", name, meant(name, names, "see `wasmhost search`"))
}

// fetchEntry reads the marketplace afresh, so that an update sees the newest version.
func (c *Client) fetchEntry(ctx context.Context, name, marketplace string) (*Entry, download, error) {
	m, err := c.marketplace(marketplace)
	if err != nil {
		return nil, download{}, err
	}
	o, err := c.refresh(ctx, m)
	if err != nil {
		return nil, download{}, m.wrap(err)
	}
	defer o.close()
	entry, err := o.find(name)
	if err != nil {
		return nil, download{}, m.wrap(err)
	}
	got, err := c.fetchListed(ctx, m, o.commit, entry.Source)
	return &entry, got, err
}

func (c *Client) fetchListed(ctx context.Context, m Marketplace, g *commit, source string) (download, error) {
	switch {
	case m.Kind == Folder:
		return c.fetchNamed(ctx, source)
	case m.Kind == Git && !isURL(source):
		return c.fetchFromCommit(ctx, g, source)
	}
	u, err := parseURL(source, "https", "http", "oci")
	if err != nil {
		return download{}, err
	}
	return c.fetchURL(ctx, u, m.host())
}

// ErrNotOffered is wrapped by the error for a plugin that its marketplace lacks.
var ErrNotOffered = errors.New("it offers no plugin")

func (c *catalog) find(name string) (Entry, error) {
	var names []string
	for _, entry := range c.entries {
		if entry.Name == name {
			return entry, nil
		}
		names = append(names, entry.Name)
	}
	for _, broken := range c.broken {
		if broken.name == name {
			return Entry{}, broken.err
		}
	}
	return Entry{}, fmt.Errorf("%w %s: %s", ErrNotOffered, excerpt.Quote(name), meant(name, names, "see `wasmhost search`"))
}
