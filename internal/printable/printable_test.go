package printable_test

import (
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/wasmhost/wasmhost/internal/printable"
)

func TestTextKeepsOnlyWhatCannotActOnATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"café\t漢字 👩‍💻\n":                    "café\t漢字 👩‍💻\n",
		"\x1b[1;31mred\x1b[0m":              "red",
		"\x1b]52;c;ZXZpbA==\x07after":       "after",
		"\x1b]8;;http://x\x1b\\link":        "link",
		"\x1b\x1b[0m[2J":                    "[2J",
		"a\rb\bc\x00d\x7fe\u009bf":          "abcdef",
		"a\u202eb\u2066c\U000E0041d\x9b[2J": "abcd\uFFFD[2J",
	} {
		if got := printable.Text(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
	if got := printable.Line(" one\n\ttwo\u2028three "); got != "one two three" {
		t.Errorf("got %q", got)
	}
}

func TestJSONKeepsItsValueAndCannotAct(t *testing.T) {
	const value = "a\u009b\u202e\U000E0041\x7f"
	encoded, _ := json.Marshal(value)
	var back string
	if safe := printable.JSON(string(encoded)); safe != printable.Text(safe) || json.Unmarshal([]byte(safe), &back) != nil || back != value {
		t.Errorf("got %q", safe)
	}
}

func TestAShellTakesAWordLiterally(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no sh")
	}
	for _, word := range []string{"read:/a/b", "", "a b", "it's", "$(echo x);`echo y`*"} {
		if got, err := exec.Command("sh", "-c", "printf %s "+printable.ShellWord(word)).Output(); err != nil || string(got) != word {
			t.Errorf("%q became %q, %v", word, got, err)
		}
	}
}
