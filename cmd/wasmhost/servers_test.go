package main

import "github.com/wasmhost/wasmhost/internal/testupstream"

// In scripts, `wasmhost -be-an-mcp-server MODE` is a server to configure.
func init() { testupstream.Main() }
