package codemode

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/suggest"
	"github.com/wasmhost/wasmhost/internal/typescript"
	"github.com/wasmhost/wasmhost/registry"
)

// A reach is the tools that scripts can call in one step.
type reach struct {
	list   []listed
	byName map[string]*registry.Tool
	// barred has the identifiers of the tools that only the model may call.
	barred map[string]bool
}

// listed is an entry of ALL_TOOLS.
type listed struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// Amend finds what scripts can reach, and adds its declarations to the plan.
func (t *execTool) Amend(tools []*registry.Tool) {
	r := t.reach
	r.byName, r.barred = make(map[string]*registry.Tool, len(tools)), map[string]bool{}
	var (
		own               []*registry.Tool
		direct            []listed
		readOnly, network = true, false
	)
	for _, tool := range tools {
		described := t.descriptions.of(tool)
		switch {
		case isOwn(tool):
			own, r.barred[described.Name] = append(own, tool), true
		case !tool.ExposedTo(registry.CallerCodeMode):
			r.barred[described.Name] = tool.ExposedTo(registry.CallerModel)
		case r.byName[described.Name] == nil:
			tool.Spec.Description = described.Description
			r.byName[described.Name], r.list = tool, append(r.list, described)
			readOnly, network = readOnly && tool.Traits.ReadOnly, network || tool.Traits.Network
			if exposure := tool.Traits.Exposure; exposure == abi.ExposureCodeModeOnly || t.only && exposure == abi.ExposureDirect {
				direct = append(direct, described)
			}
			if t.only {
				tool.Traits.Exposure = abi.ExposureCodeModeOnly
			}
		}
	}
	for _, tool := range own {
		tool.Traits.ReadOnly, tool.Traits.Network = readOnly, network
		if tool.Spec.Type == registry.SpecCustom {
			tool.Spec.Description += catalogue(direct)
		}
	}
}

func isOwn(tool *registry.Tool) bool {
	switch tool.Executor.(type) {
	case *execTool, *waitTool:
		return true
	}
	return false
}

// maxCatalogue keeps the description of exec from becoming the long list again.
const maxCatalogue = 8 << 10

// catalogue tells of the tools that the model has in no list: in full if they fit, and else by name.
func catalogue(tools []listed) string {
	if len(tools) == 0 {
		return ""
	}
	var text strings.Builder
	for _, tool := range tools {
		if fmt.Fprintf(&text, "\n\n### %s\n%s", tool.Name, tool.Description); text.Len() > maxCatalogue {
			break
		}
	}
	if text.Len() <= maxCatalogue {
		return text.String()
	}
	text.Reset()
	text.WriteString("\n\nRead a tool's description in ALL_TOOLS before you call it. Among them are:")
	for i, tool := range tools {
		if text.Len() > maxCatalogue {
			fmt.Fprintf(&text, " and %d more", len(tools)-i)
			break
		}
		text.WriteString(" " + tool.Name)
	}
	return text.String()
}

func (r *reach) find(identifier string) (*registry.Tool, error) {
	if tool := r.byName[identifier]; tool != nil {
		return tool, nil
	}
	if r.barred[identifier] {
		return nil, fmt.Errorf("%s cannot be called from a script: call it directly", identifier)
	}
	fix := "ALL_TOOLS lists them"
	names := make([]string, len(r.list))
	for i, tool := range r.list {
		names[i] = tool.Name
	}
	// A model may have left the namespace out, or written it as an object.
	if i := slices.IndexFunc(names, func(name string) bool {
		return strings.HasSuffix(name, "__"+identifier) || strings.HasPrefix(name, identifier+"__")
	}); i >= 0 {
		fix = "did you mean tools." + names[i] + "?"
	} else if near := suggest.Nearest(identifier, names); near != "" {
		fix = "did you mean tools." + near + "?"
	}
	return nil, fmt.Errorf("there is no tool %s; %s", excerpt.Quote(identifier), fix)
}

// descriptions keeps declarations from step to step.
type descriptions struct {
	mu sync.Mutex
	// What is used moves to the newer map, and the rest goes with the older.
	newer, older map[definition]listed
	bytes        int
}

const generationBytes = 32 << 20

type definition struct {
	name                       registry.Name
	description, input, output string
}

func (d *descriptions) of(tool *registry.Tool) listed {
	key := definition{tool.Name, tool.Spec.Description, tool.InputSchema(), tool.Spec.OutputSchema}
	if tool.Spec.Type == registry.SpecCustom {
		key.input = ""
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	described, known := d.newer[key]
	if known {
		return described
	}
	if described, known = d.older[key]; !known {
		described = key.describe()
	}
	if d.bytes += len(key.input) + len(key.output) + 2*len(described.Description); d.newer == nil || d.bytes > generationBytes {
		d.newer, d.older, d.bytes = map[definition]listed{}, d.newer, 0
	}
	d.newer[key] = described
	return described
}

func (d definition) describe() listed {
	name := d.name.Name
	if d.name.Namespace != "" {
		name = d.name.Namespace + "__" + name
	}
	name = typescript.Identifier(name)
	return listed{name, strings.TrimSpace(d.description + "\n\n```ts\n" + typescript.Declare(name, d.input, d.output) + "\n```")}
}
