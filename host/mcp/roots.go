package mcp

import (
	"context"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	rootsInput   = "roots"
	rootsTimeout = 10 * time.Second
)

// settleRoot learns the client's first root, once, before its first call: that
// is the only request in which the sessionless protocol lets a server ask. If
// it returns a result, the client will answer it and call again.
//
//nolint:staticcheck // Roots are deprecated, and still how most clients name their project.
func (s *session) settleRoot(ctx context.Context, request *sdk.CallToolRequest) *sdk.CallToolResult {
	s.mu.Lock()
	known := s.rootKnown
	s.mu.Unlock()
	if known {
		return nil
	}
	roots, _ := request.Params.InputResponses[rootsInput].(*sdk.ListRootsResult)
	if can := request.ClientCapabilities(); roots == nil && can != nil && can.RootsV2 != nil {
		if isSessionless(request) {
			return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{rootsInput: &sdk.ListRootsParams{}}}
		}
		asking, cancel := context.WithTimeout(ctx, rootsTimeout)
		defer cancel()
		// A client that does not answer has no root.
		if roots, _ = request.Session.ListRoots(asking, nil); ctx.Err() != nil {
			return failure(context.Cause(ctx))
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.rootKnown && roots != nil && len(roots.Roots) > 0 && roots.Roots[0] != nil {
		// A session that has only listed its tools has nothing to lose.
		if s.root = folderOf(roots.Roots[0].URI); s.root != "" && s.turn != nil {
			s.turn.Session().Close()
			s.turn = nil
		}
	}
	s.rootKnown = true
	return nil
}

// folderOf returns the path of a file URI on this machine, or "".
func folderOf(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "file" || parsed.Host != "" && parsed.Host != "localhost" {
		return ""
	}
	// Windows has /C:/dir.
	for _, path := range []string{parsed.Path, strings.TrimPrefix(parsed.Path, "/")} {
		if path = filepath.FromSlash(path); filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
	}
	return ""
}
