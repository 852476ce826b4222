package builtin_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/builtin"
)

func TestTheEmbeddedGuestsAreThoseOfTheSource(t *testing.T) {
	for _, name := range builtin.Names {
		record, err := builtin.Read(name)
		if err != nil {
			t.Fatal(err)
		}
		if inputs, err := build.GoInputs(t.Context(), "../../guests/"+name); err != nil || inputs != record.Inputs {
			t.Errorf("%s is stale (%v): run go generate ./internal/builtin", name, err)
		}
		if code, err := builtin.Code(name); err != nil || fmt.Sprintf("sha256:%x", sha256.Sum256(code)) != record.Description.Digest {
			t.Errorf("%s does not have its digest (%v)", name, err)
		}
	}
}
