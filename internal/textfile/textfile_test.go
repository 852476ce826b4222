package textfile_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmhost/wasmhost/internal/textfile"
)

func TestEachMarkedEncodingGivesTheSameText(t *testing.T) {
	for _, saved := range []string{"é\n", "\uFEFFé\n", "\xff\xfe\xe9\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		whole, err := textfile.Decode([]byte(saved))
		streamed, streamErr := io.ReadAll(textfile.NewReader(iotest.OneByteReader(strings.NewReader(saved))))
		if string(whole) != "é\n" || string(streamed) != "é\n" {
			t.Errorf("%q gives %q (%v), and as a stream %q (%v)", saved, whole, err, streamed, streamErr)
		}
	}
}

func TestAnotherEncodingIsRefusedAtItsLine(t *testing.T) {
	for _, saved := range []string{"a\ncaf\xe9", "\uFEFFa\ncaf\xe9", "a\nb\x00\n\x00"} {
		if _, err := textfile.Decode([]byte(saved)); !strings.HasPrefix(fmt.Sprint(err), "line 2: it is not UTF-8") {
			t.Errorf("%q gives %v", saved, err)
		}
	}
}

func TestASlipInJSONIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                 "it is empty",
		`{"a": [1`:            "ends too early",
		"{\"a\": 1,\r\n}":     "no comma after the last item",
		`{"a": [1, ]}`:        "no comma after the last item",
		"// mine\n{}":         "no comments",
		`{"a": 1 /* one */}`:  "no comments",
		"{\"a\": 1, # one\n}": "no comments",
		`{'a': 1}`:            "no single quotes",
		`{“a”: 1}`:            "typographic quote",
		"{\"a\":\u00a01}":     "U+00A0",
		"```json\n{}":         "Markdown",
		`{"a": "C:\Users"}`:   `write \\ for one`,
		`{"a": "C:\users"}`:   `write \\ for one`,
		`{"a": 1, "a": 2}`:    `"a" appears twice`,
		`{"a": 1 "b": 2}`:     "expecting ','",
	} {
		fault, ok := errors.AsType[*jsontext.SyntacticError](json.Unmarshal([]byte(text), new(any)))
		if !ok {
			t.Errorf("%q is JSON", text)
		} else if got := textfile.JSONSlip([]byte(text), fault); !strings.Contains(got, want) {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
