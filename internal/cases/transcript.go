package cases

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/internal/wasi"
	"github.com/wasmhost/wasmhost/registry"
)

// A transcript tells what a call did, as text that is the same in every run
// and whose lines make a useful diff.
type transcript struct {
	strings.Builder
	workspace string
}

func (t *transcript) section(heading, body string) {
	portable := strings.NewReplacer(wasi.GuestPath(t.workspace), "$WORKSPACE", t.workspace, "$WORKSPACE")
	fmt.Fprintf(t, "-- %s --\n", visible(strings.ReplaceAll(portable.Replace(heading), "\n", `\n`)))
	if !utf8.ValidString(body) || strings.Contains(body, "\x00") {
		body = summary([]byte(body))
	}
	if body != "" {
		fmt.Fprintln(t, blankEnd.ReplaceAllStringFunc(visible(portable.Replace(body)), spelledBlanks.Replace))
	}
}

// Blanks at the end of a line do not show in a diff, and editors remove them.
var (
	blankEnd      = regexp.MustCompile(`(?m)[ \t]+$`)
	spelledBlanks = strings.NewReplacer(" ", `\x20`, "\t", `\t`)
)

func summary(data []byte) string {
	return fmt.Sprintf("(%d bytes, sha256:%x)", len(data), sha256.Sum256(data))
}

// visible spells out the characters that a terminal would act on, or an editor change.
func visible(text string) string {
	if printable.Text(text) == text {
		return text
	}
	var spelled strings.Builder
	for _, r := range text {
		character := string(r)
		if printable.Text(character) == "" {
			character = strings.Trim(strconv.QuoteToASCII(character), `"`)
		}
		spelled.WriteString(character)
	}
	return spelled.String()
}

// indented puts each member of a JSON value on a line, and leaves other text alone.
func indented(text []byte) string {
	var lines bytes.Buffer
	if json.Indent(&lines, text, "", "  ") != nil {
		return string(text)
	}
	return lines.String()
}

func (t *transcript) request(request *http.Request, body []byte) {
	t.section(fmt.Sprintf("request %s %s", request.Method, request.URL), indented(body))
}

func (t *transcript) events(events []registry.Event) {
	for _, event := range events {
		switch item := event.Item; {
		case event.Legacy != nil:
			t.section("event "+event.Legacy.Type, indented(event.Legacy.Payload))
		case item == nil:
		case item.Failed:
			t.section(fmt.Sprintf("item %s %s left open", item.Kind, item.ID), "")
		default:
			t.section(fmt.Sprintf("item %s %s %s", item.Kind, item.ID, strings.TrimPrefix(string(event.Type), "item_")), indented(item.Payload))
		}
	}
}

func (t *transcript) changes(before, after tree) {
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, kept := after[name]; !kept {
			t.section("removed "+name, "")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if n := after[name]; n != before[name] {
			t.section(n.kind+" "+name, n.contents)
		}
	}
}

func (t *transcript) result(result host.Result) {
	output := result.Output
	for _, part := range output.Content {
		if part.Type == abi.PartImage {
			t.section("image "+part.MediaType, summary(part.Data))
		} else {
			t.section("text", part.Text)
		}
	}
	if len(output.Value) > 0 {
		t.section("value", indented(output.Value))
	}
	if result.Success {
		t.section("succeeded", "")
	} else {
		t.section("failed", "")
	}
}
