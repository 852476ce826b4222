package install

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/printable"
)

// These keep an author from burying the grants. Grants and warnings are never left out.
const (
	maxShown = 300 // bytes of one text
	maxLines = 50  // of tools, and of changes
)

// Text returns the offer as a prompt shows it, without the question. It is
// printable, each line starts with the host's words, and the author's are in quotes.
func (o *Offer) Text() string {
	var text strings.Builder
	section := func(label string, lines ...string) {
		for _, line := range lines {
			fmt.Fprintf(&text, "  %-8s %s\n", label, printable.Line(line))
			label = ""
		}
	}
	p := o.Plugin
	manifest := p.Module.Manifest
	fmt.Fprintln(&text, printable.Line(p.Name+" "+word(p.Version)))
	if manifest.Description != "" {
		section("about", quoted(manifest.Description))
	}
	section("source", p.from())
	section("digest", p.Module.Digest)
	section("signer", cmp.Or(p.Signer, "none: it is not signed"))
	section("tools", cmp.Or(strings.Join(firstOf(o.Tools), ", "), "none yet"))
	section("changes", firstOf(o.Changes)...)
	may := grantLines(o.Grants)
	if len(may) == 0 {
		may = []string{"only compute: it gets no files, network or storage"}
		if p.Module.Kind != wasm.Native {
			may[0] += ". A module of this kind cannot ask: give it what it needs with --allow, or `wasmhost grant`"
		}
	}
	if limits := limitsText(manifest.Limits); limits != "" {
		may = append(may, "use up to "+limits)
	}
	section("may", may...)
	section("may not", grantLines(o.Withheld)...)
	for _, warning := range o.Warnings {
		section("WARNING", warning)
	}
	return text.String()
}

func quoted(text string) string {
	return fmt.Sprintf("%q", excerpt.Clip(printable.Line(text), maxShown))
}

// word quotes text that is more than one word.
func word(text string) string {
	if strings.ContainsFunc(text, unicode.IsSpace) {
		return fmt.Sprintf("%q", text)
	}
	return text
}

func firstOf(lines []string) []string {
	if len(lines) <= maxLines {
		return lines
	}
	return append(lines[:maxLines:maxLines], fmt.Sprintf("and %d more", len(lines)-maxLines))
}

func grantLines(grants []Grant) (lines []string) {
	for _, g := range grants {
		line := fmt.Sprintf("%s [%s]", g.Meaning, word(g.Grant))
		if g.New {
			line = "NEW: " + line
		}
		if g.Reason != "" {
			line += " - its author says " + quoted(g.Reason)
		}
		lines = append(lines, line)
	}
	return lines
}
