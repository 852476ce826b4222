// Workloads offers the functions of package work as tools.
package main

import (
	"github.com/wasmhost/wasmhost/abi/guest"
	"github.com/wasmhost/wasmhost/internal/rewrite/testdata/workloads/work"
)

func tool(name string, function func() uint32) guest.Tool {
	return guest.Func(name, "", func(*guest.Call, struct{}) (uint32, error) { return function(), nil })
}

func init() {
	guest.Register(guest.Extension{Name: "work"},
		tool("sha256", work.SHA256), tool("flate", work.Flate), tool("sort", work.Sort), tool("json", work.JSON))
}

func main() {}
