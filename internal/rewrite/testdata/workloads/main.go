// Workloads exports the functions of package work, and needs no host.
package main

import "github.com/wasmhost/wasmhost/internal/rewrite/testdata/workloads/work"

//go:wasmexport sha256
func exportSHA256() uint32 { return work.SHA256() }

//go:wasmexport flate
func exportFlate() uint32 { return work.Flate() }

//go:wasmexport sort
func exportSort() uint32 { return work.Sort() }

//go:wasmexport json
func exportJSON() uint32 { return work.JSON() }

func main() {}
