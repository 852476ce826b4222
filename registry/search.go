package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/bm25"
)

var toolSearch = Name{Name: "tool_search"}

const defaultSearchLimit = 8

var searchSpec = Spec{
	Type:        SpecToolSearch,
	Description: "Finds tools that are not in your list, and returns their definitions so that you can call them. Use it when no listed tool fits the task.",
	Parameters: `{"type":"object","properties":{` +
		`"query":{"type":"string","description":"Words for what the tool should do."},` +
		`"limit":{"type":"integer","minimum":1,"description":"The most tools to return; 8 by default."}},` +
		`"required":["query"],"additionalProperties":false}`,
}

// addToolSearch registers tool_search, last of the core, if there is anything to find.
func (p *Plan) addToolSearch(known map[Name]*Tool) {
	if !slices.ContainsFunc(p.tools, (*Tool).deferred) {
		return
	}
	if p.byName[toolSearch] == nil {
		search := &Tool{Executor: searchTool{p}, Source: SourceCore}
		if p.register(search, known); p.byName[toolSearch] == nil {
			return
		}
		others := p.tools[:len(p.tools)-1]
		if at := slices.IndexFunc(others, func(t *Tool) bool { return t.Source != SourceCore }); at >= 0 {
			p.tools = slices.Insert(others, at, search)
		}
	}
	p.searchable = true
}

// Search returns up to limit deferred tools that match query, best first.
func (p *Plan) Search(query string, limit int) []*Tool {
	return p.SearchAmong((*Tool).deferred, query, limit)
}

// SearchAmong is like [Plan.Search], for the tools that pick returns true for.
func (p *Plan) SearchAmong(pick func(*Tool) bool, query string, limit int) []*Tool {
	var picked []*Tool
	var sources []searchSource
	for _, tool := range p.tools {
		if pick(tool) {
			picked = append(picked, tool)
			sources = append(sources, searchSource{tool.Name, tool.NamespaceDescription,
				tool.Spec.Description, tool.Spec.Parameters, tool.Traits.SearchText})
		}
	}
	var found []*Tool
	for _, at := range p.memory.indexOf(sources).Search(query, limit) {
		found = append(found, picked[at])
	}
	return found
}

// A searchSource is all that a tool's search text is made from. Comparing
// these spares parsing the schemas again.
type searchSource struct {
	name                                                    Name
	namespaceDescription, description, parameters, override string
}

func (s searchSource) text() string {
	if s.override != "" {
		return s.override
	}
	words := []string{s.name.Namespace, s.name.Name, s.namespaceDescription, s.description}
	var schema any
	if json.Unmarshal([]byte(s.parameters), &schema) == nil {
		words = appendSchemaWords(words, schema)
	}
	return strings.Join(words, " ")
}

// appendSchemaWords adds the names and descriptions of properties, at any depth.
func appendSchemaWords(words []string, schema any) []string {
	switch schema := schema.(type) {
	case []any:
		for _, member := range schema {
			words = appendSchemaWords(words, member)
		}
	case map[string]any:
		for keyword, value := range schema {
			if text, ok := value.(string); ok && keyword == "description" {
				words = append(words, text)
			} else if properties, ok := value.(map[string]any); ok && keyword == "properties" {
				for name, property := range properties {
					words = appendSchemaWords(append(words, name), property)
				}
			} else {
				words = appendSchemaWords(words, value)
			}
		}
	}
	return words
}

// A searchMemory passes from each plan of a session to the next.
type searchMemory struct {
	indexing sync.Mutex
	sources  []searchSource
	index    *bm25.Index

	mu sync.Mutex
	// found has what flat searches returned. Plans share it, so it is
	// replaced and never changed.
	found map[Name]bool
}

func (m *searchMemory) indexOf(sources []searchSource) *bm25.Index {
	m.indexing.Lock()
	defer m.indexing.Unlock()
	if m.index == nil || !slices.Equal(m.sources, sources) {
		texts := make([]string, len(sources))
		for i, source := range sources {
			texts[i] = source.text()
		}
		m.sources, m.index = sources, bm25.New(texts)
	}
	return m.index
}

func (m *searchMemory) foundTools() map[Name]bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.found
}

func (m *searchMemory) remember(tools []*Tool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	found := map[Name]bool{}
	maps.Copy(found, m.found)
	for _, tool := range tools {
		found[tool.Name] = true
	}
	m.found = found
}

type searchTool struct{ plan *Plan }

func (searchTool) Name() Name { return toolSearch }

func (searchTool) Spec() Spec { return searchSpec }

func (searchTool) Traits() Traits {
	return Traits{Exposure: abi.ExposureDirectModelOnly, Parallel: true, ReadOnly: true, StopsOnCancel: true}
}

type searchResult[T Spec | FlatTool] struct {
	Tools []T `json:"tools"`
}

// Execute answers a search payload with specs, and a function call with flat tools.
func (s searchTool) Execute(_ context.Context, call *Call) (Output, error) {
	arguments := struct {
		Query string
		// A schema's integer may be written 3.0.
		Limit float64
	}{Limit: defaultSearchLimit}
	if err := json.Unmarshal([]byte(call.Payload.Text), &arguments); err != nil {
		return Output{}, fmt.Errorf("wrong arguments: %w", err)
	}
	if strings.TrimSpace(arguments.Query) == "" {
		return Output{}, errors.New(`"query" is empty; say in a few words what the tool should do`)
	}
	found := s.plan.Search(arguments.Query, int(min(arguments.Limit, float64(len(s.plan.tools)))))
	if call.Payload.Kind == abi.KindSearch {
		return present(searchResult[Spec]{mergeSpecs(found, true)})
	}
	s.plan.memory.remember(found)
	flat := make([]FlatTool, len(found))
	for i, tool := range found {
		flat[i] = tool.Flat()
	}
	return present(searchResult[FlatTool]{flat})
}
