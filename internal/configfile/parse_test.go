package configfile_test

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/wasmhost/wasmhost/internal/configfile"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

const sample = `web_search = "cached" # café

[limits]
memory = "1.5 GiB"
timeout = "2m"
open_files = 1_000

[extensions.naive]
load = "naïve.wasm"
allow = ["read", "requested"]
settings = { port = 8080, debug = true, name = "" }
`

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	clean, err := configfile.Parse([]byte(sample))
	if err != nil {
		t.Fatal(err)
	}
	settings := clean.Extensions["naive"].Settings
	if limits := clean.Limits; limits.Memory.Value != 1536<<20 || limits.Timeout.Value != 2*time.Minute || limits.OpenFiles.Value != 1000 ||
		settings["port"].Value != "8080" || settings["debug"].Value != "true" || !clean.Model.Images {
		t.Errorf("got %+v", clean)
	}
	for _, text := range []string{"\uFEFF" + sample, strings.ReplaceAll(sample, "\n", "\r\n"), strings.TrimSpace(sample), testguest.PowerShell(sample)} {
		if saved, err := configfile.Parse([]byte(text)); err != nil || !reflect.DeepEqual(saved, clean) {
			t.Errorf("%q gives %+v, %v", text, saved, err)
		}
	}
}

func TestAMistakeIsNamedWithItsLineAndItsFix(t *testing.T) {
	for text, want := range map[string]string{
		"\n[limits]\ntimout = '1s'":               `line 3: unknown key "limits.timout"; did you mean limits.timeout?`,
		"[limit]\ntimeout = '1s'":                 `line 1: unknown key "limit"; did you mean limits?`,
		"timeout = '1s'":                          `line 1: unknown key "timeout"; did you mean limits.timeout?`,
		"[sandbox]\nweb_search = 'live'":          `did you mean web_search, above the first table?`,
		"[extensions.a]\nalow = []":               `line 2: unknown key "extensions.a.alow"; did you mean extensions.a.allow?`,
		"[extensions.a.limits]\nmemori = '1GiB'":  `did you mean extensions.a.limits.memory?`,
		"[sandbox]\ndeny = ['a']\nDeny = []":      `"sandbox.Deny" and "sandbox.deny" are the same key`,
		"[extensions.a]\nallow = []\nALLOW = []":  `"extensions.a.ALLOW" and "extensions.a.allow" are the same key`,
		"[account]\nxyzzy = 1":                    `the keys there are plan, signed_in`,
		"[limits]\nmemory = 256":                  `line 2: limits.memory: "256" is not a size`,
		"[limits]\nmemory = ''":                   `line 2: limits.memory: "" is not a size`,
		"[limits]\ntimeout = 30":                  `line 2: limits.timeout: "30" is not a time`,
		"[limits]\nitems = 0":                     `line 2: limits.items: "0" is not a whole number above zero`,
		"[model]\nimages = 'yes'":                 `line 2: model.images: it must be true or false, without quotes`,
		"[model]\ntruncation = 5000":              `"5000" is not a truncation policy`,
		"[sandbox]\ndeny = '*.key'":               `line 2: sandbox.deny: it must be a list of strings`,
		"[sandbox]\nmode = 'off'":                 `line 2: sandbox.mode: `,
		"[extensions.a]\n\nallow = ['nett:x.io']": `line 3: extensions.a.allow: grant "nett:x.io": there is no such grant; did you mean net?`,
		"version = 2\nnew_key = true":             `has version 2, and this program reads up to 1`,
		"\n# caf\xe9":                             `line 2: it is not UTF-8`,
		"[sandbox]\nmode = ''":                    `line 2: sandbox.mode: it is empty`,
		"[model]\nname = gpt":                     `line 2: a string needs quotes`,
		"[model]\nname = \r\n":                    `line 2: the key has no value`,
		"[model]\nname = “gpt”":                   `line 2: “ is a typographic quote`,
		"[model]\nname =\u00a0'gpt'":              `line 2: there is an invisible character, U+00A0`,
		"[model]\nname = 'gpt',":                  `line 2: no comma follows a value`,
		"[model]\nimages = True":                  `line 2: true and false are written in lower case`,
		"[model]\rimages = true":                  `line 1: a line ends in a carriage return alone`,
		"\n// mine":                               `line 2: a comment starts with #`,
		`network.ca_file = "C:\Users\ca.pem"`:     `put a Windows path in single quotes`,
		`network.ca_file = "C:\work\ca.pem"`:      `put a Windows path in single quotes`,
		"[extensions.a]\nsettings = { a = [1] }":  `extensions.a.settings: it must be a table with a string for each key`,
	} {
		if _, err := configfile.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

func TestTheReferencePageHasEveryKeyAndItsExamplesParse(t *testing.T) {
	page, err := os.ReadFile("../../docs/config.md")
	if err != nil {
		t.Fatal(err)
	}
	// Some tables are described on the page of their topic.
	for _, link := range regexp.MustCompile(`: see \[([a-z-]+\.md)\]`).FindAllSubmatch(page, -1) {
		topic, err := os.ReadFile("../../docs/" + string(link[1]))
		if err != nil {
			t.Fatal(err)
		}
		page = append(page, topic...)
	}
	for _, example := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllSubmatch(page, -1) {
		if _, err := configfile.Parse(example[1]); err != nil {
			t.Errorf("%v in\n%s", err, example[1])
		}
	}
	for types := []reflect.Type{reflect.TypeFor[configfile.File]()}; len(types) > 0; types = types[1:] {
		if types[0].Kind() == reflect.Map {
			types = append(types, types[0].Elem())
		}
		if types[0].Kind() != reflect.Struct {
			continue
		}
		for field := range types[0].Fields() {
			if key := field.Tag.Get("toml"); key != "" {
				if types = append(types, field.Type); !regexp.MustCompile("[`.[]" + key + "[`.\\]]").Match(page) {
					t.Errorf("docs/config.md lacks %s", key)
				}
			}
		}
	}
}
