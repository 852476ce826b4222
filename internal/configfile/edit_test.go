package configfile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wasmhost/wasmhost/internal/configfile"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

var lint = configfile.ToolID{Type: configfile.Plugin, ID: "lint@shop"}

func fileWith(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "config.toml")
	if err := os.WriteFile(path, []byte(text), 0o640); err != nil {
		t.Fatal(err)
	}
	return path
}

func textOf(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func TestDisablingASuggestionOnlyInsertsText(t *testing.T) {
	const entry, other = `{ type = "plugin", id = "lint@shop" }`, `{type = "connector", id = "é]"}`
	const table = "[[tool_suggest.disabled_tools]]\ntype = \"plugin\"\nid = \"lint@shop\"\n"
	// What is inserted stands between « and ».
	for _, want := range []string{
		"«" + table + "»",
		"# no final newline«\n\n" + table + "»",
		"[tool_suggest] # mine\nover_http = true\n[limits]\n«\n" + table + "»",
		"tool_suggest.over_http = true\n«\n" + table + "»",
		"[[tool_suggest.disabled_tools]]\ntype = 'connector'\nid = 'a'\n«\n" + table + "»",
		"[model]\nname = '''\n[tool_suggest]\ndisabled_tools = []\n'''\n«\n" + table + "»",
		"# é [\n[tool_suggest]\n# disabled_tools = []\ndisabled_tools = [«" + entry + "»] # mine\n",
		"tool_suggest . \"disabled_tools\"=[«" + entry + ", »" + other + "]\n",
		"[tool_suggest]\ndisabled_tools = [ # mine\n«  " + entry + ",\n»  " + other + ", # too\n]\n",
		"tool_suggest = {« disabled_tools = [" + entry + "]»}\n",
		"tool_suggest = {« disabled_tools = [" + entry + "], »over_http = true}\n",
		"tool_suggest = {over_http = true, disabled_tools = [«" + entry + "»]}\n",
	} {
		for _, saved := range []func(string) string{
			func(text string) string { return text },
			func(text string) string { return "\uFEFF#\r\n" + strings.ReplaceAll(text, "\n", "\r\n") },
		} {
			want := saved(want)
			before, rest, _ := strings.Cut(want, "«")
			inserted, after, _ := strings.Cut(rest, "»")
			if before+after == "\uFEFF#\r\n" {
				inserted = "\r\n" + inserted
			}
			path := fileWith(t, before+after)
			for range 2 {
				if err := configfile.DisableSuggestion(path, lint); err != nil || textOf(path) != before+inserted+after {
					t.Errorf("%v\ngot  %q\nwant %q", err, textOf(path), want)
				}
			}
		}
	}
}

func TestAConnectorIsAddedToEachFormOfTable(t *testing.T) {
	const url = `https://example.com/"\é`
	for _, text := range []string{"", "[mcp_servers.a]\ncommand = 'a'", "mcp_servers = {a = {command = 'a'}}", "mcp_servers.a.command = 'a'"} {
		path := fileWith(t, text)
		err := configfile.AddConnector(path, "mail", url)
		if file, _ := configfile.Read(path); err != nil || file.MCPServers["mail"].URL != url || text != "" && file.MCPServers["a"].Command != "a" {
			t.Errorf("%v: %q", err, textOf(path))
		}
	}
}

func TestAFileThatIsBrokenOrNewerIsNotEdited(t *testing.T) {
	for text, want := range map[string]string{"[broken": "line 1", "version = 99": "upgrade wasmhost"} {
		path := fileWith(t, text)
		if err := configfile.DisableSuggestion(path, lint); err == nil || !strings.Contains(err.Error(), want) || textOf(path) != text {
			t.Errorf("%v: %q", err, textOf(path))
		}
	}
}

func TestEditsAtOnceAllLandAndKeepTheLinkAndTheMode(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege")
	}
	target, link := fileWith(t, ""), filepath.Join(t.TempDir(), "config.toml")
	before, _ := os.Stat(target)
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	var edits sync.WaitGroup
	for i := range 8 {
		edits.Go(func() {
			if err := configfile.DisableSuggestion(link, configfile.ToolID{Type: configfile.Connector, ID: fmt.Sprint("c", i)}); err != nil {
				t.Error(err)
			}
		})
	}
	edits.Wait()
	file, _ := configfile.Read(target)
	if after, _ := os.Stat(target); len(file.ToolSuggest.DisabledTools) != 8 || after.Mode() != before.Mode() {
		t.Errorf("%v: %s", after.Mode(), textOf(target))
	}
}

func TestAFileFromPowerShellIsEditedIntoUTF8(t *testing.T) {
	path := fileWith(t, testguest.PowerShell("# café\n"))
	if err := configfile.DisableSuggestion(path, lint); err != nil || !strings.HasPrefix(textOf(path), "# café\r\n\r\n[[tool_suggest") {
		t.Errorf("got %q, %v", textOf(path), err)
	}
}

// An edit adds its one table to any file that parses, and changes nothing else that the file says.
func FuzzEdit(f *testing.F) {
	for _, text := range []string{
		sample, "\uFEFFtool_suggest = {over_http = true, disabled_tools = [ # mine\r\n]}", "tool_suggest = {}", "a = “b”", "\xff\xfe#\x00",
		"[tool_suggest]\ndisabled_tools = [{type = 'connector', id = 'a'}]\n[mcp_servers.a]\nurl = ''",
	} {
		f.Add(text)
	}
	path := filepath.Join(f.TempDir(), "config.toml")
	f.Fuzz(func(t *testing.T, text string) {
		before, err := configfile.Parse([]byte(text))
		if err != nil {
			return
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := configfile.DisableSuggestion(path, lint); err != nil {
			if textOf(path) != text {
				t.Errorf("%v, but it is now %q", err, textOf(path))
			}
			return
		}
		after, err := configfile.Read(path)
		if err != nil || !slices.Contains(after.ToolSuggest.DisabledTools, lint) {
			t.Fatalf("it is now %q: %v", textOf(path), err)
		}
		for _, file := range []*configfile.File{&before, &after} {
			others := slices.DeleteFunc(file.ToolSuggest.DisabledTools, func(id configfile.ToolID) bool { return id == lint })
			file.ToolSuggest.DisabledTools = append([]configfile.ToolID{}, others...)
		}
		if !reflect.DeepEqual(before, after) {
			t.Errorf("%q says something else than %q", textOf(path), text)
		}
	})
}
