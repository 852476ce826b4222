package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/jsonio"
)

// afterInput is how long calls may go on once the input has ended. A script
// that pipes in a request wants its answer; a client that has died does not.
const afterInput = 10 * time.Second

// Serve serves one client, with a JSON-RPC message on each line of in and out.
// A bad line is answered with an error, and the next is read.
//
// It returns when ctx or the input ends, after the calls in flight. A read of
// in may then still be waiting.
func Serve(ctx context.Context, config Config, in io.Reader, out io.Writer) error {
	completed, err := config.completed()
	if err != nil {
		return err
	}
	stopping, stop := context.WithCancel(ctx)
	defer stop()
	s := newSession(stopping, completed, "", "")
	defer s.close()
	conn := &lines{
		config: completed, out: out, calls: newCallGate(completed), pending: map[jsonrpc.ID]bool{},
		incoming: make(chan jsonrpc.Message), closed: make(chan struct{}),
	}
	peer, err := s.server.Connect(context.WithoutCancel(ctx), conn, nil)
	if err != nil {
		return err
	}
	inputEnded := make(chan error, 1)
	go func() { inputEnded <- conn.readAll(in) }()

	patience := completed.DrainTimeout
	select {
	case <-ctx.Done():
	case <-conn.closed:
		patience = 0
	case err = <-inputEnded:
		patience = min(patience, afterInput)
	}
	stop()
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if aborted := conn.calls.drain(draining); aborted != nil && ctx.Err() != nil {
		err = aborted
	}
	s.close()
	_ = conn.Close()
	// The last answer may still be on its way, to a client that may never read it.
	ended := make(chan struct{})
	go func() { _ = peer.Wait(); close(ended) }()
	select {
	case <-ended:
	case <-time.After(afterInput):
	}
	return err
}

// lines is the SDK's connection. The SDK's own ends at the first bad line, and
// drops the answers of calls in flight when it is closed.
type lines struct {
	config   *Config
	calls    *gate
	incoming chan jsonrpc.Message
	closed   chan struct{}
	closing  sync.Once

	writing sync.Mutex
	out     io.Writer

	mu sync.Mutex
	// pending has the requests that are not answered yet, and whether each is in the gate.
	pending map[jsonrpc.ID]bool
}

func (l *lines) Connect(context.Context) (sdk.Connection, error) { return l, nil }

func (l *lines) SessionID() string { return "" }

func (l *lines) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (l *lines) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-l.incoming:
		return message, nil
	case <-l.closed:
		return nil, io.EOF
	}
}

func (l *lines) readAll(in io.Reader) error {
	reader := bufio.NewReaderSize(in, 64<<10)
	for {
		line, tooLong, err := readLine(reader, l.config.MaxMessage)
		if tooLong {
			l.refuse(jsonrpc.ID{}, jsonrpc.CodeInvalidRequest, l.config.tooLarge())
		} else if message := l.admit(line); message != nil {
			select {
			case l.incoming <- message:
			case <-l.closed:
				return nil
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading from the client: %w", err)
		}
	}
}

// readLine skips a line past the limit without holding it.
func readLine(reader *bufio.Reader, limit int64) (line []byte, tooLong bool, err error) {
	for {
		piece, err := reader.ReadSlice('\n')
		if tooLong = tooLong || int64(len(line)+len(bytes.TrimRight(piece, "\r\n"))) > limit; tooLong {
			line = nil
		} else {
			line = append(line, piece...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, tooLong, err
		}
	}
}

// admit returns the message on a line, or nil once it has dealt with the line itself.
func (l *lines) admit(line []byte) jsonrpc.Message {
	if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) == 0 {
		return nil
	}
	message, code, err := decodeMessage(line)
	if err != nil {
		l.refuse(idOf(line), code, err)
		return nil
	}
	request, _ := message.(*jsonrpc.Request)
	if request == nil || !request.IsCall() {
		return message
	}
	counts := request.Method != methodListen
	l.mu.Lock()
	_, reused := l.pending[request.ID]
	if !reused && counts {
		err = l.calls.enter()
	}
	if !reused && err == nil {
		l.pending[request.ID] = counts
	}
	l.mu.Unlock()
	switch {
	case reused:
		l.refuse(jsonrpc.ID{}, jsonrpc.CodeInvalidRequest, errors.New("a request in flight has that id already"))
	case err != nil:
		l.refuse(request.ID, codeBusy, err)
	default:
		return message
	}
	return nil
}

const (
	methodListen = "subscriptions/listen"
	// codeBusy is in the range that JSON-RPC leaves to servers.
	codeBusy = -32000
)

// decodeMessage returns one message, or the code and the cause of its refusal.
func decodeMessage(text []byte) (_ jsonrpc.Message, code int64, err error) {
	if !jsonio.Valid(text) {
		return nil, jsonrpc.CodeParseError, errors.New("the message is not JSON")
	}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
		return nil, jsonrpc.CodeInvalidRequest, errors.New("batches are not supported: send each message by itself")
	}
	message, err := jsonrpc.DecodeMessage(text)
	if err != nil {
		return nil, jsonrpc.CodeInvalidRequest, fmt.Errorf("the message is not JSON-RPC 2.0: %s", excerpt.Clip(err.Error(), 200))
	}
	return message, 0, nil
}

// idOf returns the id of a faulty message, if it has one that can be read.
func idOf(text []byte) jsonrpc.ID {
	var value any
	_ = json.Unmarshal(membersOf(text)["id"], &value)
	id, _ := jsonrpc.MakeID(value)
	return id
}

// refusal is an error response. Unlike the SDK's, its id can be null.
func refusal(id jsonrpc.ID, code int64, cause error) []byte {
	text, _ := jsonio.Marshal(struct {
		Version string        `json:"jsonrpc"`
		ID      any           `json:"id"`
		Error   jsonrpc.Error `json:"error"`
	}{"2.0", id.Raw(), jsonrpc.Error{Code: code, Message: cause.Error()}})
	return text
}

func (l *lines) refuse(id jsonrpc.ID, code int64, cause error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	_ = l.writeLine(refusal(id, code, cause)) // which closes the connection if it fails
}

func (l *lines) Write(_ context.Context, message jsonrpc.Message) error {
	text, err := encodeMessage(message)
	l.writing.Lock()
	defer l.writing.Unlock()
	if response, ok := message.(*jsonrpc.Response); ok {
		// The client may use the id and the place again as soon as it has read this.
		l.mu.Lock()
		if l.pending[response.ID] {
			l.calls.leave()
		}
		delete(l.pending, response.ID)
		l.mu.Unlock()
	}
	if err != nil {
		return err
	}
	return l.writeLine(text)
}

// encodeMessage spares a result, which is compact JSON already, another pass.
func encodeMessage(message jsonrpc.Message) ([]byte, error) {
	response, _ := message.(*jsonrpc.Response)
	if response == nil || response.Error != nil || len(response.Result) == 0 {
		return jsonrpc.EncodeMessage(message)
	}
	id, err := json.Marshal(response.ID.Raw())
	return slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"result":`), response.Result, []byte("}")), err
}

func (l *lines) writeLine(text []byte) error {
	_, err := l.out.Write(append(text, '\n'))
	if err != nil {
		l.Close()
	}
	return err
}
