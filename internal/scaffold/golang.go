package scaffold

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"
)

// guestLibraries are the modules that abi imports from. This program links them
// too, so building it has put them in the module cache.
var guestLibraries = []string{"github.com/google/jsonschema-go", "github.com/philhofer/fwd", "github.com/tinylib/msgp"}

// firstVersion is required by the projects of a program that does not know its own.
const firstVersion = "v0.1.0"

func (d *draft) addGo() {
	d.copy(Source, "abi", "sdk/abi")
	d.copy(Source, "internal/infer", "sdk/internal/infer")
	d.copy(Source, "LICENSE", "sdk/LICENSE")
	d.copy(template, "template/go", ".", d.renaming()...)
	d.addNotes("main.go", "", "The folder sdk is a copy of the Go SDK. To use the published one, remove the `replace` line of go.mod and run `go mod tidy`.")
	d.err = cmp.Or(d.err, d.addModules())
}

// addModules pins what this program was built with, so that nothing is looked up.
func (d *draft) addModules() error {
	text, err := fs.ReadFile(Source, "go.mod")
	if err != nil {
		return err
	}
	own, err := modfile.ParseLax("go.mod", text, nil)
	if err != nil {
		return err
	}
	sums, err := fs.ReadFile(Source, "go.sum")
	if err != nil {
		return err
	}
	libraries := "require (\n"
	slices.SortFunc(own.Require, func(a, b *modfile.Require) int { return cmp.Compare(a.Mod.Path, b.Mod.Path) })
	for _, required := range own.Require {
		if m := required.Mod; slices.Contains(guestLibraries, m.Path) {
			libraries += fmt.Sprintf("\t%s %s // indirect\n", m.Path, m.Version)
			for line := range strings.Lines(string(sums)) {
				if pin := m.Path + " " + m.Version; strings.HasPrefix(line, pin+" ") || strings.HasPrefix(line, pin+"/go.mod ") {
					d.files["go.sum"] += line
				}
			}
		}
	}
	libraries += ")\n"
	sdk, version := own.Module.Mod.Path, cmp.Or(semver.Canonical(d.Version), firstVersion)
	d.files["sdk/go.mod"] = fmt.Sprintf("module %s\n\ngo %s\n\n%s", sdk, own.Go.Version, libraries)
	// A bare name could be that of a standard package.
	d.files["go.mod"] = fmt.Sprintf("module example.com/%s\n\ngo %s\n\nrequire %s %s\n\n%s\nreplace %[3]s => ./sdk // remove this line to use the published SDK\n",
		d.Name, own.Go.Version, sdk, version, libraries)
	return nil
}
