// Head returns the length that a HEAD request reports.
package main

import (
	"github.com/wasmhost/wasmhost/abi/guest"
	"github.com/wasmhost/wasmhost/abi/guest/guesthttp"
)

func length(_ *guest.Call, url string) (int64, error) {
	response, err := guesthttp.Client().Head(url)
	if err != nil {
		return 0, err
	}
	return response.ContentLength, response.Body.Close()
}

func init() { guest.Register(guest.Extension{Name: "head"}, guest.Custom("length", "", length)) }

func main() {}
