package install

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/internal/printable"
)

// What is accepted has names fit for a folder, a pinned digest and no relative
// source, and means the same once it is written again and read from elsewhere.
func FuzzParseLock(f *testing.F) {
	digest := `"digest": "sha256:` + strings.Repeat("aB", 32) + `"`
	for _, plugins := range []string{
		``, `{"name": "a", "source": "../é.wasm", ` + digest + `, "grants": ["read"], "settings": {"k": "v"}}`,
		`{"name": "a", "source": " a@shop", "marketplace": "m", "version": "1", "signer": "none", ` + digest + `}, {"name": "b", "source": "oci://r.test/b", ` + digest + `}`,
	} {
		f.Add([]byte(`{"version": 1, "plugins": [` + plugins + `]}`))
	}
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	here, elsewhere := f.TempDir(), f.TempDir()
	f.Fuzz(func(t *testing.T, text []byte) {
		entries, err := parseLock(text, here)
		if err != nil {
			if printable.Text(err.Error()) != err.Error() {
				t.Errorf("the error can act on a terminal: %q", err)
			}
			return
		}
		seen := map[string]bool{}
		for n, e := range entries {
			if seen[e.Name] || !filepath.IsLocal(e.Name) || strings.ContainsAny(e.Name, `/\.`) || len(e.Digest) != len("sha256:")+64 {
				t.Errorf("accepted %+v", e)
			}
			if seen[e.Name] = true; len(e.Settings) == 0 {
				entries[n].Settings = nil
			}
		}
		written, _ := json.Marshal(lockFile{lockVersion, entries})
		if again, err := parseLock(written, elsewhere); err != nil || !reflect.DeepEqual(again, entries) {
			t.Errorf("%+v comes back as %+v, %v", entries, again, err)
		}
	})
}
