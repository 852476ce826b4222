package sandboxfs_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

func TestAGuestStaysInsideTheModelWhileDirectoriesAreSwappedForLinks(t *testing.T) {
	for tool, ops := range map[string][]string{
		"wasi": {"read", "list", "stat", "write", "mkdir", "remove", "rename", "link", "symlink", "touch"},
		"fs":   {"read", "list", "stat", "write", "mkdir", "remove", "remove_all", "copy", "append", "create", "patch"},
	} {
		succeeded := map[string]int{}
		for seed := range uint64(8) {
			t.Run(fmt.Sprint(tool, "/", seed), func(t *testing.T) {
				for op, n := range sandboxfs.CheckDoor(t, seed, ops, func(c sandboxfs.Config) sandboxfs.Door { return probeDoor(t, tool, c) }) {
					succeeded[op] += n
				}
			})
		}
		t.Log(tool, succeeded)
		if len(succeeded) > 0 && succeeded["read_often"]*succeeded["write"]*succeeded["remove"] == 0 {
			t.Errorf("%s: only %v succeeded, which shows too little", tool, succeeded)
		}
	}
}

func probeDoor(t *testing.T, tool string, c sandboxfs.Config) sandboxfs.Door {
	setup := testguest.Setup{Session: host.Config{Workspace: c.Dir, Context: &c.Context}}
	for _, grant := range c.Guest.Grants {
		setup.Binding.Allow = append(setup.Binding.Allow, string(grant.Access)+":"+grant.Path)
	}
	agent := testguest.Start(t, testguest.Load(t, "host/wasm/testdata/probe"), setup)
	return func(op, path, text string) (string, bool) {
		input, _ := json.Marshal(map[string]string{"op": op, "path": path, "text": text})
		result := agent.Call(tool, string(input))
		return result.Text(), result.Success
	}
}
