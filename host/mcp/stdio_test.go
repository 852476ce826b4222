package mcp_test

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
)

const initializeLine = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"raw","version":"1"}}}`

func callLine(id int, tool string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q}}`, id, tool)
}

// A wire is a client that writes lines as they are given.
type wire struct {
	streams
	t     *testing.T
	lines chan string
}

func (w *world) wire(t *testing.T) wire {
	c := w.rawWire(t)
	c.exchange("\uFEFF"+initializeLine+"\r", `"protocolVersion":"2025-06-18"`)
	return c
}

func (w *world) rawWire(t *testing.T) wire {
	c := wire{w.serveStreams(t), t, make(chan string, 100)}
	go func() {
		defer close(c.lines)
		for scanner := bufio.NewScanner(c.out); scanner.Scan(); {
			c.lines <- scanner.Text()
		}
	}()
	return c
}

func (c wire) send(line string) {
	c.t.Helper()
	_, err := io.WriteString(c.in, line+"\n")
	noError(c.t, err)
}

func (c wire) expect(part string) {
	c.t.Helper()
	if line := soon(c.t, c.lines); !strings.Contains(line, part) {
		c.t.Errorf("the next line lacks %s: %.300s", part, line)
	}
}

func (c wire) exchange(line, part string) {
	c.t.Helper()
	c.send(line)
	c.expect(part)
}

func TestABadLineIsAnsweredAndTheNextIsServed(t *testing.T) {
	w := newWorld(t)
	w.config.MaxMessage = 100_000
	c := w.wire(t)
	for line, part := range map[string]string{
		`{"jsonrpc":"2.0","id":1,"method":"ping"`:           `"id":null,"error":{"code":-32700`,
		`{"jsonrpc":"2.0","id":1,"method":"ping"} and more`: `-32700`,
		"\xff\xfe{\x00":                             `-32700`,
		strings.Repeat("[", 50_000):                 `-32700`,
		`{"id":7,"method":"ping"}`:                  `"id":7,"error":{"code":-32600`,
		`{"jsonrpc":"2.0","id":{},"method":"ping"}`: `"id":null,"error":{"code":-32600`,
		`42`:                            `-32600`,
		`[` + callLine(1, "echo") + `]`: `batches are not supported`,
		`{"jsonrpc":"2.0","id":1,"method":"nothing"}`:                     `-32601`,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call"}`:                  `-32600`,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":[1]}`:     `-32602`,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{}}`:      `-32602`,
		`{"jsonrpc":"2.0","id":1,"method":"tools/list","params":null}`:    `"tools":[`,
		callLine(1, strings.Repeat("x", 1_000_000)):                       `serve.max_message`,
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"a":1}}`: `"error"`,
	} {
		c.exchange(line, part)
		c.exchange("\r\n \n"+callLine(2, "test_simple_text"), `"id":2,"result":{"content":[{"type":"text","text":"done"}]`)
	}
}

func TestWhatAGuestPrintsIsALogMessage(t *testing.T) {
	c := newWorld(t).wire(t)
	c.exchange(callLine(1, "noisy"), `"text":"done"`)
	c.exchange(`{"jsonrpc":"2.0","id":2,"method":"logging/setLevel","params":{"level":"debug"}}`, `"id":2,"result"`)
	c.exchange(callLine(3, "noisy"), `"method":"notifications/message","params":{"data":"{\"jsonrpc\"`)
	c.expect(`"id":3,"result"`)
}

func TestRequestsPastTheLimitAreRefusedAndACancellationStillGetsIn(t *testing.T) {
	w := newWorld(t)
	w.config.MaxCalls = 1
	c := w.wire(t)
	c.send(callLine(1, "block"))
	soon(t, w.blocking)
	c.exchange(callLine(2, "test_simple_text"), "serve.max_calls")
	c.exchange(callLine(1, "test_simple_text"), "has that id already")
	c.exchange(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`, "aborted")
	c.exchange(callLine(3, "test_simple_text"), `"text":"done"`)
}

func TestAServerThatStopsAnswersItsCallsFirst(t *testing.T) {
	for name, stop := range map[string]func(wire){"told to": func(c wire) { c.stop() }, "at the end of input": func(c wire) { c.in.Close() }} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c := w.wire(t)
			c.send(callLine(1, "block"))
			soon(t, w.blocking)
			stop(c)
			select {
			case err := <-c.served:
				t.Fatalf("it stopped at once, with %v", err)
			case <-time.After(100 * time.Millisecond):
			}
			close(w.unblock)
			c.expect(`"text":"unblocked"`)
			noError(t, soon(t, c.served))
		})
	}
}

func TestTheCallsOfAClientThatVanishesAreAborted(t *testing.T) {
	w := newWorld(t)
	w.config.DrainTimeout = time.Millisecond
	c := w.wire(t)
	c.send(callLine(1, "block"))
	soon(t, w.blocking)
	c.in.Close()
	c.out.Close()
	if soon(t, w.ended) == nil {
		t.Error("the call was not aborted")
	}
	noError(t, soon(t, c.served))
}

func TestAHandshakeThatOffersTheNewProtocolIsServedInTheAgreedOne(t *testing.T) {
	w := newWorld(t)
	w.config.Workspace = func(string) string { return "" }
	c := w.rawWire(t)
	offer := strings.NewReplacer("2025-06-18", newProtocol, `"capabilities":{}`, `"capabilities":{"roots":{}}`)
	c.exchange(offer.Replace(initializeLine), `"protocolVersion":"`+oldProtocol+`"`)
	c.exchange(callLine(7, "test_simple_text"), `"id":1,"method":"roots/list"`)
	if !t.Failed() {
		c.exchange(`{"jsonrpc":"2.0","id":1,"result":{"roots":[]}}`, `"text":"done"`)
	}
}
