package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/internal/printable"
)

// endpoint is the kind of a list of recommendations, which is cached as a
// marketplace is. docs/suggestions.md has its format.
const endpoint Kind = "endpoint"

// ErrUnavailable says that the endpoint has withdrawn a plugin.
var ErrUnavailable = errors.New("it is no longer available")

// CheckEndpoint reports what is wrong with the URL of a list of recommendations.
func CheckEndpoint(location string) error {
	_, err := parseURL(location, "https", "http")
	return err
}

// Recommendations returns the endpoint's list, and waits as [Client.Listings]
// does. An entry has only its ID, and as Description the name to show.
func (c *Client) Recommendations(ctx context.Context, location string, wait time.Duration) ([]Entry, error) {
	cache := c.cacheOf(Marketplace{Name: string(endpoint), Kind: endpoint, Location: location})
	if r := c.startRefresh(cache, time.Now()); r != nil {
		select {
		case <-r.done:
		case <-time.After(wait - time.Since(r.began)):
		case <-ctx.Done():
		}
	}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	switch {
	// An old list is no use while the details cannot be fetched.
	case cache.failure.Count > 0:
		return nil, errors.New(cache.failure.Message)
	case cache.catalog == nil:
		return nil, errSlow
	}
	return cache.catalog.entries, nil
}

// parseRecommendations skips an entry that it cannot read.
func parseRecommendations(text []byte) (*catalog, error) {
	d, err := parseDocument(text)
	if err != nil {
		return nil, errors.New(strings.Replace(err.Error(), catalogFile, "its list", 1))
	}
	c := new(catalog)
	for _, raw := range d.Plugins {
		var listed struct {
			ID   string `json:"id"`
			Name string `json:"name"`
		}
		if json.Unmarshal(raw, &listed) != nil {
			continue
		}
		if name, marketplace, _ := strings.Cut(listed.ID, "@"); checkName(name) == nil && checkName(marketplace) == nil {
			shown := printable.Line(excerpt.Clip(listed.Name, 100))
			c.entries = append(c.entries, Entry{Name: name, Marketplace: marketplace, Description: cmp.Or(shown, name)})
		}
	}
	return c, nil
}

// Checked returns a connector that the user wrote as one of a marketplace would be.
func (c Connector) Checked() (Connector, error) {
	err := c.check(Marketplace{Kind: Folder})
	return c, err
}

// Details are what an endpoint says of a plugin once it is chosen.
type Details struct {
	Format     int         `json:"format"`
	ID         string      `json:"id"`
	Available  *bool       `json:"available"`
	RemoteID   string      `json:"remote_id"`
	InstallURL string      `json:"install_url"`
	Connectors []Connector `json:"connectors"`
}

// Details fetches those of a recommended plugin. They are never cached.
func (c *Client) Details(ctx context.Context, location, id string) (d Details, err error) {
	m := Marketplace{Kind: endpoint, Location: location}
	u := m.host().ResolveReference(&url.URL{Path: "plugins/" + id + ".json", RawQuery: m.host().RawQuery})
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	reply, err := c.get(ctx, u, m.host())
	if refusal, ok := errors.AsType[*statusError](err); ok && (refusal.status == http.StatusNotFound || refusal.status == http.StatusGone) {
		return d, ErrUnavailable
	} else if err != nil {
		return d, err
	}
	defer reply.Body.Close()
	text, err := files.ReadAll(reply.Body, maxEntry)
	if err != nil {
		return d, err
	}
	switch err := json.Unmarshal(withoutBOM(text), &d); {
	case d.Format > catalogVersion:
		return d, fmt.Errorf("they have format %d, which is newer than this program: update wasmhost", d.Format)
	case err != nil:
		return d, fmt.Errorf("they are malformed: %w", explainJSON(err))
	case d.Available != nil && !*d.Available:
		return d, ErrUnavailable
	case d.ID != id:
		return d, fmt.Errorf(`their "id" is %s`, excerpt.Quote(d.ID))
	case d.Connectors == nil:
		return d, errors.New(`they have no "connectors" array, which may be empty`)
	}
	name, _, _ := strings.Cut(id, "@")
	entry, page := Entry{Name: name, RemoteID: d.RemoteID, Connectors: d.Connectors}, Connector{ID: name, InstallURL: d.InstallURL}
	return d, cmp.Or(entry.check(m), page.check(m))
}
