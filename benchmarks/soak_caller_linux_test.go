package benchmarks

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const withSessions, sessionless = "2025-11-25", "2026-07-28"

// A caller speaks MCP over HTTP by hand, so that it can also do so wrongly.
type caller struct {
	server           *soaked
	user             int
	version, session string
	// id is that of the last request.
	id int
}

// request returns a POST with the caller's headers, and further pairs of name and value.
func (c *caller) request(ctx context.Context, body string, headers ...string) *http.Request {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+c.server.address+"/mcp", strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	headers = append([]string{
		"Authorization", "Bearer " + tokenOf(c.user), "Content-Type", "application/json", "Accept", "application/json, text/event-stream",
		"Mcp-Protocol-Version", c.version, "Mcp-Session-Id", c.session,
	}, headers...)
	for i := 0; i < len(headers); i += 2 {
		if headers[i+1] != "" {
			request.Header.Set(headers[i], headers[i+1])
		}
	}
	return request
}

// rpc returns a request whose params have those members, each after a comma.
func (c *caller) rpc(ctx context.Context, method, members string, headers ...string) *http.Request {
	c.id++
	meta := fmt.Sprintf(`"progressToken":%d`, c.id)
	if c.version == sessionless {
		meta += `,"io.modelcontextprotocol/protocolVersion":"` + sessionless + `","io.modelcontextprotocol/clientCapabilities":{}`
	}
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{"_meta":{%s}%s}}`, c.id, method, meta, members)
	return c.request(ctx, body, append(headers, "Mcp-Method", method)...)
}

func (c *caller) toolCall(ctx context.Context, tool, arguments string, headers ...string) *http.Request {
	return c.rpc(ctx, "tools/call", fmt.Sprintf(`,"name":%q,"arguments":%s`, tool, arguments), append(headers, "Mcp-Name", tool)...)
}

// order returns a call of the guest.
func (c *caller) order(ctx context.Context, op, text string, headers ...string) *http.Request {
	return c.toolCall(ctx, "unruly__do", fmt.Sprintf(`{"op":%q,"text":%q}`, op, text), headers...)
}

// exchange returns the whole answer, which must have that status and hold part.
func (c *caller) exchange(request *http.Request, status int, part string) (http.Header, []byte, error) {
	response, err := c.server.client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode != status || !bytes.Contains(body, []byte(part))) {
		err = fmt.Errorf("got %s, and not %d with %q: %.600s", response.Status, status, part, body)
	}
	return response.Header, body, err
}

func (c *caller) expect(request *http.Request, status int, part string) error {
	_, _, err := c.exchange(request, status, part)
	return err
}

// gets checks that a call succeeds with exactly that text.
func (c *caller) gets(ctx context.Context, op, text, want string) error {
	_, body, err := c.exchange(c.order(ctx, op, text), http.StatusOK, "")
	if err != nil {
		return err
	}
	if _, data, streamed := bytes.Cut(body, []byte("\ndata: ")); streamed {
		body = data
	}
	var answer struct {
		ID     int
		Result struct {
			IsError bool
			Content []struct{ Text string }
		}
	}
	err = json.Unmarshal(body, &answer)
	if result := answer.Result; err != nil || answer.ID != c.id || result.IsError || len(result.Content) != 1 || result.Content[0].Text != want {
		return fmt.Errorf("request %d should give %.60q, and gave %.600s", c.id, want, body)
	}
	return nil
}

// begin sends a request, and returns its stream once that has had a line with part.
func (c *caller) begin(request *http.Request, part string) (io.ReadCloser, error) {
	response, err := c.server.client.Do(request)
	if err != nil {
		return nil, err
	}
	for lines := bufio.NewScanner(response.Body); response.StatusCode == http.StatusOK && lines.Scan(); {
		if strings.Contains(lines.Text(), part) {
			return response.Body, nil
		}
	}
	response.Body.Close()
	return nil, fmt.Errorf("got %s, and no %q", response.Status, part)
}

// connect opens a session if the protocol has them, and lists the tools.
func (c *caller) connect(ctx context.Context) error {
	if c.version == withSessions {
		hello := `,"protocolVersion":"` + withSessions + `","capabilities":{},"clientInfo":{"name":"soak","version":"1"}`
		header, _, err := c.exchange(c.rpc(ctx, "initialize", hello), http.StatusOK, "serverInfo")
		if err != nil {
			return err
		}
		c.session = header.Get("Mcp-Session-Id")
		if err := c.expect(c.request(ctx, `{"jsonrpc":"2.0","method":"notifications/initialized"}`), http.StatusAccepted, ""); err != nil {
			return err
		}
	}
	return c.expect(c.rpc(ctx, "tools/list", ""), http.StatusOK, "unruly__do")
}

// listen opens the stream of news, which keeps the session alive.
func (c *caller) listen(ctx context.Context) (io.ReadCloser, error) {
	if c.version == sessionless {
		return c.begin(c.rpc(ctx, "subscriptions/listen", `,"notifications":{"toolsListChanged":true}`), "acknowledged")
	}
	request := c.request(ctx, "")
	request.Method = http.MethodGet
	return c.begin(request, "")
}
