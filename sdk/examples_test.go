// Package sdk tests the templates and examples of the Rust and C SDKs.
package sdk

import (
	"path/filepath"
	"testing"

	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/cases"
	"github.com/wasmhost/wasmhost/internal/testguest"
)

func eachLanguage(t *testing.T, test func(t *testing.T, dir string)) {
	for _, language := range []build.Language{build.LanguageRust, build.LanguageC} {
		t.Run(string(language), func(t *testing.T) {
			testguest.Toolchain(t, language)
			test(t, "sdk/"+string(language))
		})
	}
}

func TestATemplateGreets(t *testing.T) {
	eachLanguage(t, func(t *testing.T, dir string) {
		agent := testguest.Start(t, testguest.Load(t, dir+"/template"), testguest.Setup{})
		if got := agent.OK("greet", `{"name":"Zo\u00eb %s"}`); got != "Hello, Zoë %s!" {
			t.Errorf("got %q", got)
		}
		agent.Fails("greet", `{"name":1}`, "name")
	})
}

func TestAnExampleDoesWhatItsCasesExpect(t *testing.T) {
	eachLanguage(t, func(t *testing.T, dir string) {
		found, err := cases.Find(filepath.Join(testguest.Root(), dir, "example"))
		if err != nil {
			t.Fatal(err)
		}
		runner := cases.Runner{Module: testguest.Load(t, dir+"/example")}
		for _, c := range found {
			if report, err := runner.Run(t.Context(), c); err != nil || report.Diff != "" {
				t.Errorf("%s: %v\n%s%s", c.Name(), err, report.Diff, report.Log)
			}
		}
	})
}
