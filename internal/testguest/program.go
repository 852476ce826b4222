package testguest

import (
	"os"
	"os/exec"
	"testing"
)

// Program returns the path of a program that .ci/run installs. Where it is
// missing the test is skipped, or in CI fails.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("%s is not installed; .ci/run installs it", name)
	}
	return path
}
