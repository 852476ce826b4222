package ignore

import (
	"strings"
	"testing"
)

func TestRulesMatchAsInGit(t *testing.T) {
	// A path that ends in a slash is a folder.
	for _, c := range []struct{ rules, ignored, kept string }{
		{"*.o", "a.o|.o|x/y/a.o|a.o/", "a.oo|ao"},
		{"/a", "a|a/", "x/a"},
		{"a/", "a/|x/a/", "a"},
		{"a/*.c", "a/b.c", "x/a/b.c|a/b/c.c"},
		{"**/a/b", "a/b|x/y/a/b|a/a/b", "a/x/b"},
		{"a/**", "a/b|a/b/c", "a/"},
		{"a/**/b", "a/b|a/x/y/b|a/b/b", "a/xb|b"},
		{"a/x**y", "a/xy|a/x1y", "a/x/y"},
		{"*.log\n!keep.log", "a.log", "keep.log"},
		{"!keep.log\n*.log", "keep.log", "keep"},
		{"#a\n\\#b\n\\!c", "#b|!c", "#a"},
		{"a  \nb\\ \n c", "a|b | c", "a |b|c"},
		{"{a,b}", "{a,b}", "a"},
		{"[]a-c]\n[!a-y]z", "]|b|zz", "d|az"},
		{"[[:digit:][:upper:]]x", "1x|Ax", "ax"},
		{"caf?\nth??", "cafe|thé", "café"},
		{"[a\nb\\\n[[:nothing:]]", "", "[a|a|b|b\\|n"},
		{"\uFEFFa\r\nb/\r\nc", "a|b/|c", "b"},
		{strings.Repeat("*a", 50) + "b*", strings.Repeat("a", 99) + "b", strings.Repeat("a", 200)},
	} {
		rules := Parse(nil, "", c.rules)
		for paths, want := range map[string]bool{c.ignored: true, c.kept: false} {
			for _, path := range strings.FieldsFunc(paths, func(r rune) bool { return r == '|' }) {
				if got := rules.Ignores(strings.CutSuffix(path, "/")); got != want {
					t.Errorf("%q ignores %q: got %v", c.rules, path, got)
				}
			}
		}
	}
}

func TestDeeperRulesWinAndStartAtTheirFolder(t *testing.T) {
	rules := Parse(Parse(nil, "", "*.log\n/sub/gone"), "sub/", "!keep.log\n/here")
	for path, want := range map[string]bool{
		"sub/a.log": true, "sub/keep.log": false, "sub/gone": true, "sub/here": true, "sub/x/here": false,
	} {
		if got := rules.Ignores(path, false); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}
