// Package scaffold makes a new extension's project, with a copy of its SDK.
package scaffold

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/wasmhost/wasmhost/internal/build"
)

// Source has the SDKs, at their paths in the repository. The root package sets it.
var Source fs.FS

//go:embed template
var template embed.FS

// A Project says what to make.
type Project struct {
	Dir      string
	Language build.Language
	// Name is the extension's, by default that of Dir.
	Name string
	// Version is that of this program, which a Go project requires if it is a module's version.
	Version string
}

// nameForm is what a manifest, a Go module and a crate all take.
var nameForm = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)

// Create writes the project into a folder that is new or looks empty, and returns its name.
func Create(p Project) (name string, err error) {
	dir, err := filepath.Abs(p.Dir)
	if err != nil {
		return "", err
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	for _, entry := range entries {
		if entry.Name() != ".git" && entry.Name() != ".DS_Store" {
			return "", fmt.Errorf("the folder is not empty (it has %s): name a new one", entry.Name())
		}
	}
	if p.Name = cmp.Or(p.Name, filepath.Base(dir)); !nameForm.MatchString(p.Name) {
		return "", fmt.Errorf("%.80q cannot name an extension: give --name up to 64 letters, digits, _ or -, starting with a letter", p.Name)
	}
	d := draft{Project: p, files: map[string]string{}}
	switch p.Language {
	case build.LanguageGo:
		d.addGo()
	case build.LanguageRust:
		d.addRust()
	case build.LanguageC:
		d.addC()
	default:
		return "", fmt.Errorf("there is no SDK for %.40q: --lang takes go, rust or c", p.Language)
	}
	d.copy(template, "template/testdata", "testdata")
	if d.err != nil {
		return "", d.err
	}
	return p.Name, d.write(dir)
}

// A draft is a project's files by their paths, and the first error in gathering them.
type draft struct {
	Project
	files map[string]string
	err   error
}

const rustDependency = `wasmhost.version = "0.1"
wasmhost.path = "sdk" # remove this line to use the published SDK`

func (d *draft) addRust() {
	d.copy(Source, "sdk/rust/Cargo.toml", "sdk/Cargo.toml")
	d.copy(Source, "sdk/rust/src", "sdk/src")
	d.copy(Source, "LICENSE", "sdk/LICENSE")
	d.copy(Source, "sdk/rust/template", ".", d.renaming(`wasmhost = { path = ".." }`, rustDependency)...)
	d.addNotes("src/lib.rs", "/target\n",
		"The folder sdk is a copy of the Rust SDK. To use the published one, remove the `wasmhost.path` line of Cargo.toml.\n"+
			"Cargo fetches serde, serde_json and rmp-serde at the first build.")
}

func (d *draft) addC() {
	d.copy(Source, "sdk/c/wasmhost.h", "wasmhost.h")
	d.copy(Source, "sdk/c/template/hello.c", d.Name+".c", d.renaming()...)
	d.addNotes(d.Name+".c", "", "wasmhost.h is the whole SDK. Every .c file here is compiled, with any flags that compile_flags.txt has, one on a line.")
}

func (d *draft) addNotes(source, ignored, aboutSDK string) {
	d.copy(template, "template/README.md", "README.md", "{name}", d.Name, "{source}", source, "{sdk}", aboutSDK)
	d.files[".gitignore"] = "/*.wasm\n" + ignored
}

func (d *draft) renaming(others ...string) []string {
	return append(others, `"hello"`, `"`+d.Name+`"`)
}

// copy adds a file or a tree, without Go's tests, and with each old text replaced by the new one after it.
func (d *draft) copy(source fs.FS, from, to string, oldNew ...string) {
	d.err = cmp.Or(d.err, fs.WalkDir(source, from, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(name, "_test.go") || strings.Contains(name[len(from):], "/testdata/") {
			return err
		}
		text, err := fs.ReadFile(source, name)
		d.files[path.Join(to, name[len(from):])] = strings.NewReplacer(oldNew...).Replace(string(text))
		return err
	}))
}

func (d *draft) write(dir string) error {
	for name, text := range d.files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		_, err = file.WriteString(text)
		if err := cmp.Or(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}
