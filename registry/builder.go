package registry

import "slices"

// A Source is a kind of tool contributor.
type Source string

// The sources, in the order in which they register.
const (
	SourceCore      Source = "core"      // the host's own
	SourceMCP       Source = "mcp"       // MCP servers
	SourceExtension Source = "extension" // modules and Go functions
	SourceDynamic   Source = "dynamic"   // run by the embedding client
)

// A Builder collects contributors. Those of one source keep the order in which
// they were added, and on a clash of names the first stays.
type Builder struct {
	registry Registry
}

// A Registry holds contributors and cannot change. It is safe for concurrent use.
type Registry struct {
	core, mcp, extensions []Contributor
	observers             []Observer
	items                 []ItemContributor
	sink                  func(Event)
	gates                 []Gate
}

// NewBuilder returns a builder with no contributors.
func NewBuilder() *Builder { return new(Builder) }

// Tools adds contributors of extension tools.
func (b *Builder) Tools(contributors ...Contributor) *Builder {
	b.registry.extensions = append(b.registry.extensions, contributors...)
	return b
}

// CoreTools adds contributors of core tools, which come first, may use the
// reserved names and can reach their session.
func (b *Builder) CoreTools(contributors ...Contributor) *Builder {
	b.registry.core = append(b.registry.core, contributors...)
	return b
}

// MCPTools adds contributors whose tools are those of MCP servers.
func (b *Builder) MCPTools(contributors ...Contributor) *Builder {
	b.registry.mcp = append(b.registry.mcp, contributors...)
	return b
}

// Observers adds lifecycle contributors.
func (b *Builder) Observers(observers ...Observer) *Builder {
	b.registry.observers = append(b.registry.observers, observers...)
	return b
}

// Items adds turn-item contributors.
func (b *Builder) Items(contributors ...ItemContributor) *Builder {
	b.registry.items = append(b.registry.items, contributors...)
	return b
}

// Events sets the event sink. The events of one call reach it in order; those
// of different calls may reach it at the same time. The call waits for it.
func (b *Builder) Events(sink func(Event)) *Builder {
	b.registry.sink = sink
	return b
}

// Gates adds gates to the default ones, which guard web.run,
// image_gen.imagegen and the two tools that suggest an install.
func (b *Builder) Gates(gates ...Gate) *Builder {
	b.registry.gates = append(b.registry.gates, gates...)
	return b
}

// Build returns a registry of what has been added so far.
func (b *Builder) Build() *Registry {
	// The builder only appends, so the copy's slices never change.
	built := b.registry
	built.gates = slices.Concat(defaultGates, built.gates)
	return &built
}

// Observers returns the lifecycle contributors.
func (r *Registry) Observers() []Observer { return slices.Clone(r.observers) }

// ItemContributors returns the turn-item contributors.
func (r *Registry) ItemContributors() []ItemContributor { return slices.Clone(r.items) }

// Sink returns the event sink, or nil.
func (r *Registry) Sink() func(Event) { return r.sink }
