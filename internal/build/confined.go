package build

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/wasmhost/wasmhost/internal/files"
)

const sdkModule = "github.com/wasmhost/wasmhost"

// ConfinedGo is like [Go], for a stranger's source. All that goes into the guest
// comes from beneath root, from the user's module proxy or from a clone of the
// SDK. An empty root stands for the folder of the nearest go.mod.
func ConfinedGo(ctx context.Context, dir, root, cacheDir string) ([]byte, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	if err := hasGoSource(dir); err != nil {
		return nil, err
	}
	// A go.work names folders anywhere, and makes the go command write go.work.sum.
	env := []string{"GOWORK=off", "GO111MODULE=on", "GOFLAGS=-buildvcs=false -pgo=off"}
	answer, err := runGo(ctx, dir, env, "env", "-json", "GOMOD", "GOPROXY")
	if err != nil {
		return nil, err
	}
	var settings struct{ GOMOD, GOPROXY string }
	if err := json.Unmarshal(answer, &settings); err != nil {
		return nil, err
	}
	if root, err = filepath.EvalSymlinks(cmp.Or(root, filepath.Dir(settings.GOMOD))); err != nil {
		return nil, err
	}
	if goMod, _ := filepath.EvalSymlinks(settings.GOMOD); settings.GOMOD == os.DevNull || !beneath(root, goMod) {
		return nil, errors.New("the source has no go.mod of its own: its author must run `go mod init`")
	}
	env = append(env, "GOPROXY="+withoutDirect(settings.GOPROXY))
	listing, err := runGo(ctx, dir, env, "list", "-deps", "-json=ImportPath,Standard,Dir,Module,GoFiles,EmbedFiles,SFiles,SysoFiles", ".")
	if err != nil {
		return nil, err
	}
	for packages := json.NewDecoder(bytes.NewReader(listing)); packages.More(); {
		var p goPackage
		if err := packages.Decode(&p); err != nil {
			return nil, err
		}
		if err := p.confine(root); err != nil {
			return nil, err
		}
	}
	return goBuild(ctx, dir, cacheDir, env...)
}

// withoutDirect keeps a go.mod from sending git, or a request, to a host of its choice.
func withoutDirect(proxies string) string {
	proxies = strings.Join(strings.Fields(proxies), "") // the go command allows spaces around each
	before, _, _ := strings.Cut(","+strings.ReplaceAll(proxies, "|direct", ",direct"), ",direct")
	return cmp.Or(strings.TrimPrefix(before, ","), "off")
}

type goPackage struct {
	ImportPath, Dir                        string
	Standard                               bool
	Module                                 goModule
	GoFiles, EmbedFiles, SFiles, SysoFiles []string
}

type goModule struct {
	Path, Version, GoMod string
	Replace              *goModule
}

func (p goPackage) confine(root string) error {
	if p.Standard {
		return nil
	}
	if len(p.SFiles)+len(p.SysoFiles) > 0 {
		return fmt.Errorf("package %s has assembly or object files, which can include any file of this machine: install a built .wasm file instead", p.ImportPath)
	}
	if !beneath(root, p.Dir) && p.Module.isPublished() {
		return nil
	}
	for _, name := range slices.Concat(p.GoFiles, p.EmbedFiles) {
		path, err := filepath.EvalSymlinks(filepath.Join(p.Dir, name))
		if err != nil {
			return err
		}
		if !beneath(root, path) {
			return fmt.Errorf("package %s takes %s from outside the source, by a link or a replace directive: if that is meant, install a built .wasm file instead", p.ImportPath, path)
		}
	}
	return nil
}

// isPublished reports whether the module came from a proxy, or is the SDK.
func (m goModule) isPublished() bool {
	if m.Replace == nil || m.Replace.Version != "" {
		return m.Version != ""
	}
	text, err := files.Read(m.Replace.GoMod, 1<<20)
	return err == nil && m.Path == sdkModule && modfile.ModulePath(text) == sdkModule
}

func beneath(root, path string) bool {
	relative, err := filepath.Rel(root, path)
	return err == nil && filepath.IsLocal(relative)
}
