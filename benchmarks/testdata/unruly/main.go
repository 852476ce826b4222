// Unruly is the soak's guest. Good calls and bad ones share its instances.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest"
)

type request struct {
	Op   string `json:"op"`
	Text string `json:"text,omitempty"`
}

var (
	used  bool
	hoard [][]byte
)

func recurse(depth int) int { return recurse(depth+1) + 1 } //nolint:staticcheck // on purpose

func do(call *guest.Call, r request) (string, error) {
	if used {
		return "", errors.New("an earlier call has left its mark")
	}
	used = true
	switch r.Op {
	case "shout":
		return strings.ToUpper(r.Text), nil
	case "read":
		data, err := os.ReadFile("file.txt")
		return string(data) + r.Text, err
	case "swap":
		key, value, _ := strings.Cut(r.Text, "=")
		store := call.Store(abi.ScopeSession)
		old, _, err := store.Get(key)
		return string(old), errors.Join(err, store.Set(key, []byte(value)))
	case "recall":
		value, _, err := call.Store(abi.ScopeStorage).Get("user")
		return string(value), err
	case "remember":
		return "kept", call.Store(abi.ScopeStorage).Set("user", []byte(r.Text))
	case "hang":
		call.Progress(0, 1, "hanging")
		time.Sleep(time.Hour)
	case "trap":
		go panic("a lost goroutine")
		time.Sleep(time.Hour)
	case "loop":
		call.Progress(0, 1, "looping")
		for used { //nolint:staticcheck // on purpose
		}
	case "hoard":
		for {
			block := make([]byte, 1<<20)
			for i := 0; i < len(block); i += 4096 {
				block[i] = 1
			}
			hoard = append(hoard, block)
		}
	case "recurse":
		return fmt.Sprint(recurse(0)), nil
	case "open":
		for {
			if _, err := os.Open("file.txt"); err != nil {
				return "", err
			}
		}
	case "escape":
		_, err := os.ReadFile("../outside.txt")
		return "", err
	}
	return "", errors.New("unknown op")
}

func init() {
	guest.Register(
		guest.Extension{Name: "unruly", Needs: []guest.Need{{Grant: "read"}, {Grant: "storage"}}},
		guest.Func("do", "Does as it is told.", do).Parallel(),
	)
}

func main() {}
