package install

import "testing"

func TestAnotherTagIsTheSamePluginAndAnotherRepositoryIsNot(t *testing.T) {
	installed := &Plugin{Source: "oci://registry.example:5000/acme/words:1.0"}
	for source, want := range map[string]bool{
		"oci://registry.example:5000/acme/words":               true,
		"oci://registry.example:5000/acme/words:2.0":           true,
		"oci://registry.example:5000/acme/words@sha256:ab":     true,
		"oci://registry.example:5000/acme/words:2.0@sha256:ab": true,
		"oci://registry.example:5001/acme/words:1.0":           false,
		"oci://registry.example:5000/other/words:1.0":          false,
		"oci://registry.example:5000/acme/words/more:1.0":      false,
	} {
		if got := (&Plugin{Source: source}).succeeds(installed); got != want {
			t.Errorf("%s: %v", source, got)
		}
	}
}
