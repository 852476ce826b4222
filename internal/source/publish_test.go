package source

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestAPublishedFolderIsAMarketplaceOnAnyStaticServer(t *testing.T) {
	dir, c, key := filepath.Join(t.TempDir(), "acme"), newClient(t, Config{}), newKey(t)
	var publishing sync.WaitGroup
	for i := range 8 {
		publishing.Go(func() {
			must(c.Publish(t.Context(), Release{Name: fmt.Sprint("p", i), Version: "1.0.0+b1", Code: []byte(module), Key: key}, dir))
		})
	}
	publishing.Wait()
	listing := must(c.AddMarketplace(t.Context(), serveFolder(t, filepath.Dir(dir))+"/acme", ""))
	if a := wantModule(t, c, "p7@acme", module); len(listing.Entries) != 8 || a.Entry.Signer != key.Public() || a.Entry.Digest != a.Digest {
		t.Errorf("got %+v, of %s", a.Entry, idsOf(listing.Entries))
	}
}

func TestPublishingKeepsTheRestOfTheList(t *testing.T) {
	const list = `{
  "owner": "Zoë <a&b> \u00e9",
  "plugins": [
    "broken",
    {
      "stars": 12345678901234567890.0,
      "name": "words",
      "description": "Its own words.",
      "source": %s
    },
    {
      "name": "other"
    }
  ],
  "name": "acme"
}
`
	dir := folder(t, tree{catalogFile: "\uFEFF" + fmt.Sprintf(list, `"old.wasm", "signer": "old"`)})
	must(newClient(t, Config{}).Publish(t.Context(), Release{Name: "words", Version: "2.0.0", Code: []byte(module)}, dir))
	want := fmt.Sprintf(list, fmt.Sprintf(`"modules/words/2.0.0/words.wasm",
      "version": "2.0.0",
      "digest": %q`, digestOf([]byte(module))))
	if got := string(must(os.ReadFile(filepath.Join(dir, catalogFile)))); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAPublishedVersionNeverChanges(t *testing.T) {
	dir, c, key := t.TempDir(), newClient(t, Config{}), newKey(t)
	publish := func(release Release) error { return second(c.Publish(t.Context(), release, dir)) }
	code, other := []byte(module), []byte(module+"!")
	must(0, publish(Release{"words", "1.0.0", "", code, key}))
	must(0, publish(Release{"words", "1.0.0", "", code, key}))
	wantError(t, publish(Release{"words", "1.0.0", "", other, key}), "published already")
	wantError(t, publish(Release{"words", "1.0.0", "", code, newKey(t)}), "published already")
	wantError(t, publish(Release{"words", "1.0.0", "", code, nil}), "published already")
	wantError(t, publish(Release{"words", "0.9.0", "", code, key}), "is older")
	must(0, publish(Release{"words", "nightly", "", other, key}))
	wantError(t, publish(Release{"words", "1.0.0", "", other, key}), "published already")
	wantError(t, publish(Release{"../x", "1.0.0", "", code, key}), "letters, digits")
	wantError(t, publish(Release{"x", "..", "", code, key}), "cannot be a published version")
	wantModule(t, c, filepath.Join(dir, "modules", "words", "1.0.0", "words.wasm"), module)

	dir = folder(t, tree{catalogFile: listOf("m", `{"name": "words", "version": "1.0.0", "source": "./words"}`)})
	wantError(t, publish(Release{"words", "1.0.0", "", code, key}), "published already")

	for _, text := range []string{`{"plugins": [`, `{"format": 2, "plugins": []}`} {
		dir = folder(t, tree{catalogFile: text})
		err := publish(Release{"words", "1.0.0", "", code, key})
		if err == nil || !strings.Contains(err.Error(), catalogFile) || string(must(os.ReadFile(filepath.Join(dir, catalogFile)))) != text {
			t.Errorf("over %s: %v", text, err)
		}
	}
}
