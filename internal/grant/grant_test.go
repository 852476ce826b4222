package grant

import (
	"slices"
	"strings"
	"testing"
)

var spellings = map[string]Grant{
	"read":                              {Kind: Read, Path: "."},
	" write: my notes/é \r":             {Kind: Write, Path: "my notes/é"},
	"storage":                           {Kind: Storage},
	"history":                           {Kind: History},
	"net:*":                             {Kind: Net, Target: Target{Host: "*"}},
	"net:API.Example.com.":              {Kind: Net, Target: Target{Host: "api.example.com"}},
	"net:*.example.com:444":             {Kind: Net, Target: Target{Host: "*.example.com", Port: 444}},
	"net:[::1]":                         {Kind: Net, Target: Target{Host: "::1"}},
	"net:[::ffff:10.0.0.1]":             {Kind: Net, Target: Target{Host: "10.0.0.1"}},
	"net:a.example/x/../%20":            {Kind: Net, Target: Target{Host: "a.example", Prefix: "/ "}},
	"net:get http://127.0.0.1:8080/v1/": {Kind: Net, Target: Target{Method: "GET", Scheme: "http", Host: "127.0.0.1", Port: 8080, Prefix: "/v1"}},
	"secret:KEY@api.example.com":        {Kind: Secret, Name: "KEY", Target: Target{Host: "api.example.com"}},
}

func TestGrantsParse(t *testing.T) {
	for text, want := range spellings {
		if got, err := Parse(text); err != nil || got != want {
			t.Errorf("%q: got %#v, %v", text, got, err)
		}
	}
}

func TestABadGrantIsExplained(t *testing.T) {
	for text, want := range map[string]string{
		"raed":                   "did you mean read",
		"read,write":             "one grant at a time",
		"read:":                  "name a path",
		"read:~/x":               "not expanded",
		"read:*.go":              "not a pattern",
		"read:a\u202eb":          "invisible",
		"storage:x":              "nothing after it",
		"net":                    "name a host",
		"net:ftp://a.example":    "only http and https",
		"net:u@a.example":        "no user name",
		"net:a.example/v1/*":     "prefix",
		"net:a.example:0":        "not a port",
		"net:a.*.example":        "not a host",
		"net:2130706433":         "not a host",
		"net:bücher.example":     "xn--",
		"secret:KEY":             "NAME@HOST",
		"secret:KEY@*":           "named host",
		strings.Repeat("a", 1e4): "longer than",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestANeedTakesItsSettings(t *testing.T) {
	const need = "net:{host}:{port}"
	if names := Settings(need); !slices.Equal(names, []string{"host", "port"}) {
		t.Errorf("got %q", names)
	}
	if got, ok := Resolve(need, map[string]string{"host": "{port}", "port": "1"}); !ok || got != "net:{port}:1" {
		t.Errorf("got %q, %v", got, ok)
	}
	if _, ok := Resolve(need, map[string]string{"port": "1"}); ok {
		t.Error("a need with an empty setting asks for something")
	}
}

func FuzzAGrantParsesBackFromItsString(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	f.Add("net:a.example/" + strings.Repeat("é", 1000))
	f.Add("net:a.example/a:%2f/b")
	f.Fuzz(func(t *testing.T, text string) {
		g, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(g.String()); err != nil || again != g {
			t.Errorf("%q is written %q, which gives %#v, %v", text, g, again, err)
		}
	})
}
