package build

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// GoInputs returns a hash of what goes into the guest in dir: the source of its
// own module's packages, and the versions of other modules. The version of Go
// is left out, so that the hash is the same on every machine.
func GoInputs(ctx context.Context, dir string) (string, error) {
	const format = `{{with .Module}}{{if .Main}}` +
		`{{range $.GoFiles}}file {{$.Dir}}/{{.}}{{"\n"}}{{end}}{{range $.EmbedFiles}}file {{$.Dir}}/{{.}}{{"\n"}}{{end}}` +
		`{{else}}module {{.Path}}@{{.Version}}{{end}}{{end}}`
	command := exec.CommandContext(ctx, "go", "list", "-deps", "-f", format, ".")
	command.Dir = dir
	command.Env = append(command.Environ(), GoEnv...)
	listing, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go list in %s: %w", dir, err)
	}
	sum := sha256.New()
	for line := range strings.Lines(string(listing)) {
		path, isFile := strings.CutPrefix(strings.TrimSpace(line), "file ")
		if !isFile {
			fmt.Fprint(sum, line)
			continue
		}
		source, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(sum, "%s %x\n", filepath.Base(path), sha256.Sum256(source))
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}
