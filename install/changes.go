package install

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/internal/units"
)

func (o *Offer) note(format string, values ...any) {
	o.Changes = append(o.Changes, printable.Line(fmt.Sprintf(format, values...)))
}

// compare notes how next differs from old.
func (o *Offer) compare(old, next *Plugin) {
	before, after := old.Module.Manifest, next.Module.Manifest
	for _, field := range [][3]string{
		{"version", old.Version, next.Version}, {"source", old.from(), next.from()},
		{"module", excerpt.Clip(old.Module.Digest, 19), excerpt.Clip(next.Module.Digest, 19)},
		{"namespace", old.Namespace, next.Namespace}, {"raised limits", limitsText(before.Limits), limitsText(after.Limits)},
	} {
		if field[1] != field[2] {
			o.note("%s: %s -> %s", field[0], cmp.Or(field[1], "none"), cmp.Or(field[2], "none"))
		}
	}
	if old.Namespace != next.Namespace || after.Limits.MemoryBytes > before.Limits.MemoryBytes || after.Limits.TimeoutMS > before.Limits.TimeoutMS {
		o.NeedsConsent = true
	}
	for _, g := range o.Grants {
		if g.New {
			o.note("new grant: %s", g.Grant)
		}
	}
	for _, text := range without(old.Grants, next.Grants) {
		o.note("grant removed: %s", text)
	}
	// Values are left out: some plugins take their keys as settings.
	for _, key := range union(slices.Collect(maps.Keys(old.Settings)), slices.Collect(maps.Keys(next.Settings))) {
		was, had := old.Settings[key]
		if value, has := next.Settings[key]; !has {
			o.note("setting removed: %s", key)
		} else if !had || value != was {
			o.note("setting changed: %s", key)
		}
	}
	for _, c := range next.Connectors {
		if !slices.ContainsFunc(old.Connectors, func(known Connector) bool { return known.ID == c.ID && known.URL == c.URL }) {
			o.note("new connector to suggest: %s at %s", excerpt.Quote(c.ID), excerpt.Quote(c.URL))
		}
	}
	if before.Description != after.Description {
		o.note("description: %s", difference(before.Description, after.Description))
	}
	o.compareTools(before.Tools, after.Tools)
}

func (o *Offer) compareTools(before, after []abi.Tool) {
	gone := map[string]abi.Tool{}
	for _, tool := range before {
		gone[tool.Name] = tool
	}
	for _, tool := range after {
		old, known := gone[tool.Name]
		if delete(gone, tool.Name); !known {
			o.note("new tool %s: %q", tool.Name, excerpt.Clip(tool.Description, maxShown))
			continue
		}
		if old.Description != tool.Description {
			o.note("description of %s: %s", tool.Name, difference(old.Description, tool.Description))
		}
		if old.InputSchema != tool.InputSchema {
			o.note("parameters of %s: %s", tool.Name, difference(old.InputSchema, tool.InputSchema))
		}
		if old.ReadOnly && !tool.ReadOnly {
			o.note("%s is no longer read-only", tool.Name)
			old.ReadOnly = false
		}
		if old.Description, old.InputSchema = tool.Description, tool.InputSchema; !reflect.DeepEqual(old, tool) {
			o.note("other parts of the definition of %s have changed", tool.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(gone)) {
		o.note("tool removed: %s", name)
	}
}

// difference shows two texts from just before where they part, so that a change
// cannot hide at the end of a long one.
func difference(before, after string) string {
	const context = 40
	start := 0
	for start < min(len(before), len(after)) && before[start] == after[start] {
		start++
	}
	if start > context {
		for start -= context; start > 0 && !utf8.RuneStart(before[start]); {
			start--
		}
		before, after = "…"+before[start:], "…"+after[start:]
	}
	return fmt.Sprintf("%q -> %q", excerpt.Clip(before, maxShown), excerpt.Clip(after, maxShown))
}

func limitsText(limits abi.Limits) string {
	var parts []string
	if limits.MemoryBytes > 0 {
		parts = append(parts, units.Bytes(limits.MemoryBytes)+" of memory")
	}
	if limits.TimeoutMS > 0 {
		parts = append(parts, (time.Duration(limits.TimeoutMS)*time.Millisecond).String()+" for a call")
	}
	return strings.Join(parts, " and ")
}
