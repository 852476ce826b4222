package host_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/textfile"
)

func TestAHookFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	clean, err := os.ReadFile("testdata/hooks.json")
	must(t, err)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(clean)
	must(t, err)
	for _, text := range []string{string(clean), "\ufeff" + strings.ReplaceAll(string(clean), "\n", "\r\n"), strings.TrimSpace(string(clean)), string(wide)} {
		hooks, err := host.ParseHooks([]byte(text), "")
		must(t, err)
		var got []string
		for _, hook := range hooks {
			got = append(got, fmt.Sprint(hook.Event, " ", hook.Matcher, hook.Custom, hook.Timeout))
		}
		same(t, got, []string{"PreToolUse ^(?:editor__apply_patch|echo)$ true 5s", "PostToolUse ^editor__ false 500ms"})
	}
	_, err = host.LoadHooks("testdata/absent.json")
	same(t, errors.Is(err, fs.ErrNotExist), true)
}

func TestAFaultInAHookFileIsNamedWithItsLine(t *testing.T) {
	entry := func(text string) string { return "{\"PreToolUse\": [\r\n\r\n" + text + "\r\n]}" }
	for text, want := range map[string]string{
		"{\n\"PreToolUsed\": []}":                     `line 2: unknown key "PreToolUsed"; did you mean "PreToolUse"?`,
		`{"hooks":{"Stop":[]}}`:                       `line 1: unknown key "Stop"; the keys here are PostToolUse, PreToolUse`,
		"{\"PreToolUse\":[],\n\"PreToolUse\":[]}":     `line 2: not valid JSON: the key "PreToolUse" appears twice`,
		`{"PreToolUse":{}}`:                           `"PreToolUse" must be a list`,
		"\n":                                          "it is empty",
		`[]`:                                          "the file must be an object",
		"{}\n{}":                                      "line 2: something follows",
		`{"PreToolUse":[`:                             "not valid JSON",
		entry(`{"comand":"x"}`):                       `line 3: unknown key "comand"; did you mean "command"?`,
		entry(`{"matcher":"x"}`):                      `line 3: the hook that ends here has no "command"`,
		entry(`{"command":"x",}`):                     "line 3: not valid JSON: JSON has no comma after",
		entry(`{"command":["x"]}`):                    `line 3: "command" must be a string`,
		entry("{\"command\":\"caf\xe9 \"}"):           "line 3: it is not UTF-8",
		entry(`{"command":"x"} // why`):               "line 3: not valid JSON: JSON has no comments",
		entry(`{"command":" "}`):                      `line 3: the hook that ends here has no "command"`,
		entry(`{"command":"x","matcher":"\becho\b"}`): `line 3: "matcher" has an invisible character`,
		entry("{\"matcher\":\"a,\u00a0b\"}"):          `line 3: "matcher" has an invisible character`,
		entry(`{"command":"x","matcher":"|"}`):        `line 3: "matcher" names no tool`,
		entry(`{"command":"x","timeout":"5s"}`):       `line 3: "timeout" must be a number of seconds`,
		entry(`{"command":"x","timeout":-1}`):         `line 3: "timeout" must be a number of seconds`,
		entry(`{"command":"x","matcher":"(a"}`):       `line 3: "matcher" must be`,
		entry(`{"hooks":[{"type":"prompt"}]}`):        `line 3: "type" must be "command"`,
		strings.Repeat(" ", 2<<20) + `{"hooks": {}}`:  "larger than the limit",
	} {
		_, err := host.ParseHooks([]byte(text), "")
		says(t, fmt.Sprint(err), want)
	}
}

// A file that is accepted is JSON to another decoder, and no command in it is passed over.
func FuzzParseHooks(f *testing.F) {
	clean, err := os.ReadFile("testdata/hooks.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(clean)
	f.Add([]byte(`{"description": "", "PostToolUse": [{"command": "a", "matcher": "*", "hooks": [{"command": "b", "statusMessage": ""}]}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		hooks, err := host.ParseHooks(text, "")
		if err != nil {
			return
		}
		var whole any
		text, _ = textfile.Decode(text)
		must(t, json.Unmarshal(text, &whole))
		same(t, len(hooks), commandsIn(whole))
	})
}

func commandsIn(value any) (count int) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			count += commandsIn(item)
		}
	case map[string]any:
		if command, _ := value["command"].(string); strings.TrimSpace(command) != "" {
			count++
		}
		count += commandsIn(slices.Collect(maps.Values(value)))
	}
	return count
}
