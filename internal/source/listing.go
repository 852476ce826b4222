package source

import (
	"context"
	"slices"
	"time"
)

// A Listing is what is known of a marketplace.
type Listing struct {
	Marketplace
	// Entries are shared, and must not be changed.
	Entries []Entry
	// Problems has broken entries, and why the marketplace cannot be read.
	Problems []error
	// Unread says that there is no list of its entries, not even an old one.
	Unread bool
}

// Entries returns the entries of all marketplaces, and what is wrong with them.
// It waits as [Client.Listings] does.
func (c *Client) Entries(ctx context.Context, wait time.Duration) (entries []Entry, problems []error) {
	listings, err := c.Listings(ctx, wait)
	if err != nil {
		return nil, []error{err}
	}
	for _, listing := range listings {
		entries, problems = append(entries, listing.Entries...), append(problems, listing.Problems...)
	}
	return entries, problems
}

// Listings returns the marketplaces from the cache, and refreshes the stale ones
// in the background. It waits for a refresh until wait after that began, so a
// slow marketplace delays one call and not each.
func (c *Client) Listings(ctx context.Context, wait time.Duration) ([]Listing, error) {
	began := time.Now()
	list, err := c.Marketplaces()
	if err != nil {
		return nil, err
	}
	var running []*refreshing
	for _, m := range list {
		if r := c.startRefresh(c.cacheOf(m), began); r != nil {
			running = append(running, r)
		}
	}
	for _, r := range running {
		select {
		case <-r.done:
		case <-time.After(wait - time.Since(r.began)):
		case <-ctx.Done():
		}
	}
	listings := make([]Listing, len(list))
	for i, m := range list {
		listings[i] = c.cacheOf(m).listing()
	}
	return listings, nil
}

// UpdateMarketplace reads a marketplace now, however fresh or failing it is.
func (c *Client) UpdateMarketplace(ctx context.Context, name string) (Listing, error) {
	m, err := c.marketplace(name)
	if err != nil {
		return Listing{}, err
	}
	o, err := c.refresh(ctx, m)
	if err != nil {
		return Listing{}, m.wrap(err)
	}
	o.close()
	return c.cacheOf(m).listing(), nil
}

// refresh opens a marketplace, and tells the cache how that went.
func (c *Client) refresh(ctx context.Context, m Marketplace) (opened, error) {
	o, err := c.open(ctx, m)
	switch {
	case m.Kind == Folder:
	case err == nil:
		c.cacheOf(m).store(o, c.now())
	case ctx.Err() != nil:
		// Programs that end before it answers must not ask again at each start.
		c.cacheOf(m).fail(errSlow, c.now())
	default:
		c.cacheOf(m).fail(err, c.now())
	}
	return o, err
}

// refreshing is a refresh in the background.
type refreshing struct {
	began time.Time
	done  chan struct{}
}

// startRefresh returns the refresh that is under way, which it starts if one is due.
func (c *Client) startRefresh(cache *cached, began time.Time) *refreshing {
	due := cache.due(c.now())
	c.mu.Lock()
	defer c.mu.Unlock()
	if cache.refreshing != nil || !due || c.life.Err() != nil {
		return cache.refreshing
	}
	r := &refreshing{began, make(chan struct{})}
	cache.refreshing = r
	c.refreshes.Go(func() {
		defer close(r.done)
		// Another refresh may have ended since the check above.
		if cache.due(c.now()) {
			if o, err := c.refresh(c.life, cache.marketplace); err == nil {
				o.close()
			}
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		cache.refreshing = nil
	})
	return r
}

func (c *cached) listing() Listing {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.load()
	listing := Listing{Marketplace: c.marketplace, Unread: c.catalog == nil}
	problems := c.failure.problems(listing.Unread)
	if c.catalog != nil {
		listing.Entries, problems = slices.Clip(c.catalog.entries), append(problems, c.catalog.problems()...)
	}
	for _, problem := range problems {
		listing.Problems = append(listing.Problems, c.marketplace.wrap(problem))
	}
	return listing
}
