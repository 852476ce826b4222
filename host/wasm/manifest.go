package wasm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/grant"
	"github.com/wasmhost/wasmhost/internal/schema"
)

// Bounds on a manifest, far above real ones.
const (
	maxTools       = 10_000
	maxNeeds       = 256
	maxSettings    = 256
	maxLabel       = 128
	maxDescription = 64 << 10
	maxTimeout     = 24 * time.Hour
	// maxRepeated bounds the texts that descriptions and the search index repeat
	// for each tool, times the tools.
	maxRepeated = 16 << 20
)

var (
	nameForm  = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]*$`)
	fieldForm = regexp.MustCompile(`^[A-Za-z0-9_.-]*$`)
)

func checkManifest(m *abi.Manifest) error {
	if err := manifestFault(m); err != nil {
		return fmt.Errorf("the module's manifest is refused: %w", err)
	}
	return nil
}

func manifestFault(m *abi.Manifest) error {
	switch wanted := m.Limits; {
	case len(m.Tools) == 0:
		return errors.New("it has no tools")
	case len(m.Tools) > maxTools || len(m.Needs) > maxNeeds || len(m.Settings) > maxSettings:
		return fmt.Errorf("it may have at most %d tools, %d needs and %d settings", maxTools, maxNeeds, maxSettings)
	case wanted.MemoryBytes < 0 || wanted.MemoryBytes > maxMemory || wanted.TimeoutMS < 0 || wanted.TimeoutMS > maxTimeout.Milliseconds():
		return fmt.Errorf("it may ask for at most %d MiB of memory and %v", maxMemory>>20, maxTimeout)
	}
	if err := cmp.Or(checkName("name", m.Name), checkLabel("version", m.Version),
		checkLabel("namespace", m.Namespace), checkText(m.Description)); err != nil {
		return err
	}
	tools := map[string]bool{}
	for _, tool := range m.Tools {
		if err := checkUnique(tools, "tool", tool.Name); err != nil {
			return err
		}
		if err := checkTool(tool); err != nil {
			return fmt.Errorf("tool %s: %w", tool.Name, err)
		}
	}
	settings := map[string]bool{}
	for _, setting := range m.Settings {
		if err := cmp.Or(checkUnique(settings, "setting", setting.Name), checkText(setting.Description, setting.Default)); err != nil {
			return err
		}
	}
	repeated := len(m.Description)
	for _, need := range m.Needs {
		if err := checkNeed(need, settings); err != nil {
			return err
		}
		repeated += len(need.Unmet)
	}
	if most := maxRepeated / len(m.Tools); repeated > most {
		return fmt.Errorf("its description and unmet texts go with each of its %d tools, and so may have %d bytes together", len(m.Tools), most)
	}
	return nil
}

func checkTool(tool abi.Tool) error {
	custom := tool.Kind == abi.KindCustom
	switch {
	case tool.Kind != "" && tool.Kind != abi.KindFunction && !custom:
		return fmt.Errorf("its kind is %.40q, not function or custom", tool.Kind)
	case tool.Exposure != "" && !tool.Exposure.Valid():
		return fmt.Errorf("%.40q is not an exposure", tool.Exposure)
	case custom && tool.InputSchema != "":
		return errors.New("a custom tool takes free text, and has no input schema")
	case tool.Grammar != nil && (!custom || tool.Grammar.Syntax != "lark" && tool.Grammar.Syntax != "regex"):
		return errors.New("a grammar is for a custom tool, and its syntax is lark or regex")
	case tool.Grammar != nil && len(tool.Grammar.Definition) > maxDescription:
		return fmt.Errorf("its grammar is longer than %d bytes", maxDescription)
	}
	if tool.InputSchema != "" {
		if err := schema.Check([]byte(tool.InputSchema)); err != nil {
			return fmt.Errorf("input schema: %w", err)
		}
		var root map[string]json.RawMessage
		if json.Unmarshal([]byte(tool.InputSchema), &root) != nil || string(root["type"]) != `"object"` {
			return errors.New(`its input schema must have "type": "object"; in Go, take a struct or a map`)
		}
	}
	if tool.OutputSchema != "" {
		if err := schema.Check([]byte(tool.OutputSchema)); err != nil {
			return fmt.Errorf("output schema: %w", err)
		}
	}
	return checkText(tool.Description, tool.SearchText)
}

func checkNeed(need abi.Need, settings map[string]bool) error {
	if err := checkText(need.Grant, need.Reason, need.Unmet); err != nil {
		return err
	}
	samples := map[string]string{}
	for _, name := range grant.Settings(need.Grant) {
		if samples[name] = "example.com"; !settings[name] {
			return fmt.Errorf("the need %.80q names the setting %.80s, which is not declared", need.Grant, name)
		}
	}
	sample, _ := grant.Resolve(need.Grant, samples)
	g, err := grant.Parse(sample)
	switch place := need.Header + need.Query; {
	case err != nil:
		return err
	case place != "" && g.Kind != grant.Secret, need.Header != "" && need.Query != "":
		return fmt.Errorf("the need %.80q: only a secret names a header or a query parameter, and not both", need.Grant)
	case len(place) > maxLabel || !fieldForm.MatchString(place):
		return fmt.Errorf("the need %.80q: %.80q is not the name of a header or query parameter", need.Grant, place)
	}
	return nil
}

func checkUnique(seen map[string]bool, what, name string) error {
	if err := checkName(what+" name", name); err != nil {
		return err
	}
	if seen[name] {
		return fmt.Errorf("two %ss are named %s: rename one", what, name)
	}
	seen[name] = true
	return nil
}

func checkName(what, name string) error {
	if len(name) > 64 || !nameForm.MatchString(name) {
		return fmt.Errorf("the %s %.80q must be 1 to 64 letters, digits, _ or -, and not start with -", what, name)
	}
	return nil
}

// checkLabel is for text that is shown on one line.
func checkLabel(what, text string) error {
	if len(text) > maxLabel || !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return fmt.Errorf("the %s %.80q must be at most %d bytes of printable text", what, text, maxLabel)
	}
	return nil
}

func checkText(texts ...string) error {
	for _, text := range texts {
		if len(text) > maxDescription || !utf8.ValidString(text) {
			return fmt.Errorf("the text %.40q must be at most %d bytes of UTF-8", text, maxDescription)
		}
	}
	return nil
}
