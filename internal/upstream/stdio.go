package upstream

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/internal/broker"
	"github.com/wasmhost/wasmhost/internal/shell"
)

// grace is how long a server has to exit, at each stage of being stopped.
const grace = 500 * time.Millisecond

// A process is a server that we started.
type process struct {
	command       *exec.Cmd
	stdin, stdout *os.File
	exited        chan struct{}
	stop          func()

	mu     sync.Mutex
	stderr []byte // its end
}

func (c *connection) startProcess() (_ sdk.Transport, err error) {
	server := c.link.Server
	p := &process{command: shell.Group(server.Command, server.Args...), exited: make(chan struct{})}
	// An environment that is nil would be ours.
	p.command.Env = append([]string{}, server.Env...)
	if server.SecretEnv != nil {
		secrets, err := server.SecretEnv(c.ctx)
		if err != nil {
			return nil, err
		}
		for name, value := range secrets {
			p.command.Env = append(p.command.Env, name+"="+value)
		}
		c.scrub = broker.Scrub(slices.Collect(maps.Values(secrets))...)
	}
	// The pipes are our own, since Wait would close those of package exec with output unread.
	var theirIn, theirOut *os.File
	if theirIn, p.stdin, err = os.Pipe(); err != nil {
		return nil, err
	}
	defer theirIn.Close()
	c.release = func() { p.stdin.Close(); p.stdout.Close() }
	if p.stdout, theirOut, err = os.Pipe(); err != nil {
		return nil, err
	}
	defer theirOut.Close()
	p.command.Stdin, p.command.Stdout, p.command.Stderr = theirIn, theirOut, p
	p.command.Dir, p.command.WaitDelay = server.Dir, grace/2
	if err := p.command.Start(); err != nil {
		return nil, fmt.Errorf("it cannot be started: %w", err)
	}
	go func() {
		_ = p.command.Wait() // explain reads the status
		// What it left behind would hold its output open, and calls would wait for that.
		shell.StopGroup(p.command, true)
		close(p.exited)
	}()
	p.stop = sync.OnceFunc(p.stopInStages)
	c.process = p
	// A write to a server that does not read ends only with the pipe.
	context.AfterFunc(c.ctx, p.stop)
	return &pipe{owner: c}, nil
}

func (p *process) exitsWithin(wait time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(wait):
		return false
	}
}

func (p *process) stopInStages() {
	p.stdin.Close()
	for _, force := range []bool{false, true} {
		if !p.exitsWithin(grace) {
			shell.StopGroup(p.command, force)
		}
	}
	<-p.exited
	p.stdout.Close()
}

// Write keeps the end of the server's standard error.
func (p *process) Write(data []byte) (int, error) {
	const keep = 64 << 10 // more than any key
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stderr = append(p.stderr, data...); len(p.stderr) > keep {
		// Whole lines go, so that no half of a secret stays.
		_, rest, _ := bytes.Cut(p.stderr[len(p.stderr)-keep:], []byte("\n"))
		p.stderr = bytes.Clone(rest)
	}
	return len(data), nil
}

// explain adds to a failure how the process ended, and its last words. They are
// scrubbed while they are whole, since a secret may have several lines.
func (p *process) explain(failure string, scrub func(string) string) string {
	if p.exitsWithin(grace/2) && p.command.ProcessState.ExitCode() > 0 {
		failure += fmt.Sprintf(" (%v)", p.command.ProcessState)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if lines := strings.Split(strings.TrimSpace(scrub(string(p.stderr))), "\n"); lines[0] != "" {
		failure += "; its last words: " + strings.Join(lines[max(0, len(lines)-3):], " | ")
	}
	return failure
}

// A pipe is the SDK's connection to a process, with each message also
// shown to the exchange that it belongs to.
type pipe struct {
	sdk.Connection
	owner *connection
}

func (t *pipe) Connect(ctx context.Context) (_ sdk.Connection, err error) {
	p := t.owner.process
	t.Connection, err = (&sdk.IOTransport{Reader: p.stdout, Writer: p.stdin, MaxLineLength: maxUpstreamMessage}).Connect(ctx)
	return t, err
}

func (t *pipe) Write(ctx context.Context, message jsonrpc.Message) error {
	c := t.owner
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		if x := exchangeOf(ctx); x != nil {
			c.mu.Lock()
			x.id = request.ID
			c.mu.Unlock()
		}
	}
	deaf := time.AfterFunc(c.link.Timeout, func() { c.fail(errors.New("it has stopped reading its input")) })
	defer deaf.Stop()
	return t.Connection.Write(ctx, message)
}

func (t *pipe) Read(ctx context.Context) (jsonrpc.Message, error) {
	for {
		message, err := t.Connection.Read(ctx)
		if _, garbled := errors.AsType[*json.SyntaxError](err); garbled {
			t.owner.fail(fmt.Errorf("it wrote something other than MCP on its standard output: %w", err))
		} else if errors.Is(err, io.EOF) {
			t.owner.fail(errors.New("it exited"))
		} else if err != nil && strings.Contains(err.Error(), "maximum line length") { // the SDK does not export it
			t.owner.fail(errUpstreamTooLarge)
		}
		if err != nil {
			return nil, err
		}
		if x := t.owner.addressee(message); x != nil {
			x.hear(message)
		}
		// The SDK would queue these without bound.
		if request, ok := message.(*jsonrpc.Request); !ok || request.Method != progressNotice && request.Method != logNotice {
			return message, nil
		}
	}
}

// addressee returns the exchange that a message on a pipe belongs to, or nil.
func (c *connection) addressee(message jsonrpc.Message) (found *exchange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	request, _ := message.(*jsonrpc.Request)
	if request != nil && request.Method == progressNotice {
		var news news
		_ = json.Unmarshal(request.Params, &news) // a malformed one has no token of ours
		return c.exchanges[news.Token]
	}
	for _, x := range c.exchanges {
		if response, ok := message.(*jsonrpc.Response); ok && response.ID == x.id {
			return x
		}
		// A log names no request. Of several calls, or after one that was given up, it may be another session's.
		if request != nil && request.Method == logNotice && x.emitter != nil {
			if found != nil || time.Since(c.abandoned) < c.link.Timeout {
				return nil
			}
			found = x
		}
	}
	return found
}
