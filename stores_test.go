package wasmhost_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/wasmhost/wasmhost"
	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/install"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

func openOnStore(t *testing.T, url, user, thread string) tenant {
	probe := wasmhost.Extension{Name: "probe", Module: testguest.Load(t, probePath), Allow: []string{"storage"}, Limits: wasm.Limits{Store: 1000}}
	return openTenant(t, wasmhost.Config{Store: url, Extensions: []wasmhost.Extension{probe}}, host.Config{User: user, ID: thread})
}

// store wants no error if it wants no text.
func (n tenant) store(op, scope, key, text, want string) {
	n.t.Helper()
	input := fmt.Sprintf(`{"op":%q,"in":%q,"path":%q,"text":%q}`, op, scope, key, text)
	if want != "" {
		n.expect("probe__store", input, want)
	} else if result, _ := n.step().Call(n.t.Context(), host.Request{Tool: registry.Name{Name: "probe__store"}, Payload: abi.Payload{Text: input}}); !result.Success {
		n.t.Errorf("%s gives %s", input, result.Text())
	}
}

func TestHostsOnOneValkeyShareAUsersStoresAndNoMore(t *testing.T) {
	url, _ := testguest.Valkey(t, testguest.FreeAddress(t))
	here, there := openOnStore(t, url, "ann", "chat"), openOnStore(t, url, "ann", "chat")
	later, bob := openOnStore(t, url, "ann", "later"), openOnStore(t, url, "bob", "chat")
	for _, scope := range []string{"storage", "thread"} {
		for _, key := range []string{"used", "b*2", "b*1", "bb", "b*gone"} {
			here.store("set", scope, key, "of "+scope, "")
		}
		there.store("delete", scope, "b*gone", "", "")
		there.store("get", scope, "used", "", "of "+scope+" true")
		there.store("list", scope, "b*", "", "b*1 b*2")
		here.store("get", scope, "b*gone", "", " false")
		bob.store("get", scope, "used", "", " false")
	}
	later.store("get", "storage", "bb", "", "of storage true")
	later.store("get", "thread", "bb", "", " false")

	here.store("set", "thread", "empty", "", "")
	there.store("get", "thread", "empty", "", " true")

	half := strings.Repeat("x", 400)
	here.store("set", "storage", "first", half, "")
	there.store("set", "storage", "second", half, "limits.store")
	here.store("delete", "storage", "first", "", "")
	there.store("set", "storage", "second", half, "")
	here.store("get", "storage", "second", "", "x true")

	var writers sync.WaitGroup
	for _, n := range []tenant{here, there, later} {
		writers.Go(func() {
			for range 30 {
				n.store("increment", "storage", "n", "", "")
			}
		})
	}
	writers.Wait()
	here.store("get", "storage", "n", "", "90 true")
}

func TestAHostOutlivesItsValkey(t *testing.T) {
	address := testguest.FreeAddress(t)
	url, stop := testguest.Valkey(t, address)
	n := openOnStore(t, url, "", "")
	n.check(n.Ready(t.Context()))
	stop()
	n.store("set", "storage", "k", "v", "the server that the setting store names has failed")
	n.store("get", "session", "k", "", " false")
	if err := n.Ready(t.Context()); err == nil || strings.Contains(err.Error(), address) {
		t.Errorf("without its store, it says %v", err)
	}
	testguest.Valkey(t, address)
	n.store("increment", "storage", "k", "", "")
	n.store("get", "storage", "k", "", "1 true")
}

func TestPurgeReachesValkey(t *testing.T) {
	url, _ := testguest.Valkey(t, testguest.FreeAddress(t))
	n := openTenant(t, wasmhost.Config{Home: t.TempDir(), Store: url}, host.Config{User: "ann"})
	other := openOnStore(t, url, "ann", "")
	other.store("set", "storage", "k", "other", "")
	request := install.Request{Source: moduleFile(t, testguest.Code(t, probePath)), Allow: []string{"storage"}}
	n.accept(n.Installer().Prepare(t.Context(), request))
	n.store("increment", "storage", "k", "", "")
	n.store("get", "storage", "k", "", "1 true")
	n.check(n.Installer().Purge(t.Context(), "probe"))
	n.accept(n.Installer().Prepare(t.Context(), request))
	n.store("get", "storage", "k", "", " false")
	other.store("get", "storage", "k", "", "other true")
}

func TestAWrongStoreIsRefusedWithoutItsPassword(t *testing.T) {
	for _, url := range []string{"valkey", "http://:sesame@127.0.0.1", "redis://:sesame/x@127.0.0.1", "redis://:1/sesame@127.0.0.1", "redis://:1?sesame@127.0.0.1"} {
		_, err := wasmhost.Open(t.Context(), wasmhost.Config{Store: url})
		if err == nil || !strings.Contains(err.Error(), "redis://:PASSWORD@") || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: %v", url, err)
		}
	}
}
