package install_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func (h testHome) lock() string { return string(must(h.Lock())(h.t)) }

func (h testHome) prepareSync(lock string) (*install.Sync, error) {
	return h.PrepareSync(h.t.Context(), h.publishAt("wasmhost.lock", []byte(lock)).Source)
}

func (h testHome) syncTo(lock string) *install.Sync {
	h.t.Helper()
	sync := must(h.prepareSync(lock))(h.t)
	succeeds(h.t, h.Sync(h.t.Context(), sync))
	return sync
}

func TestSyncMakesAHomeMatchALockFile(t *testing.T) {
	from, to := newHome(t), newHome(t)
	manifest := needing("p", "1.0.0", "write", "net:{host}")
	manifest.Settings = []abi.Setting{{Name: "host"}, {Name: "colour"}}
	request := from.publish(manifest)
	request.As, request.Allow, request.Settings = "renamed", []string{"net:a.example"}, map[string]string{"host": "a.example"}
	from.add(request)
	from.add(from.publish(abi.Manifest{Name: "q", Namespace: "shared"}))
	to.add(to.publish(abi.Manifest{Name: "extra", Namespace: "shared"}))

	if sync := to.syncTo(from.lock()); len(sync.Removed) != 1 || to.lock() != from.lock() {
		t.Errorf("it removed %d, and has\n%s", len(sync.Removed), to.lock())
	}
	to.has("renamed", "1.0.0", "net:a.example")

	// It goes back to a stored version with no source, and drops what was added.
	manifest.Version = "2.0.0"
	from.publish(manifest)
	to.accept(must(to.PrepareUpdate(t.Context(), "renamed"))(t))
	to.accept(to.change("renamed", install.Change{Grant: []string{"history"}, Set: map[string]string{"colour": "red"}}))
	succeeds(t, os.RemoveAll(from.sources))
	if to.syncTo(from.lock()); to.lock() != from.lock() {
		t.Errorf("it has\n%s", to.lock())
	}
	if again := to.syncTo(from.lock()); slices.ContainsFunc(again.Offers, func(o *install.Offer) bool { return !o.Unchanged }) {
		t.Error("a second sync has changes")
	}
}

func TestALockFileCannotHandAPluginsSecretsToAnotherSource(t *testing.T) {
	from, to := newHome(t), newHome(t)
	from.add(from.publish(needing("p", "2.0.0")))
	id := to.add(to.publish(needing("p", "1.0.0"))).ID
	mentions(t, to.syncTo(from.lock()).Offers[0].Text(), "gets none of that plugin's storage and secrets")
	if p := must(to.Find("p"))(t); p.ID == id || p.Previous != nil {
		t.Errorf("it is %+v", p)
	}
}

func TestALockFileIsReadAsPeopleSaveIt(t *testing.T) {
	from, to := newHome(t), newHome(t)
	to.sources = from.sources
	from.add(from.publishAt("café.wasm", testguest.Stamped(t, needing("p", "1.0.0", "read"))))
	relative := strings.Replace(from.lock(), filepath.ToSlash(from.sources)+"/", "", 1)
	for _, saved := range []string{testguest.PowerShell(relative), "\uFEFF" + strings.ReplaceAll(relative, "\n", "\r\n")} {
		if to.syncTo(saved); to.lock() != from.lock() {
			t.Errorf("it has\n%s", to.lock())
		}
	}
}

func TestABadLockFileNamesItsFaultAndChangesNothing(t *testing.T) {
	from, to := newHome(t), newHome(t)
	from.add(from.publish(needing("a", "1.0.0")))
	digest := from.add(from.publish(needing("b", "1.0.0", "read"))).Module.Digest
	to.add(to.publish(needing("mine", "1.0.0")))
	var manyGrants strings.Builder
	for n := range 10_000 {
		fmt.Fprintf(&manyGrants, `,"read:%d"`, n)
	}
	for _, test := range [][3]string{
		{`"version": 1,`, `"version": 2, "more": 1,`, "upgrade wasmhost"},
		{`"version": 1,`, ``, "needs the keys version and plugins"},
		{from.lock(), `{"version": 1}`, "needs the keys version and plugins"},
		{from.lock(), ``, "line 1: it is not JSON"},
		{`"grants": []`, `"grant": []`, `line 9: there is no key "grant"`},
		{`"grants": []`, `"grants": [], "grants": ["write"]`, `"grants" appears twice`},
		{`"grants": []`, `"grants": [],`, "line 9: it is not JSON (JSON has no comma after the last item"},
		{`"grants": []`, `"grants": [] // none`, "line 9: it is not JSON (JSON has no comments"},
		{`"grants": []`, "\"grants\": [\"read:caf\xe9\"]", "line 9: it is not UTF-8"},
		{`"grants": []`, `"grants": "read"`, "/plugins/0/grants"},
		{`"name": "b"`, `"name": "../b"`, "plugin 2: the name"},
		{`"name": "b"`, `"name": "a"`, "has a twice"},
		{`"name": "b"`, `"name": "A"`, "belongs to the plugin a"},
		{`"name": "b"`, `"name": "b", "signer": "me"`, "not a minisign public key"},
		{`"read"`, `"read"` + manyGrants.String(), "may have 1000 grants"},
		{`"read"`, `"reed"`, "did you mean read?"},
		{digest, "", "the digest of b must be"},
		{digest, "sha256:" + strings.Repeat("0", 64), digest},
		{"b.wasm", "gone.wasm", "gone.wasm"},
	} {
		_, err := to.prepareSync(strings.Replace(from.lock(), test[0], test[1], 1))
		failsWith(t, err, test[2])
	}
	to.has("mine", "1.0.0")
}

func TestAPathWithAnAtSignStartsAtTheLockFilesFolder(t *testing.T) {
	from, to := newHome(t), newHome(t)
	to.sources = from.sources
	from.add(from.publishAt("p@1.0.0.wasm", testguest.Stamped(t, needing("p", "1.0.0"))))
	if to.syncTo(strings.Replace(from.lock(), filepath.ToSlash(from.sources)+"/", "", 1)); to.lock() != from.lock() {
		t.Errorf("it has\n%s", to.lock())
	}
}
