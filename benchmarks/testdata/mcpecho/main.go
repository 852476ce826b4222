// Mcpecho is a plain server of the MCP Go SDK, with a native echo and nothing else.
package main

import (
	"context"
	"encoding/json"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type arguments struct {
	History bool   `json:"history"`
	Message string `json:"message"`
}

type result struct {
	Arguments arguments `json:"arguments"`
}

func main() {
	server := mcp.NewServer(&mcp.Implementation{Name: "mcpecho", Version: "1"}, nil)
	// As the SDK's documentation has it: typed, with both schemas checked.
	mcp.AddTool(server, &mcp.Tool{Name: "echo"}, func(_ context.Context, _ *mcp.CallToolRequest, in arguments) (*mcp.CallToolResult, result, error) {
		return nil, result{in}, nil
	})
	// The least that the SDK can do: nothing is decoded or checked, and the result is only text.
	server.AddTool(&mcp.Tool{Name: "raw_echo", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(request.Params.Arguments)}}}, nil
		})
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}
