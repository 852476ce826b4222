package install_test

import (
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func TestANameThatIsAPathIsRefused(t *testing.T) {
	h := newHome(t)
	for _, name := range []string{"../x", "a/b", `..\x`, "-rf", ".", "a\nb"} {
		h.refuses(h.publishAt("bad.wasm", testguest.Stamped(t, needing(name, ""))), "must be 1 to 64 letters")
		request := h.publish(needing("p", ""))
		request.As = name
		h.refuses(request, "must be 1 to 64 letters")
		failsWith(t, h.Purge(t.Context(), name), "no plugin")
	}
}

func TestANamespaceHasOneOwner(t *testing.T) {
	h := newHome(t)
	topLevel := func(name, tool string) install.Request {
		return h.publish(abi.Manifest{Name: name, Namespace: abi.DefaultNamespace, Tools: []abi.Tool{{Name: tool}}})
	}
	late := h.prepare(h.publish(abi.Manifest{Name: "late", Namespace: "git"}))
	h.add(h.publish(needing("git", "")))
	failsWith(t, h.Install(t.Context(), late), "the namespace git belongs to the plugin git")
	h.refuses(h.publish(abi.Manifest{Name: "Git", Namespace: "other"}), "the name git belongs to the plugin git")
	h.refuses(topLevel("sly", "request_plugin_install"), "belongs to the host")
	mentions(t, h.prepare(topLevel("one", "now")).Text(), "no namespace")
	h.add(topLevel("one", "now"))
	h.add(topLevel("two", "then"))
	h.refuses(topLevel("three", "now"), "the tool now belongs to the plugin one", "--as NAME")

	request := h.publish(abi.Manifest{Name: "late", Namespace: "git"})
	h.refuses(request, "the namespace git", "--as NAME")
	request.As = "git2"
	h.add(request)
	h.publish(abi.Manifest{Name: "late", Namespace: "git", Version: "1.0.0"})
	if update := must(h.PrepareUpdate(t.Context(), "git2"))(t); update.Tools[0] != "git2.do" || update.NeedsConsent {
		t.Errorf("its update is\n%s", update.Text())
	}
}

func TestAnotherSourceUnderAnOldNameInheritsNothingUnasked(t *testing.T) {
	h := newHome(t)
	original := h.publish(needing("p", "1.0.0"))
	stranger := h.publishAt("stranger.wasm", testguest.Stamped(t, needing("p", "2.0.0")))
	id := h.add(original).ID
	h.refuses(stranger, "belongs to the plugin p from "+original.Source, "--replace")

	succeeds(t, h.Uninstall(t.Context(), "p"))
	if h.add(stranger).ID == id {
		t.Error("the stranger has the identity of the original")
	}
	succeeds(t, h.Uninstall(t.Context(), "p"))
	if h.add(original).ID != id {
		t.Error("the original has lost its identity")
	}

	stranger.Replace = true
	offer := h.prepare(stranger)
	mentions(t, offer.Text(), "gets that plugin's storage and secrets")
	if !offer.NeedsConsent || h.accept(offer).ID != id {
		t.Error("a replacement is not asked for, or does not inherit")
	}
	succeeds(t, h.Uninstall(t.Context(), "p"))
	if h.add(original).ID == id {
		t.Error("the original gets what has become the stranger's")
	}
}

func TestAnUpdateIsRefusedIfTheSourceHoldsAnotherPlugin(t *testing.T) {
	h := newHome(t)
	h.add(h.publish(needing("p", "1.0.0")))
	h.publishAt("p.wasm", testguest.Stamped(t, needing("other", "2.0.0")))
	_, err := h.PrepareUpdate(t.Context(), "p")
	failsWith(t, err, "--replace")
}
