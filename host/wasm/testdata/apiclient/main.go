// Apiclient calls an API through net/http, as a client library would, and then
// searches its own memory for the key.
package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"runtime"
	"unsafe"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest"
	"github.com/wasmhost/wasmhost/abi/guest/guesthttp"
)

type input struct {
	Path string `json:"path"`
	Auth string `json:"auth,omitempty"`
	// Seek has texts to look for in memory, with one added to each byte.
	Seek []string `json:"seek,omitempty"`
}

type output struct {
	Reply string `json:"reply"`
	Found []bool `json:"found,omitempty"`
}

func init() {
	guest.Register(guest.Extension{
		Name: "apiclient",
		Needs: []guest.Need{
			{Grant: "net:{host}", Reason: "to call the API"},
			{Grant: "secret:TOKEN@{host}", Reason: "to sign in"},
			{Grant: "secret:KEY@{host}", Reason: "to sign in", Query: "key"},
		},
		Settings: []guest.Setting{{Name: "host", Required: true}},
	}, guest.Func("get", "Calls the API.", get))
}

func main() {}

func get(call *guest.Call, in input) (out output, err error) {
	request, err := http.NewRequest(http.MethodGet, "https://"+call.Settings["host"]+in.Path, nil)
	if err != nil {
		return out, err
	}
	switch in.Auth {
	case "bearer":
		request.Header.Set("Authorization", "Bearer "+call.Secrets["TOKEN"])
	case "basic":
		request.SetBasicAuth("user", call.Secrets["TOKEN"])
	case "query":
		request.URL.RawQuery = url.Values{"key": {call.Secrets["KEY"]}}.Encode()
	}
	response, err := guesthttp.Client().Do(request)
	if err != nil {
		call.Log(abi.LevelError, err.Error())
		return out, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	out.Reply = fmt.Sprint(response.Status, response.Request.URL, response.Header, string(body))
	call.Log(abi.LevelInfo, out.Reply)
	for _, disguised := range in.Seek {
		out.Found = append(out.Found, inMemory(disguised))
	}
	return out, err
}

// inMemory never spells out what it looks for, or it would find that.
func inMemory(disguised string) bool {
	memory := allMemory()
	for {
		i := bytes.IndexByte(memory, disguised[0]-1)
		if i < 0 || len(memory)-i < len(disguised) {
			return false
		}
		n := 1
		for n < len(disguised) && memory[i+n]+1 == disguised[n] {
			n++
		}
		if n == len(disguised) {
			return true
		}
		memory = memory[i+1:]
	}
}

// allMemory reaches from address 1 to the end of a block too large for any gap
// in the heap, for which memory had to grow.
func allMemory() []byte {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	top := make([]byte, stats.HeapIdle+1<<20)
	end := unsafe.Pointer(&top[len(top)-1])
	size := int(uintptr(end))
	return unsafe.Slice((*byte)(unsafe.Add(end, 1-size)), size)
}
