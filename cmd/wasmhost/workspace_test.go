package main

import (
	"path/filepath"
	"testing"

	"github.com/wasmhost/wasmhost/internal/testguest"
)

func TestTheHomeFolderAndThoseAboveItAreNoWorkspace(t *testing.T) {
	above := t.TempDir()
	home, project := filepath.Join(above, "home"), filepath.Join(above, "home", "project")
	testguest.WriteFiles(t, project, map[string]string{"file": ""})
	for dir, want := range map[string]string{project: project, home: "", above: "", string(filepath.Separator): ""} {
		if got := inferWorkspace(dir, home); got != want {
			t.Errorf("%s gives %q", dir, got)
		}
	}
	if got := inferWorkspace(string(filepath.Separator), ""); got != "" {
		t.Errorf("with no home, the root gives %q", got)
	}
}
