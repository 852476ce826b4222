// Package conformance checks an SDK against docs/abi.md, through a guest that is
// written with it. README.md says what that guest does.
package conformance

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/rewrite"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/internal/wasi"
)

var moduleFlag = flag.String("module", "", "check this .wasm `file`, by its absolute path, instead of the repository's guests")

// A guest is the module that is being checked.
type guest struct {
	*testing.T
	// language is empty for the one of -module.
	language build.Language
	code     []byte
	module   *wasm.Module
}

var given = sync.OnceValues(func() (g guest, err error) {
	if !filepath.IsAbs(*moduleFlag) {
		return g, fmt.Errorf("-module needs an absolute path, since go test runs in the package's folder: try $PWD/%s", *moduleFlag)
	}
	if g.code, err = os.ReadFile(*moduleFlag); err == nil {
		g.module, err = testguest.Engine().Load(context.Background(), g.code)
	}
	return g, err
})

// eachGuest runs a check on every guest.
func eachGuest(t *testing.T, check func(g guest)) {
	if *moduleFlag != "" {
		g, err := given()
		g.T = t
		g.must(err)
		check(g)
		return
	}
	t.Run("first release", func(t *testing.T) {
		const path = "testdata/v1/shop/modules/conformance/1.2.3/conformance.wasm"
		check(guest{t, build.LanguageC, testguest.Code(t, path), testguest.Load(t, path)})
	})
	for _, language := range []build.Language{build.LanguageGo, build.LanguageRust, build.LanguageC} {
		t.Run(string(language), func(t *testing.T) {
			testguest.Toolchain(t, language)
			path := "sdk/conformance/testdata/" + string(language)
			check(guest{t, language, testguest.Code(t, path), testguest.Load(t, path)})
		})
	}
}

func (g guest) must(err error) {
	if err != nil {
		g.Helper()
		g.Fatal(err)
	}
}

func (g guest) hasWASI() bool {
	info, err := rewrite.Inspect(g.code)
	g.must(err)
	return slices.ContainsFunc(info.Imports, func(i rewrite.Import) bool { return i.Module == wasi.ModuleName })
}

// A session has the guest's tools.
type session struct {
	guest
	*testguest.Agent
}

// start gives the guest those grants, and the setting that it requires.
func (g guest) start(setup testguest.Setup, grants ...string) session {
	g.Helper()
	setup.Binding.Allow, setup.Binding.Settings = grants, map[string]string{"user": "zoë"}
	return session{g, testguest.Start(g, g.module, setup)}
}

// do asks for an operation, which must give that JSON.
func (s session) do(operation, want string) {
	s.Helper()
	s.sameJSON(operation, s.OK("host", operation), want)
}

// refuse asks for an operation, which the host must refuse with that code and those words.
func (s session) refuse(operation, code string, words ...string) {
	s.Helper()
	if message := s.Fails("host", operation, words...); !strings.HasPrefix(message, code+": ") {
		s.Errorf("%.200s: the message does not start with the code %s: %s", operation, code, message)
	}
}

// sameJSON minds neither the order of keys nor how a string is escaped.
func (g guest) sameJSON(what, got, want string) {
	g.Helper()
	canonical := func(text string) string {
		var value any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&value); err != nil {
			g.Fatalf("%.200s: %v in %.500s", what, err, text)
		}
		return encode(value)
	}
	g.same(what, canonical(got), canonical(want))
}

func (g guest) same(what, got, want string) {
	g.Helper()
	if got == want {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	at = max(0, at-100)
	g.Errorf("%.200s, from byte %d:\n got %.400q\nwant %.400q", what, at, got[at:], want[at:])
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
