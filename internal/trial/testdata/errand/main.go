// Errand is an author's extension that uses a little of everything.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unsafe"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest"
)

// steps has lines such as "read a.txt" and "rename a.txt b.txt".
func steps(call *guest.Call, script string) (string, error) {
	var results []string
	var failures error
	for line := range strings.Lines(script) {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		first, second, _ := strings.Cut(rest, " ")
		result, err := step(call, verb, first, second)
		if failures = errors.Join(failures, err); result != "" {
			results = append(results, result)
		}
	}
	return strings.Join(results, "\n"), failures
}

func step(call *guest.Call, verb, first, second string) (result string, err error) {
	switch verb {
	case "read":
		text, err := os.ReadFile(first)
		return string(text), err
	case "stat":
		_, err = os.Stat(first)
	case "list":
		entries, err := os.ReadDir(first)
		return fmt.Sprint(len(entries)), err
	case "write":
		err = os.WriteFile(first, []byte(second), 0o644)
	case "mkdir":
		err = os.MkdirAll(first, 0o755)
	case "fs_mkdir":
		err = call.FS().MkdirAll(first)
	case "canonicalize":
		if first, err = call.FS().Canonicalize(first); err == nil {
			return step(call, "read", first, "")
		}
	case "remove":
		err = os.Remove(first)
	case "rename":
		err = os.Rename(first, second)
	case "copy":
		err = call.FS().Copy(first, second)
	case "GET", "POST":
		return fetch(call, abi.HTTPRequest{Method: verb, URL: first, Body: []byte(second)})
	case "history":
		items, err := call.History(0, 10)
		return fmt.Sprintf("%s", items), err
	case "count":
		err = call.Store(abi.ScopeStorage).Update("count", func(old []byte) ([]byte, error) {
			result = string(old) + "I"
			return []byte(result), nil
		})
	case "start":
		err = call.Started(guest.Item{ID: first, Kind: "errand"})
	case "complete":
		err = call.Completed(guest.Item{ID: first, Kind: "errand", Payload: map[string]string{"note": second}})
	case "log":
		call.Log(abi.LevelInfo, first)
	case "where":
		return os.Getwd()
	case "setting":
		return call.Settings[first], nil
	case "grow":
		return fmt.Sprint(len(strings.Repeat("x", 20<<20))), nil
	case "trap":
		return fmt.Sprint(readFarAway()), nil
	case "panic":
		giveUp()
	default:
		err = errors.New("no such step: " + verb)
	}
	return result, err
}

func fetch(call *guest.Call, request abi.HTTPRequest) (string, error) {
	if strings.HasSuffix(request.URL, "/private") {
		request.Headers = map[string][]string{"Authorization": {"Bearer " + call.Secrets["TOKEN"]}}
	}
	response, err := call.HTTP(request)
	return fmt.Sprintf("%d %s", response.Status, response.Body), err
}

var near byte

//go:noinline
func readFarAway() byte { return *(*byte)(unsafe.Add(unsafe.Pointer(&near), 1<<30)) }

//go:noinline
func giveUp() { panic("no way") }

type picture struct{}

func (picture) Content() []guest.Part {
	return []guest.Part{guest.Text("a picture"), guest.Image("image/png", []byte("\x89PNG\r\n\x1a\n"))}
}

func init() {
	guest.Register(
		guest.Extension{
			Name: "errand", Version: "1.0.0",
			Needs: []guest.Need{
				{Grant: "write"}, {Grant: "net:api.example.com"}, {Grant: "secret:TOKEN@api.example.com"}, {Grant: "history"}, {Grant: "storage"},
			},
			Settings: []guest.Setting{{Name: "color"}},
		},
		guest.Custom("steps", "Does as it is told.", steps),
		guest.Func("mirror", "Returns its arguments.", func(_ *guest.Call, in map[string]any) (map[string]any, error) { return in, nil }),
		guest.Func("draw", "Returns an image.", func(*guest.Call, struct{}) (picture, error) { return picture{}, nil }),
	)
}

func main() {}
