package grep

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func acceptAll([]byte) error { return nil }

func TestAScanFindsWhatMatchingEveryLineFinds(t *testing.T) {
	joined := func(most int, pieces ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, most), func(s []string) string { return strings.Join(s, "") })
	}
	patterns := joined(4, "a", "B", "ab", "k", "é", "\uFFFD", "^", "$", ".", "b*", "a+", "(ab|k)", "(é|)", "(?i:b)", "a{0,2}", `\s`, "|a")
	texts := joined(12, "", "a", "b", "A", "B", "ab", "K", "\u212A", "é", "É", "\xff", " ", "---------", strings.Repeat("-", 70))
	check := func(t *rapid.T) {
		source, ignoreCase := patterns.Draw(t, "pattern"), rapid.Bool().Draw(t, "ignore case")
		lines := rapid.SliceOfN(texts, 1, 30).Draw(t, "lines")
		context, first := rapid.IntRange(0, 3).Draw(t, "context"), rapid.IntRange(1, 8).Draw(t, "first")
		end := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")
		text := rapid.SampledFrom([]string{"", "\uFEFF"}).Draw(t, "mark") + strings.Join(lines, end)
		if lines[len(lines)-1] == "" || rapid.Bool().Draw(t, "final end") {
			text += end
		}

		pattern, err := Compile(source, false, ignoreCase)
		if err != nil {
			t.Fatal(err)
		}
		if ignoreCase {
			source = "(?i)" + source
		}
		matches := regexp.MustCompile(source).MatchString
		var got, want []string
		for i, line := range lines {
			if i+1 >= first && slices.ContainsFunc(lines[max(i-context, 0):min(i+context+1, len(lines))], matches) {
				want = append(want, fmt.Sprint(i+1, matches(line), line))
			}
		}
		// A small buffer makes the window slide and grow.
		scanner := Scanner{Pattern: pattern, Context: context, Check: acceptAll, buffer: make([]byte, rapid.IntRange(4, 600).Draw(t, "buffer"))}
		err = scanner.Scan(strings.NewReader(text), first, func(line Line) bool {
			got = append(got, fmt.Sprint(line.Number, line.Matches, string(line.Text)))
			return true
		})
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	}
	for range 20 {
		rapid.Check(t, check)
	}
}

func TestThePrefilterTakesTheLongestRequiredText(t *testing.T) {
	for source, want := range map[string]string{
		`^func \w+Handler\(`: "Handler(", `TODO|FIXME`: "TODO FIXME", `(?i)Timeout`: "timeout", `(abc)?d`: "d", `abc|\d`: "",
	} {
		pattern, err := Compile(source, false, false)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, needle := range pattern.needles {
			got = append(got, string(needle.text))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestCountAgreesWithPackageBytes(t *testing.T) {
	someByte := rapid.SampledFrom([]byte{0, 1, '\n', 0x7F, 0x80, 0x8A, 0xFF})
	rapid.Check(t, func(t *rapid.T) {
		data, b := rapid.SliceOfN(someByte, 30, 100).Draw(t, "data"), someByte.Draw(t, "byte")
		if got, want := Count(data, b), bytes.Count(data, []byte{b}); got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	})
}

type endlessLine struct{}

func (endlessLine) Read(p []byte) (int, error) { return len(p), nil }

func TestALineWithoutEndIsRefused(t *testing.T) {
	pattern, err := Compile("x", true, false)
	if err != nil {
		t.Fatal(err)
	}
	scanner := Scanner{Pattern: pattern, Check: acceptAll}
	if err := scanner.Scan(endlessLine{}, 1, nil); !errors.Is(err, errLongLine) {
		t.Errorf("got %v", err)
	}
}
