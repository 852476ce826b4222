package patch

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func wrap(body string) string { return "*** Begin Patch\n" + body + "\n*** End Patch\n" }

func update(text, hunks string) (string, error) {
	operations, err := Parse(wrap("*** Update File: f\n" + hunks))
	if err != nil {
		return "", err
	}
	return Apply(text, operations[0].Hunks)
}

func TestHunksApply(t *testing.T) {
	for name, c := range map[string]struct{ text, hunks, want string }{
		"in order":                           {"a\nb\na\nb\n", "@@\n-b\n+1\n@@\n-b\n+2", "a\n1\na\n2\n"},
		"without a first @@":                 {"a\nb\n", " a\n-b\n+c", "a\nc\n"},
		"after their @@ line":                {"f:\n x\ng:\n x\n", "@@ g:\n- x\n+ y", "f:\n x\ng:\n y\n"},
		"after several @@ lines":             {"A\nf\nx\nB\nx\nf\nx\n", "@@ B\n@@ f\n-x\n+y", "A\nf\nx\nB\nx\nf\ny\n"},
		"that repeat their @@ line":          {"f:\n x\n", "@@ f:\n f:\n- x\n+ y", "f:\n y\n"},
		"with a unified diff's header":       {"a\nb\n", "@@ -1,2 +1,2 @@ func\n a\n-b\n+c", "a\nc\n"},
		"at the end of the file":             {"x\ny\nx\n", "@@\n-x\n+z\n*** End of File", "x\ny\nz\n"},
		"that only add, at the end":          {"a\nb\n", "@@\n+c\n\n@@\n-a\n+A", "A\nb\nc\n"},
		"that only add, after their @@ line": {"a\nb\n\n", "@@ a\n+c\n", "a\nc\nb\n\n"},
		"that add before an empty line":      {"a\nb\n\nd\n", "@@ a\n+c\n ", "a\nb\nc\n\nd\n"},
		"to an empty file":                   {"", "@@\n+a", "a\n"},
		"that empty the file":                {"a\n", "@@\n-a", ""},
		"with trimmed empty context":         {"a\nb\na\n\nb\n", "@@\n a\n\n-b\n+c", "a\nb\na\n\nc\n"},
		"with a gap between them":            {"a\nb\n", "\n@@\n-a\n+A\n\n\n@@\n-b\n+B\n", "A\nB\n"},
		"to context that looks like a header": {
			"*** Add File: x\na\n", "@@\n *** Add File: x\n-a\n+b", "*** Add File: x\nb\n",
		},
		"where a run of lines begins twice": {"a\na\na\nb\n", "@@\n a\n a\n-b\n+c", "a\na\na\nc\n"},
		"despite white space, which stays":  {"\ta  \n\tb\n", "@@\n     a\n-    b\n+\tc", "\ta  \n\tc\n"},
		"despite typography, which stays":   {"“a”\u00a0– it’s\nb\n", "@@\n \"a\" - it's\n-b\n+c", "“a”\u00a0– it’s\nc\n"},
		"to an exact match first":           {" a\na\n", "@@\n-a\n+b", " a\nb\n"},
		"keeping CRLF":                      {"a\r\nb\r\n", "@@\n+0\n a\n+1", "0\r\na\r\n1\r\nb\r\n"},
		"keeping mixed line ends":           {"a\nb\r\nc\nd\r\n", "@@\n a\n-b\n-c\n+B\n+C\n d", "a\nB\r\nC\nd\r\n"},
		"keeping no final line end":         {"a\r\nb", "@@\n b\n+c", "a\r\nb\r\nc"},
		"keeping the byte order mark":       {"\uFEFFa\n", "@@\n-a\n+b", "\uFEFFb\n"},
		"that quote the byte order mark":    {"\uFEFFa\n", "@@\n-\uFEFFa\n+\uFEFFb", "\uFEFFb\n"},
		"keeping bytes that are not UTF-8":  {"caf\xe9\na\n", "@@\n caf\uFFFD\n-a\n+b", "caf\xe9\nb\n"},
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := update(c.text, c.hunks); got != c.want || err != nil {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

func TestAHunkThatDoesNotApplySaysWhy(t *testing.T) {
	const text = "package p\n\nfunc one() int {\n\treturn 1\n}\n"
	for hunks, want := range map[string]string{
		"@@\n package p\n@@\n func one() int {\n-\treturn 2": "hunk 2 (line 5 of the patch)",
		"@@\n func one() int {\n-\treturn 2":                 "4\t\"\\treturn 1\"\n5\t\"}\"\nAt line 4 the patch expects \"\\treturn 2\"",
		"@@ func one()\n-}":                                  `At line 3 the patch expects "func one()"`,
		"@@\n-}\n@@\n-package p":                             "at line 1, but an earlier hunk",
		"@@\n-package p\n*** End of File":                    "at line 1, not at the end",
		"@@\n }\n-more":                                      `After the last line the patch expects "more"`,
		"@@\n-more\n package p":                              `Before the first line the patch expects "more"`,
		"@@\n-zzz":                                           "read the file again",
		"@@ -2,0 +3 @@\n+x":                                  "add context lines",
	} {
		if _, err := update(text, hunks); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v; want %q", hunks, err, want)
		}
	}
}

func TestAPatchReadsTheSameHoweverItIsWrapped(t *testing.T) {
	plain := wrap("*** Add File: é b.txt\n+one\n+\n*** Delete File: old\n*** Update File: a\n*** Move to: b")
	for _, text := range []string{
		plain, strings.TrimSpace(plain), "\n " + plain + "\n\n", "\uFEFF" + plain,
		strings.ReplaceAll(plain, "\n", "\r\n"), strings.ReplaceAll(plain, "\n*** Delete", "\n\n*** Delete"),
		strings.Replace(plain, "*** Add", "  *** Add", 1),
		"apply_patch <<'EOF'\n" + plain + "EOF\n",
	} {
		got, err := Parse(text)
		if err != nil || len(got) != 3 || got[0].Path != "é b.txt" || got[0].Content != "one\n\n" ||
			got[1].Action != Delete || got[2].MoveTo != "b" {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

var malformed = map[string]string{
	"*** Begin Patch\r*** End Patch\r":                      "CR alone",
	"":                                                      "first line",
	"--- a/f\n+++ b/f\n":                                    "first line",
	"*** Begin Patch\n*** Add File: f\n+a":                  "cut short",
	wrap(""):                                                "empty",
	wrap("*** Rename File: f"):                              "line 2 of the patch",
	wrap("*** Add File: "):                                  "path is missing",
	wrap("*** Add File: f\n+a\n\n+b"):                       `f: line 4 of the patch is "": every line`,
	wrap("*** Delete File: f\n-a"):                          "line 3 of the patch",
	wrap("*** Update File: f"):                              "f: the update is empty",
	wrap("*** Update File: f\n@@"):                          "has no lines",
	wrap("*** Update File: f\n@@\n-a\nb"):                   `line 5 of the patch is "b"`,
	wrap("*** Update File: f\n*** Move to:"):                "path is missing",
	wrap("*** Update File: f\n-a\n*** End of File\n+b"):     "can follow",
	wrap("*** Delete File: f") + wrap("*** Delete File: g"): "line 3 of the patch",
}

func TestAMalformedPatchIsRefused(t *testing.T) {
	for text, want := range malformed {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v; want %q", text, err, want)
		}
	}
}

func TestAHunkOverTheWholeFileGivesItsNewSide(t *testing.T) {
	line := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{" ", "-", "+"}).Draw(t, "kind") + rapid.SampledFrom([]string{"", "a", " a", "b"}).Draw(t, "text")
	})
	rapid.Check(t, func(t *rapid.T) {
		hunk := append([]string{" first"}, rapid.SliceOf(line).Draw(t, "hunk")...)
		end := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")
		var before, after string
		for _, line := range hunk {
			if line[0] != '+' {
				before += line[1:] + end
			}
			if line[0] != '-' {
				after += line[1:] + end
			}
		}
		if got, err := update(before, strings.Join(hunk, "\n")); got != after || err != nil {
			t.Fatalf("got %q, %v; want %q", got, err, after)
		}
	})
}

func TestTheIndexFindsWhatTryingEveryPlaceFinds(t *testing.T) {
	line := rapid.SampledFrom([]string{"a", "a ", " a", "b", "-", "–"})
	rapid.Check(t, func(t *rapid.T) {
		file, run := rapid.SliceOfN(line, 10, 60).Draw(t, "file"), rapid.SliceOfN(line, 1, 4).Draw(t, "run")
		from, want := rapid.IntRange(0, 10).Draw(t, "from"), -1
		for _, tolerance := range tolerances {
			for i := from; want < 0 && i+len(run) <= len(file); i++ {
				if slices.EqualFunc(file[i:i+len(run)], run, func(a, b string) bool { return tolerance(a) == tolerance(b) }) {
					want = i
				}
			}
		}
		if got := newFinder(file).find(run, from, false); got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	})
}

// Whatever parses either fails to apply, or changes the number of lines by what it adds and removes.
func FuzzParse(f *testing.F) {
	for text := range malformed {
		f.Add(text, "a\n")
	}
	f.Add(wrap("*** Update File: f\n*** Move to: g\n@@ a\n+x\n@@ b\n b\n-c\n+d\n\n*** End of File"), "a\r\nb\nc")
	f.Fuzz(func(t *testing.T, text, file string) {
		operations, err := Parse(text)
		if (err == nil) == (len(operations) == 0) {
			t.Fatalf("got %d operations and the error %v", len(operations), err)
		}
		file += "\n"
		for _, operation := range operations {
			want := strings.Count(file, "\n")
			for _, hunk := range operation.Hunks {
				for _, line := range hunk.lines {
					want += map[byte]int{'+': 1, '-': -1}[line[0]]
				}
			}
			if got, err := Apply(file, operation.Hunks); err == nil && strings.Count(got, "\n") != want {
				t.Fatalf("got %q, want %d lines", got, want)
			}
		}
	})
}
