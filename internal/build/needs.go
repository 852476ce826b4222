package build

import (
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/grant"
	"github.com/wasmhost/wasmhost/internal/rewrite"
	"github.com/wasmhost/wasmhost/internal/wasi"
)

// takes lists what is of no use without a kind of grant. The functions of the
// stores are not here, since only one scope takes a grant.
var takes = []struct {
	kind             grant.Kind
	example          string
	host, wasi, inGo string
}{
	{
		grant.Read, "read", "fs_canonicalize fs_read fs_stat fs_list", "path_open",
		"os.DirFS os.Lstat os.Open os.OpenFile os.OpenInRoot os.OpenRoot os.ReadDir os.ReadFile os.Readlink os.Stat filepath.EvalSymlinks filepath.Glob filepath.Walk filepath.WalkDir",
	},
	{
		grant.Write, "write", "fs_write fs_mkdir fs_remove fs_copy",
		"path_create_directory path_link path_remove_directory path_rename path_symlink path_unlink_file",
		"os.Chtimes os.CopyFS os.Create os.CreateTemp os.Link os.Mkdir os.MkdirAll os.MkdirTemp os.Remove os.RemoveAll os.Rename os.Symlink os.Truncate os.WriteFile",
	},
	{grant.Net, "net:HOST", "http", "", ""},
	{grant.History, "history", "history", "", ""},
	{grant.Storage, "storage", "", "", "abi.ScopeStorage"},
}

// undeclared names each kind of grant that the guest has code for, and that its
// manifest does not ask for.
func undeclared(ctx context.Context, dir string, code []byte, manifest *abi.Manifest) (warnings []string, err error) {
	info, err := rewrite.Inspect(code)
	if err != nil {
		return nil, err
	}
	// Go's runtime links WASI's file calls into every guest, and its libraries
	// link much of package os. So what counts there is the author's own source.
	var inSource map[string]string
	if language, _ := LanguageOf(dir); language == LanguageGo {
		if inSource, err = importedNames(ctx, dir); err != nil {
			return nil, err
		}
	}
	for _, t := range takes {
		var signs []string
		for _, imported := range info.Imports {
			names := t.host
			if imported.Module == wasi.ModuleName {
				if names = t.wasi; inSource != nil {
					continue
				}
			}
			if slices.Contains(strings.Fields(names), imported.Name) {
				signs = append(signs, "imports "+imported.Name)
			}
		}
		for name := range strings.FieldsSeq(t.inGo) {
			if place := inSource[name]; place != "" {
				signs = append(signs, fmt.Sprintf("uses %s (%s)", name, place))
			}
		}
		if len(signs) > 0 && !asksFor(manifest, t.kind) {
			warnings = append(warnings, fmt.Sprintf("the guest %s, and its manifest has no %s grant: once installed it will be denied, unless you add %q to its needs",
				signs[0], t.kind, t.example))
		}
	}
	return warnings, nil
}

func asksFor(manifest *abi.Manifest, kind grant.Kind) bool {
	return slices.ContainsFunc(manifest.Needs, func(need abi.Need) bool {
		word, _, _ := strings.Cut(strings.TrimSpace(need.Grant), ":")
		return grant.Kind(word) == kind || kind == grant.Read && grant.Kind(word) == grant.Write
	})
}

// importedNames returns where the guest's own module uses each name of another
// package, such as os.Open.
func importedNames(ctx context.Context, dir string) (map[string]string, error) {
	// For a guest inside the SDK's own module, the SDK does not count.
	const ownFiles = `{{if and .Module .Module.Main (not (and .DepOnly (eq .Module.Path "` + sdkModule + `")))}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	listing, err := runGo(ctx, dir, nil, "list", "-deps", "-f", ownFiles, ".")
	if err != nil {
		return nil, err
	}
	uses, places := map[string]string{}, token.NewFileSet()
	for path := range strings.Lines(string(listing)) {
		if path = strings.TrimSpace(path); path == "" {
			continue
		}
		file, err := parser.ParseFile(places, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		packages := map[string]string{}
		for _, spec := range file.Imports {
			name := filepath.Base(strings.Trim(spec.Path.Value, "`\""))
			if spec.Name != nil {
				packages[spec.Name.Name] = name
			} else {
				packages[name] = name
			}
		}
		for node := range ast.Preorder(file) {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				if from, ok := selector.X.(*ast.Ident); ok && packages[from.Name] != "" {
					uses[packages[from.Name]+"."+selector.Sel.Name] = fmt.Sprintf("%s:%d", filepath.Base(path), places.Position(node.Pos()).Line)
				}
			}
		}
	}
	return uses, nil
}
