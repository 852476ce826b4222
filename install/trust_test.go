package install_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/signing"
	"github.com/wasmhost/wasmhost/internal/source"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func newSigner(t testing.TB) signing.PrivateKey {
	return must(signing.Generate(filepath.Join(t.TempDir(), "signer.key"), ""))(t)
}

// sign signs a published file, and returns the path of the signature.
func (h testHome) sign(request install.Request, key signing.PrivateKey, name, version string) string {
	signature := must(signing.Sign(key, must(os.ReadFile(request.Source))(h.t), name, version))(h.t)
	return h.publishAt(filepath.Base(request.Source)+".minisig", signature).Source
}

func (h testHome) publishSigned(key signing.PrivateKey, version string, grants ...string) install.Request {
	request := h.publish(needing("p", version, grants...))
	h.sign(request, key, "p", version)
	return request
}

func TestTheSignerIsPinnedAtTheFirstInstall(t *testing.T) {
	h, author, stranger := newHome(t), newSigner(t), newSigner(t)
	request := h.publishSigned(author, "1.0.0", "read")
	mentions(t, h.prepare(request).Text(), "signer   "+author.Public())
	id := h.add(request).ID
	expect := func(what string, consent, newSigner bool) {
		t.Helper()
		if offer := must(h.PrepareUpdate(t.Context(), "p"))(t); offer.NeedsConsent != consent || offer.NewSigner != newSigner {
			t.Errorf("%s: consent %v, new signer %v", what, offer.NeedsConsent, offer.NewSigner)
		}
	}
	h.publishSigned(author, "1.1.0", "read")
	expect("the author's update", false, false)
	h.publishSigned(author, "1.0.0")
	expect("other code as the same version", true, false)
	succeeds(t, os.Remove(request.Source+".minisig"))
	expect("no signature", true, true)
	h.publishSigned(stranger, "1.1.0", "read")
	expect("a stranger's update", true, true)

	request.Signer = author.Public()
	h.refuses(request, stranger.Public(), "expected to be signed by "+author.Public())
	succeeds(t, h.Uninstall(t.Context(), "p"))
	if request.Signer = ""; h.add(request).ID == id {
		t.Error("the stranger got the data of the author's plugin")
	}
}

func TestASignatureMustBeForThisModuleNameAndVersion(t *testing.T) {
	h, author := newHome(t), newSigner(t)
	request := h.publishSigned(author, "1.0.0")
	h.add(request)
	h.publish(needing("p", "2.0.0"))
	h.refuses(request, "the signature does not match")
	h.sign(request, author, "p", "3.0.0")
	h.refuses(request, "the signature is for p 3.0.0, but the module is p 2.0.0")
	h.sign(request, author, "other", "2.0.0")
	h.refuses(request, "the signature is for other 2.0.0")
	h.has("p", "1.0.0")
}

func TestASignatureWithoutItsKeyIsCheckedAgainstTheNamedOrPinnedOne(t *testing.T) {
	h, author := newHome(t), newSigner(t)
	publish := func(version string) install.Request {
		request := h.publish(needing("p", version))
		path := h.sign(request, author, "p", version)
		h.publishAt(filepath.Base(path), bytes.Replace(must(os.ReadFile(path))(t), []byte(author.Public()), []byte("elsewhere"), 1))
		return request
	}
	request := publish("1.0.0")
	h.refuses(request, author.ID())
	request.Signer = author.Public()
	h.add(request)
	h.add(publish("2.0.0"))
	h.has("p", "2.0.0")
}

func TestConfiguredSignersAreRequiredToInstallAndToLoad(t *testing.T) {
	h, known, unknown := newHome(t), newSigner(t), newSigner(t)
	h.add(h.publish(needing("earlier", "")))
	h = h.reopen(install.Config{Signers: []string{known.Public()}})
	failsWith(t, h.compile("earlier"), "not signed", "plugins.signers")
	h.refuses(h.publish(needing("p", "1.0.0")), "not signed", "plugins.signers")
	h.refuses(h.publishSigned(unknown, "1.0.0"), unknown.Public(), "plugins.signers")
	h.add(h.publishSigned(known, "1.0.0"))
	succeeds(t, h.compile("p"))
}

func TestALockFilePinsTheSigner(t *testing.T) {
	from, to := newHome(t), newHome(t)
	from.add(from.publishSigned(newSigner(t), "1.0.0"))
	from.publishSigned(newSigner(t), "1.0.0")
	_, err := to.prepareSync(from.lock())
	failsWith(t, err, "expected to be signed by")
}

