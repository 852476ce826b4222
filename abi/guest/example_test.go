package guest_test

import (
	"bytes"
	"errors"
	"os"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest"
)

// A whole extension. In a real one, this is the body of func init.
func Example() {
	type input struct {
		Path string `json:"path" jsonschema:"the file to count"`
	}
	count := func(_ *guest.Call, in input) (int, error) {
		text, err := os.ReadFile(in.Path)
		return len(bytes.Fields(text)), err
	}
	guest.Register(
		guest.Extension{Name: "words", Needs: []guest.Need{{Grant: "read", Reason: "to count the words in a file"}}},
		guest.Func("count", "Counts the words in a file.", count).ReadOnly(),
	)
}

func TestOutsideASandboxHostFunctionsSayThatThereIsNoHost(t *testing.T) {
	_, err := new(guest.Call).FS().ReadFile("file")
	if coded, ok := errors.AsType[*abi.Error](err); !ok || coded.Code != abi.CodeUnavailable {
		t.Errorf("got %v", err)
	}
}
