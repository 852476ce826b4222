package install_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func (h testHome) editIndex(old, edited string) []byte {
	path := h.stored("index.json")[0]
	text := bytes.Replace(must(os.ReadFile(path))(h.t), []byte(old), []byte(edited), 1)
	succeeds(h.t, os.WriteFile(path, text, 0o600))
	return text
}

func TestATamperedModuleIsNotRunAndInstallingRepairsIt(t *testing.T) {
	h := newHome(t)
	request := h.publish(needing("p", "1.0.0"))
	h.add(request)
	succeeds(t, os.WriteFile(h.stored("*.wasm")[0], testguest.Stamped(t, needing("p", "6.6.6")), 0o600))
	failsWith(t, h.reopen(install.Config{}).compile("p"), "does not have the digest", "wasmhost install")
	h.add(request)
	h.has("p", "1.0.0")
}

func TestAModuleThatCannotCompileReplacesNothing(t *testing.T) {
	h := newHome(t)
	h.add(h.publish(needing("p", "1.0.0")))
	code := testguest.Stamped(t, needing("p", "2.0.0"))
	// A function that returns an i32 now makes an i64.
	mistyped := bytes.Replace(code, []byte{4, 0, 0x41, 1, 0x0b}, []byte{4, 0, 0x42, 1, 0x0b}, 1)
	failsWith(t, h.Install(t.Context(), h.prepare(h.publishAt("p.wasm", mistyped))), "not valid WebAssembly")
	h.refuses(h.publishAt("p.wasm", code[:len(code)/2]))
	h.has("p", "1.0.0")
}

func TestOnlyTheModulesOfTheLastTwoVersionsAreKept(t *testing.T) {
	h := newHome(t)
	for n := range 4 {
		h.add(h.publish(needing("p", fmt.Sprintf("1.%d.0", n))))
	}
	twin := h.publish(needing("p", "1.3.0"))
	twin.As = "twin"
	h.add(twin)
	if modules := h.stored("*.wasm"); len(modules) != 2 {
		t.Errorf("it keeps %q", modules)
	}
	succeeds(t, h.Uninstall(t.Context(), "p"))
	h.has("twin", "1.3.0")
	if modules := h.stored("*.wasm"); len(modules) != 1 {
		t.Errorf("it keeps %q", modules)
	}
}

func TestANewerOrDamagedIndexIsRefusedAndNotRewritten(t *testing.T) {
	for edited, want := range map[string]string{`{"version":2`: "upgrade wasmhost", `{"version":1,,`: "is damaged"} {
		h := newHome(t)
		h.add(h.publish(needing("p", "1.0.0")))
		offer := h.prepare(h.publish(needing("q", "")))
		text := h.editIndex(`{"version":1`, edited)
		_, err := h.reopen(install.Config{}).List()
		failsWith(t, err, want)
		failsWith(t, h.Install(t.Context(), offer), want)
		failsWith(t, h.Purge(t.Context(), "p"), want)
		if !bytes.Equal(must(os.ReadFile(h.stored("index.json")[0]))(t), text) || len(h.stored("*.wasm")) != 1 {
			t.Error("the store was changed")
		}
	}
}

func TestADamagedRecordHidesNoOtherAndIsKept(t *testing.T) {
	h := newHome(t)
	h.add(h.publish(needing("a", "1.0.0", "read")))
	h.add(h.publish(needing("b", "1.0.0")))
	h.editIndex(`"grants":["read"]`, `"grants":7`)
	h.add(h.publish(needing("c", "1.0.0")))
	h.has("b", "1.0.0")
	failsWith(t, h.compile("a"), `the record of "a" is damaged`)
	h.editIndex(`"grants":7`, `"grants":["read"]`)
	h.has("a", "1.0.0", "read")
}

func TestAPluginThatHasNotChangedIsTheSamePointer(t *testing.T) {
	h := newHome(t)
	a, b := h.add(h.publish(needing("a", "", "net:a.example"))), h.add(h.publish(needing("b", "")))
	other := h.reopen(install.Config{})
	for _, hosts := range [][2]string{{"a", "b"}, {"b", "c"}} {
		other.accept(other.change("a", install.Change{Revoke: []string{"net:" + hosts[0] + ".example"}, Grant: []string{"net:" + hosts[1] + ".example"}}))
	}
	if now := must(h.List())(t); now[0] == a || now[1] != b || !strings.Contains(now[0].Grants[0], "c.example") {
		t.Errorf("the list is %+v", now)
	}
}
