package embedded_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"

	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/embedded"
)

func TestTheEmbeddedGuestsAreThoseOfTheSource(t *testing.T) {
	for name, holder := range map[string]string{"echo": "../builtin", "imagegen": "../builtin", "javascript": "../../host/codemode"} {
		record, err := embedded.Read(os.DirFS(holder), name)
		if err != nil {
			t.Fatal(err)
		}
		if inputs, err := build.GoInputs(t.Context(), "../../guests/"+name); err != nil || inputs != record.Inputs {
			t.Errorf("%s is stale (%v): run go generate ./...", name, err)
		}
		if code, err := embedded.Code(os.DirFS(holder), name); err != nil || fmt.Sprintf("sha256:%x", sha256.Sum256(code)) != record.Description.Digest {
			t.Errorf("%s does not have its digest (%v)", name, err)
		}
	}
}
