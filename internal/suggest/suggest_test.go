package suggest

import (
	"strings"
	"testing"
)

func TestNearestFindsTyposAndNothingElse(t *testing.T) {
	long := strings.Repeat("a", 1<<20)
	candidates := []string{long, "path", "paths", "pattern", "größe", "id"}
	for word, want := range map[string]string{
		"paht": "path", "PATH": "path", "paths": "paths", "patern": "pattern", "große": "größe",
		"x": "", "on": "", "timeout": "", "": "", long + "b": "",
	} {
		if got := Nearest(word, candidates); got != want {
			t.Errorf("Nearest(%.20q) = %.20q, want %q", word, got, want)
		}
	}
}
