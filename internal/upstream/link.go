package upstream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wasmhost/wasmhost/registry"
)

const (
	firstRetry = time.Second
	lastRetry  = 2 * time.Minute
	// listAge is when a list is asked for again, for servers that announce no change.
	listAge = time.Minute
	// listGap keeps a server that announces changes without end from taking a core.
	listGap = 100 * time.Millisecond
	// patience is how long a client of ours is kept waiting for a server. Clients
	// give a handshake and its list about ten seconds, and then drop all our tools.
	patience = 5 * time.Second
)

type impatientKey struct{}

// Impatient marks the context of a step that a client of ours waits for.
func Impatient(ctx context.Context) context.Context {
	return context.WithValue(ctx, impatientKey{}, true)
}

var errUpstreamClosed = errors.New("it has been stopped")

// A link keeps one server connected. One goroutine does all the
// waiting, so that steps only read its state.
type link struct {
	Server
	// owner is the identity of its tools.
	owner string
	state atomic.Pointer[linkState]
	// unsettled counts the calls under way, and those that were just given up.
	unsettled atomic.Int64

	ctx     context.Context
	cancel  context.CancelCauseFunc
	started sync.Once
	running sync.WaitGroup
	// tried is closed when the first attempt has ended.
	tried     chan struct{}
	markTried func()
	// overdue is closed patience after that attempt began.
	overdue chan struct{}
	// stale asks for a new list, and demands for that or a new connection, with an answer.
	stale   chan struct{}
	demands chan chan<- error
}

type linkState struct {
	// connection is nil while the server is down, and problem then says why.
	// Otherwise problem is about the tools that were left out.
	connection *connection
	problem    error
	tools      []registry.Executor
	at         time.Time
}

func newUpstreamLink(server Server) *link {
	l := &link{Server: server, owner: "mcp:" + server.Name,
		tried: make(chan struct{}), overdue: make(chan struct{}), stale: make(chan struct{}, 1), demands: make(chan chan<- error)}
	l.ctx, l.cancel = context.WithCancelCause(context.Background())
	l.markTried = sync.OnceFunc(func() { close(l.tried) })
	l.state.Store(&linkState{problem: fmt.Errorf("the MCP server %s has not answered yet", l.Name)})
	return l
}

func (l *link) start() { l.started.Do(func() { l.running.Go(l.run) }) }

func (l *link) close() {
	// The SDK sends a cancellation in the background, and closing would overtake it.
	if l.unsettled.Load() > 0 {
		time.Sleep(grace / 2)
	}
	l.cancel(errUpstreamClosed)
	l.started.Do(l.markTried)
	l.running.Wait()
}

func (l *link) markStale() {
	select {
	case l.stale <- struct{}{}:
	default:
	}
}

// settled returns the state once the first attempt has ended, or for a client of ours is overdue.
func (l *link) settled(ctx context.Context) *linkState {
	var overdue <-chan struct{}
	if ctx.Value(impatientKey{}) != nil {
		overdue = l.overdue
	}
	select {
	case <-l.tried:
	case <-overdue:
	case <-ctx.Done():
	}
	state := l.state.Load()
	if state.connection != nil && time.Since(state.at) > listAge {
		l.markStale()
	}
	return state
}

func (l *link) refresh(ctx context.Context) error {
	answer, demands := make(chan error, 1), l.demands
	l.started.Do(func() {
		demands = nil
		l.running.Go(func() { l.runFor(answer) })
	})
	for {
		select {
		case demands <- answer:
			demands = nil
		case err := <-answer:
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-l.ctx.Done():
			return errUpstreamClosed
		}
	}
}

func (l *link) run() { l.runFor(nil) }

// runFor connects again and again. If waiter is not nil, it gets the first outcome.
func (l *link) runFor(waiter chan<- error) {
	defer time.AfterFunc(patience, func() { close(l.overdue) }).Stop()
	for pause := firstRetry; l.ctx.Err() == nil; pause = min(2*pause, lastRetry) {
		began := time.Now()
		connection := newUpstreamConnection(l)
		cause := l.keep(connection, &waiter)
		down := fmt.Errorf("the MCP server %s is down: %w", l.Name, connection.explain(cause))
		l.publish(&linkState{problem: down, tools: l.state.Load().tools}, &waiter, down)
		connection.close()
		// A server that dies soon after each start is not started ever faster.
		if time.Since(began) > lastRetry {
			pause = firstRetry
		}
		select {
		case <-time.After(pause):
		case waiter = <-l.demands:
		case <-l.ctx.Done():
		}
	}
	l.markTried()
}

// keep holds the list of tools current, and returns why the connection ended.
func (l *link) keep(connection *connection, waiter *chan<- error) error {
	for {
		state, err := l.look(connection)
		if err != nil {
			return err
		}
		l.publish(state, waiter, nil)
		select {
		case <-l.stale:
			time.Sleep(listGap - time.Since(state.at))
		case *waiter = <-l.demands:
		case <-connection.ctx.Done():
			return context.Cause(connection.ctx)
		}
	}
}

// look connects if need be, and lists the tools.
func (l *link) look(connection *connection) (*linkState, error) {
	connects, looked := connection.session == nil, make(chan struct{})
	defer close(looked)
	late := time.AfterFunc(l.StartupTimeout, func() {
		// A server that does one thing at a time lists after the calls that it has.
		if !connects && l.unsettled.Load() > 0 {
			select {
			case <-looked:
				return
			case <-time.After(l.Timeout):
			}
		}
		connection.fail(fmt.Errorf("it did not list its tools within %v (startup_timeout)", l.StartupTimeout))
	})
	defer late.Stop()
	if connects {
		if err := connection.open(); err != nil {
			return nil, err
		}
	}
	tools, refused, err := connection.listTools()
	if refused != nil {
		refused = fmt.Errorf("the MCP server %s: %w", l.Name, refused)
	}
	return &linkState{connection: connection, problem: refused, tools: tools, at: time.Now()}, err
}

func (l *link) publish(state *linkState, waiter *chan<- error, outcome error) {
	l.state.Store(state)
	l.markTried()
	if *waiter != nil {
		*waiter <- outcome
		*waiter = nil
	}
}
