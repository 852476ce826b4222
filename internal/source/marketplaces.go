package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/internal/suggest"
)

const (
	listFile    = "marketplaces.json"
	listVersion = 1
	maxList     = 1 << 20
)

// A Marketplace is one that the user added.
type Marketplace struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Location is the path of a folder, the URL of a marketplace.json, or REMOTE#REF.
	Location string `json:"location"`
}

// A Kind says how a marketplace is reached.
type Kind string

// The kinds of marketplace.
const (
	Folder Kind = "folder"
	URL    Kind = "url"
	Git    Kind = "git"
)

func (m Marketplace) wrap(err error) error { return fmt.Errorf("marketplace %s: %w", m.Name, err) }

// locate returns the marketplace that a user means, without its name.
func locate(location string) (Marketplace, error) {
	switch {
	case isGit(location):
		remote, ref, err := parseGit(location)
		return Marketplace{Kind: Git, Location: strings.TrimSuffix(remote+"#"+ref, "#")}, err
	case isURL(location):
		u, err := parseURL(location, "https", "http")
		if err != nil {
			return Marketplace{}, err
		}
		if path.Ext(u.Path) != ".json" {
			u = u.JoinPath(catalogFile)
		}
		return Marketplace{Kind: URL, Location: u.String()}, nil
	}
	dir, err := filepath.Abs(location)
	if filepath.Base(dir) == catalogFile {
		dir = filepath.Dir(dir)
	}
	return Marketplace{Kind: Folder, Location: dir}, err
}

type storedList struct {
	Version      int           `json:"version"`
	Marketplaces []Marketplace `json:"marketplaces"`
}

// Marketplaces returns those that the user added, oldest first.
func (c *Client) Marketplaces() ([]Marketplace, error) {
	if c.config.Home == "" {
		return nil, nil
	}
	path := filepath.Join(c.config.Home, listFile)
	text, err := files.Read(path, maxList)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the list of marketplaces: %w", err)
	}
	var list storedList
	err = json.Unmarshal(withoutBOM(text), &list)
	if list.Version > listVersion {
		return nil, fmt.Errorf("%s has version %d, which is newer than this program: update wasmhost", path, list.Version)
	}
	for _, m := range list.Marketplaces {
		if err = cmp.Or(err, checkName(m.Name)); !slices.Contains([]Kind{Folder, URL, Git}, m.Kind) {
			err = fmt.Errorf("%s is not a kind of marketplace", excerpt.Quote(string(m.Kind)))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged (%w): mend it, or delete it and add the marketplaces again", path, err)
	}
	return list.Marketplaces, nil
}

// marketplace returns the one with a name.
func (c *Client) marketplace(name string) (Marketplace, error) {
	list, err := c.Marketplaces()
	if err != nil {
		return Marketplace{}, err
	}
	var names []string
	for _, m := range list {
		if m.Name == name {
			return m, nil
		}
		names = append(names, m.Name)
	}
	return Marketplace{}, fmt.Errorf("there is no marketplace %s: %s", excerpt.Quote(name), meant(name, names, "add it with `wasmhost marketplace add`"))
}

// meant suggests the nearest of names, or else gives other advice.
func meant(name string, names []string, otherwise string) string {
	if nearest := suggest.Nearest(name, names); nearest != "" {
		return "did you mean " + nearest + "?"
	}
	return otherwise
}

// AddMarketplace reads the marketplace at a location, and adds it under name, or
// under its own if that is empty. To add the same one again changes nothing.
func (c *Client) AddMarketplace(ctx context.Context, location, name string) (Listing, error) {
	m, err := locate(location)
	if err != nil {
		return Listing{}, err
	}
	opened, err := c.open(ctx, m)
	if err != nil {
		return Listing{}, err
	}
	opened.close()
	m.Name = cmp.Or(name, opened.name)
	if err := checkName(m.Name); err != nil {
		return Listing{}, fmt.Errorf("%w: choose one with --as", err)
	}
	err = c.changeList(ctx, func(list []Marketplace) ([]Marketplace, error) {
		switch i := slices.IndexFunc(list, func(other Marketplace) bool { return other.Name == m.Name }); {
		case i < 0:
			return append(list, m), nil
		case list[i] != m:
			return nil, fmt.Errorf("the name %s is that of %s: choose another with --as, or remove that marketplace first", m.Name, list[i].Location)
		}
		return list, nil
	})
	if err != nil {
		return Listing{}, err
	}
	if m.Kind != Folder {
		if opened.catalog, err = parseCatalog(opened.text, m); err != nil { // its entries have the name now
			return Listing{}, err
		}
		c.cacheOf(m).store(opened, c.now())
	}
	return c.cacheOf(m).listing(), nil
}

// RemoveMarketplace removes one from the list. What was installed from it stays.
func (c *Client) RemoveMarketplace(ctx context.Context, name string) error {
	m, err := c.marketplace(name)
	if err != nil {
		return err
	}
	err = c.changeList(ctx, func(list []Marketplace) ([]Marketplace, error) {
		return slices.DeleteFunc(list, func(other Marketplace) bool { return other == m }), nil
	})
	if err == nil {
		c.forget(m)
	}
	return err
}

func (c *Client) changeList(ctx context.Context, change func([]Marketplace) ([]Marketplace, error)) error {
	if c.config.Home == "" {
		return errors.New("there is no home folder to keep marketplaces in: set WASMHOST_HOME")
	}
	if err := os.MkdirAll(c.config.Home, 0o700); err != nil {
		return err
	}
	path := filepath.Join(c.config.Home, listFile)
	return locked(ctx, path+".lock", func() error {
		list, err := c.Marketplaces()
		if err != nil {
			return err
		}
		if list, err = change(list); err != nil {
			return err
		}
		text, err := json.MarshalIndent(storedList{listVersion, list}, "", "  ")
		if err != nil {
			return err
		}
		return files.Replace(path, append(text, '\n'))
	})
}

// locked runs work while no other process holds the lock at path.
func locked(ctx context.Context, path string, work func() error) error {
	unlock, err := files.Lock(ctx, path)
	if err != nil {
		return err
	}
	defer unlock()
	return work()
}
