package sandboxfs

import (
	"path"
	"runtime"
	"slices"
	"strings"
)

// route is how one of the Config's own paths resolved.
type route struct {
	given, resolved string
	links           []string // every link that was followed
}

// compiler builds a policy. The paths of a Config are trusted, so it resolves them by name.
type compiler struct {
	*policy
	seen    map[string]string // a path's link text; "" if it is no link
	leadsTo map[string]string // a link's resolved target
	offered []route           // paths that may turn out to be readable
}

func compile(config *Config) *policy {
	c := compiler{policy: &policy{}, seen: map[string]string{}, leadsTo: map[string]string{}}
	if config.Dir != "" {
		dir := c.anchor(config.Dir)
		c.dir, c.dirAsGiven, c.root = dir.resolved, strings.TrimRight(dir.given, "/"), config.Root
		c.show(dir)
	}
	c.addContext(config.Context)
	if config.Guest != nil {
		c.addGuest(config.Guest)
	}
	c.protectLinkedNames(config.Context.ReadOnlyNames)

	for _, r := range c.offered {
		v := c.decide(r.resolved, false)
		if v.context < writable {
			c.protected = append(c.protected, fold(r.resolved))
		}
		if v.level() == none {
			continue
		}
		c.show(r)
		if c.root && !within(r.resolved, c.dir) && r.resolved != "/" {
			c.outside = append(c.outside, r.resolved, path.Clean(r.given))
		}
	}
	return c.policy
}

func (c *compiler) addContext(context Context) {
	for _, e := range context.Entries {
		r := c.anchor(e.Path)
		c.entries = append(c.entries, c.offer(r, e.Access))
		if e.Access != Write {
			c.pin(r)
		}
	}
	for _, name := range context.ReadOnlyNames {
		c.names = append(c.names, fold(name))
	}
	for _, name := range context.ReadOnlyPaths {
		c.readOnly = append(c.readOnly, c.protect(c.anchor(name)))
	}
	for _, name := range context.Forbidden {
		c.forbidden = append(c.forbidden, c.protect(c.anchor(name)))
	}
	for _, pattern := range context.DenyGlobs {
		start, rest := splitGlob(pattern)
		if start = fromHost(start); !path.IsAbs(start) {
			if c.dir == "" {
				continue
			}
			start = child(c.dir, start)
		}
		r := c.resolve(start)
		if c.pin(r); rest == "" {
			c.protect(r)
		}
		for _, start := range slices.Compact([]string{r.resolved, path.Clean(start)}) {
			c.globs = append(c.globs, glob{source: pattern, start: spell(start), rest: spell(rest)})
		}
	}
}

func (c *compiler) addGuest(guest *Guest) {
	c.narrowed, c.readOnlyTool = true, guest.ReadOnly
	if runtime.GOOS == "linux" {
		// Its regular files hold the host's memory and environment, and so every secret.
		c.forbidden = append(c.forbidden, "/proc")
	}
	for _, e := range guest.Joined {
		c.joined = append(c.joined, c.offer(c.anchor(e.Path), e.Access))
	}
	for _, e := range guest.Grants {
		if name := fromHost(e.Path); path.IsAbs(name) {
			c.grants = append(c.grants, c.offer(c.anchor(e.Path), e.Access))
		} else if c.dir != "" {
			// The workspace may be a stranger's, so its links must not widen a grant.
			name = path.Join(c.dir, name)
			c.grants = append(c.grants, c.offer(route{given: name, resolved: name}, e.Access))
		}
	}
}

// protectLinkedNames protects the target of each read-only name that is a link
// at the top of the workspace or of a writable entry. Finding deeper ones would
// take a search of the whole tree.
func (c *compiler) protectLinkedNames(names []string) {
	if c.readOnlyTool || c.narrowed && !slices.ContainsFunc(c.grants, func(g rule) bool { return g.level == writable }) {
		return
	}
	for _, e := range slices.Concat(c.entries, c.joined) {
		if e.level != writable && e.exact != c.dir {
			continue
		}
		for _, name := range names {
			if link := child(e.exact, name); c.linkText(link) != "" {
				c.readOnly = append(c.readOnly, c.protect(c.resolve(link)))
			}
		}
	}
}

func (c *compiler) offer(r route, access Access) rule {
	c.offered = append(c.offered, r)
	return rule{spell(r.resolved), levelOf(access), depth(r.resolved)}
}

func (c *compiler) anchor(hostPath string) route {
	r := c.resolve(fromHost(hostPath))
	c.anchors = append(c.anchors, fold(r.resolved))
	for _, link := range r.links {
		c.anchors = append(c.anchors, fold(link))
	}
	return r
}

func (c *compiler) pin(r route) {
	for _, link := range r.links {
		c.pinned = append(c.pinned, fold(link))
		c.protected = append(c.protected, fold(link))
	}
}

// protect keeps a route as it is, and returns its folded end.
func (c *compiler) protect(r route) string {
	c.pin(r)
	folded := fold(r.resolved)
	c.protected = append(c.protected, folded)
	c.anchors = append(c.anchors, folded)
	return folded
}

// show makes the way to a path visible, in both its spellings.
func (c *compiler) show(r route) {
	c.landmarks = append(append(c.landmarks, r.resolved), r.links...)
	for _, link := range r.links {
		if c.links == nil {
			c.links = map[string]string{}
		}
		c.links[link] = c.leadsTo[link]
	}
}

// resolve follows the links in a path. What does not exist yet stays as it is spelled.
func (c *compiler) resolve(given string) route {
	r := route{given: given}
	r.resolved = c.follow("/", given, &r)
	return r
}

func (c *compiler) follow(at, rest string, r *route) string {
	if path.IsAbs(rest) {
		at = "/"
	}
	for name := range strings.SplitSeq(rest, "/") {
		switch name {
		case "", ".":
		case "..":
			at = parent(at)
		default:
			at = child(at, name)
			if text := c.linkText(at); text != "" && len(r.links) < maxLinks {
				link := at
				r.links = append(r.links, link)
				at = c.follow(parent(link), text, r)
				c.leadsTo[link] = at
			}
		}
	}
	return at
}

func (c *compiler) linkText(path string) string {
	text, ok := c.seen[path]
	if !ok {
		text = linkTextAt(path)
		c.seen[path] = text
	}
	return text
}
