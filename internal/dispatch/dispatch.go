// Package dispatch lets another program drive one session through a pair of
// streams, in JSON lines. docs/dispatch.md describes the protocol.
package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/registry"
)

// A Config says what to serve, and where.
type Config struct {
	In  io.Reader
	Out io.Writer
	// NewSession opens the session, with the client's part of its configuration.
	NewSession func(host.Config) (*host.Session, error)
	// Turn has what a turn is like unless the client says otherwise.
	Turn host.TurnConfig
	// FirstPlan, if set, is shown the plan of the first step.
	FirstPlan func(*registry.Plan)
}

// A server works through the lines in order, on one goroutine.
type server struct {
	config Config
	inbox  *inbox
	out    *writer

	// These are nil until a line needs them.
	session *host.Session
	turn    *host.Turn
	step    *host.Step

	turnConfig host.TurnConfig
}

// Serve answers lines until the input ends. It goes on after a line that has an
// error, and returns the first of those at the end. If ctx ends or the output
// fails, it returns at once and may leave a read of the input pending.
func Serve(ctx context.Context, config Config) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := &server{config: config, inbox: newInbox(), out: &writer{to: config.Out, failed: stop}, turnConfig: config.Turn}
	defer s.closeSession()
	context.AfterFunc(ctx, s.inbox.abandon)
	go func() { s.inbox.end(read(ctx, config.In, s.accept)) }()

	for ctx.Err() == nil {
		l := s.inbox.next()
		if l == nil {
			break
		}
		s.serve(ctx, l)
	}
	return cmp.Or(context.Cause(ctx), s.inbox.failure(), s.out.summary())
}

// accept runs on the reader's goroutine. A bad line may be the answer that a
// call is waiting for, so its error cannot wait for that call.
func (s *server) accept(l *line) {
	if l.err != nil && !l.awaitsDone && s.inbox.awaitsAnswer() {
		s.out.fault(l, l.err)
	} else {
		s.inbox.add(l)
	}
}

func (s *server) serve(ctx context.Context, l *line) {
	done := doneLine{Type: "done", Line: l.number, ID: l.id}
	err := l.err
	if err == nil {
		err = s.perform(ctx, l, &done)
	}
	if err != nil {
		s.out.fault(l, err)
	}
	if l.awaitsDone {
		done.OK = err == nil
		s.out.write(done)
	}
}

func (s *server) perform(ctx context.Context, l *line, done *doneLine) (err error) {
	switch request := l.request.(type) {
	case *sessionRequest:
		return s.openSession(ctx, request, done)
	case *turnRequest:
		return s.startTurn(request, done)
	case *toolsRequest:
		return s.listTools(ctx, request, done)
	case *stepRequest:
		done.Calls, err = s.dispatch(ctx, l.calls, request.Items...)
		s.step = nil
	case *answerRequest:
		return s.inbox.settle(request)
	case *replyRequest:
		return request.settle()
	case bareItem:
		_, err = s.dispatch(ctx, l.calls, json.RawMessage(request))
	}
	return err
}

func (s *server) openSession(ctx context.Context, request *sessionRequest, done *doneLine) error {
	if s.session != nil {
		return errors.New("the session is open already: " + typeSession + " must be the first line")
	}
	config := request.config()
	if request.Client.Elicitation {
		config.Client.Ask = s.ask
	}
	err := s.newSession(config)
	if err == nil {
		// Only a step finds what is wrong with the history or a dynamic tool.
		err = s.needStep(ctx)
	}
	if err != nil {
		s.closeSession()
		return err
	}
	done.SessionID = s.session.ID()
	return nil
}

func (s *server) newSession(config host.Config) (err error) {
	var session *host.Session
	config.Events = func(event registry.Event) {
		if event.Type == registry.EventDynamicCall {
			s.inbox.await(event.CallID, session.Answer)
		}
		s.out.write(event)
	}
	session, err = s.config.NewSession(config)
	s.session = session
	return err
}

func (s *server) closeSession() {
	if s.session != nil {
		s.session.Close()
	}
	s.session, s.turn, s.step = nil, nil, nil
}

func (s *server) startTurn(request *turnRequest, done *doneLine) error {
	if s.turn != nil {
		s.turn.End()
		s.inbox.forgetCalls()
	}
	s.turnConfig, s.turn, s.step = request.over(s.config.Turn), nil, nil
	if err := s.needTurn(); err != nil {
		return err
	}
	done.TurnID = s.turn.ID()
	return nil
}

func (s *server) needTurn() error {
	if s.session == nil {
		if err := s.newSession(host.Config{}); err != nil {
			return err
		}
	}
	if s.turn == nil {
		s.turn = s.session.StartTurn(s.turnConfig)
	}
	return nil
}

// needStep keeps a step that has had no call yet: its tools are the ones that
// the model was shown.
func (s *server) needStep(ctx context.Context) (err error) {
	if err := s.needTurn(); err != nil || s.step != nil {
		return err
	}
	if s.step, err = s.turn.NextStep(ctx); err == nil && s.config.FirstPlan != nil {
		s.config.FirstPlan(s.step.Plan())
		s.config.FirstPlan = nil
	}
	return err
}

func (s *server) listTools(ctx context.Context, request *toolsRequest, done *doneLine) error {
	s.step = nil
	if err := s.needStep(ctx); err != nil {
		return err
	}
	if done.Context = s.step.Context(); request.Flat {
		done.Tools = s.step.FlatTools()
	} else {
		done.Tools = append([]registry.Spec{}, s.step.Tools()...)
	}
	return nil
}

// dispatch plans in ctx and runs in calls, so that cancelled calls still have a
// step to give them their outputs.
func (s *server) dispatch(ctx, calls context.Context, items ...json.RawMessage) ([]callOutcome, error) {
	if err := s.needStep(ctx); err != nil {
		return nil, err
	}
	outputs, err := s.step.Dispatch(calls, items...)
	outcomes := make([]callOutcome, len(outputs))
	for i, output := range outputs {
		s.out.write(output.Item)
		outcomes[i] = callOutcome{output.CallID, output.Status, output.Success}
		s.inbox.forgetCall(output.CallID)
		s.step = nil
	}
	if registry.IsFatal(err) {
		s.inbox.forgetCalls()
		s.turn = nil
	}
	return outcomes, err
}
