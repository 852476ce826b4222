package sandboxfs_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/wasmhost/wasmhost/sandboxfs"
)

func Example() {
	workspace, err := os.MkdirTemp("", "workspace")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(workspace)

	sandbox, err := sandboxfs.WorkspaceWrite.Context(workspace)
	if err != nil {
		log.Fatal(err)
	}
	files, err := sandboxfs.New(context.Background(), sandboxfs.Config{
		Dir:     workspace,
		Context: sandbox,
		Guest:   &sandboxfs.Guest{Grants: []sandboxfs.Entry{{Path: "notes.txt", Access: sandboxfs.Write}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer files.Close()

	for _, name := range []string{"notes.txt", "main.go", ".envrc"} {
		fmt.Println(files.WriteFile(name, []byte("hello"), 0o644))
	}
	// Output:
	// <nil>
	// write "main.go" denied: the extension has no write grant for it; to allow it: --allow write
	// write ".envrc" denied: .envrc is always read-only, because other programs run or obey what is in it; no flag allows it
}
