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
	needInstalled(t, name, err)
	return path
}

func needInstalled(t testing.TB, name string, missing error) {
	t.Helper()
	if missing != nil && os.Getenv("CI") == "true" {
		t.Fatalf("%s: %v", name, missing)
	} else if missing != nil {
		t.Skipf("%s is not installed; .ci/run installs it", name)
	}
}