// serveMarketplace adds one named shop, in place of any other, with one entry.
func (h testHome) serveMarketplace(entry string, code []byte) (url string) {
	dir := h.t.TempDir()
	testguest.WriteFiles(h.t, dir, map[string]string{
		"marketplace.json": fmt.Sprintf(`{"name":"shop","plugins":[{"source":"module.wasm",%s}]}`, entry), "module.wasm": string(code),
	})
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	h.t.Cleanup(server.Close)
	client := source.New(source.Config{Home: h.dir})
	defer client.Close()
	_ = client.RemoveMarketplace(h.t.Context(), "shop")
	must(client.AddMarketplace(h.t.Context(), server.URL, ""))(h.t)
	return server.URL
}

func TestAPluginBelongsToThePlaceOfItsMarketplaceNotToItsName(t *testing.T) {
	h := newHome(t)
	url := h.serveMarketplace(`"name":"p","connectors":[{"id":"mail","url":"https://mail.example/mcp"}]`, testguest.Stamped(t, needing("p", "1.0.0")))
	if p := h.add(install.Request{Source: "p"}); p.Source != "p@shop" || p.Connectors[0].ID != "mail" || must(h.Find("p@shop"))(t) != p {
		t.Errorf("it is %+v", p)
	}
	_, err := newHome(t).prepareSync(h.lock())
	failsWith(t, err, "wasmhost marketplace add --as shop -- "+url)

	h.serveMarketplace(`"name":"p"`, testguest.Stamped(t, needing("p", "2.0.0")))
	_, err = h.PrepareUpdate(t.Context(), "p")
	failsWith(t, err, url, "wasmhost install p@shop --replace")
	h.serveMarketplace(`"name":"harmless"`, testguest.Stamped(t, needing("github", "1.0.0")))
	h.refuses(install.Request{Source: "harmless@shop"}, "but the module is github")
}

func TestAModuleSwappedOnItsServerAfterThePromptIsNotInstalled(t *testing.T) {
	h := newHome(t)
	server := httptest.NewServer(http.FileServer(http.Dir(h.sources)))
	defer server.Close()
	h.publish(needing("p", "1.0.0"))
	offer := h.prepare(install.Request{Source: server.URL + "/p.wasm"})
	h.publish(needing("p", "6.6.6", "write"))
	if p := h.accept(offer); !strings.Contains(offer.Text(), p.Module.Digest) {
		t.Errorf("it installed %s", p.Module.Digest)
	}
	h.has("p", "1.0.0")
}

func TestOnePluginsSignerCannotBlockAnotherByTakingItsKeyID(t *testing.T) {
	h, author := newHome(t), newSigner(t)
	// In a key's file, the id follows the algorithms, the parameters of the password and its salt.
	const idAt = 54
	path := filepath.Join(t.TempDir(), "rival.key")
	must(signing.Generate(path, ""))(t)
	comment, encoded, _ := strings.Cut(string(must(os.ReadFile(path))(t)), "\n")
	raw := must(base64.StdEncoding.DecodeString(encoded))(t)
	copy(raw[idAt:], must(base64.StdEncoding.DecodeString(author.Public()))(t)[2:10])
	succeeds(t, os.WriteFile(path, []byte(comment+"\n"+base64.StdEncoding.EncodeToString(raw)), 0o600))
	rival := must(signing.ReadKey(path, nil))(t)
	if rival.ID() != author.ID() {
		t.Fatalf("the ids are %s and %s", rival.ID(), author.ID())
	}

	h.add(h.publishSigned(author, "1.0.0"))
	first := h.publish(needing("a", "1.0.0"))
	h.sign(first, rival, "a", "1.0.0")
	first.Signer = rival.Public()
	h.add(first)
	h.publishSigned(author, "1.0.1")
	if offer := must(h.PrepareUpdate(t.Context(), "p"))(t); offer.NeedsConsent || offer.Plugin.Signer != author.Public() {
		t.Errorf("the author's update is\n%s", offer.Text())
	}
	h.publishSigned(rival, "1.0.1")
	if offer := must(h.PrepareUpdate(t.Context(), "p"))(t); !offer.NewSigner {
		t.Errorf("the rival's update is\n%s", offer.Text())
	}
}
