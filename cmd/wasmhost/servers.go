package main

import (
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost"
)

// dropUnrelatedServers spares a command that is about one tool the wait for MCP
// servers that cannot have it. A bare name that an extension has means that one.
func dropUnrelatedServers(h *wasmhost.Host, tool string) {
	servers := h.MCPServers()
	named := func(server wasmhost.MCPServer) bool {
		return strings.HasPrefix(tool, server.Name+".") || strings.HasPrefix(tool, server.Name+"__")
	}
	owned := func(loaded wasmhost.Loaded) bool { return owns(loaded, tool) }
	if strings.Contains(tool, ".") || slices.ContainsFunc(servers, named) || slices.ContainsFunc(h.Extensions(), owned) {
		for _, server := range slices.DeleteFunc(servers, named) {
			h.RemoveMCPServer(server.Name)
		}
	}
}
