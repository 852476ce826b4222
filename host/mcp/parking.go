package mcp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// In the sessionless protocol a server asks by answering a call with its
// question, and the client calls again with the reply. The tool runs only once:
// it waits in a goroutine, parked under a handle that the client must bring back.

const (
	questionInput = "question"
	maxParked     = 32
)

type question struct {
	params *sdk.ElicitParams
	call   *call
	// ctx ends when the tool stops waiting.
	ctx   context.Context
	reply chan *sdk.ElicitResult
}

// A parking holds one session's open questions, so a handle is of no use to another caller.
type parking struct {
	mu      sync.Mutex
	waiting map[string]*question
}

func (p *parking) put(q *question) (handle string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waiting) >= maxParked {
		return "", fmt.Errorf("%d questions are waiting for the user already: answer those first", maxParked)
	}
	if p.waiting == nil {
		p.waiting = map[string]*question{}
	}
	handle = rand.Text()
	p.waiting[handle] = q
	return handle, nil
}

func (p *parking) take(handle string) *question {
	p.mu.Lock()
	defer p.mu.Unlock()
	q := p.waiting[handle]
	delete(p.waiting, handle)
	return q
}

func (c *call) askByParking(ctx context.Context, params *sdk.ElicitParams) (*sdk.ElicitResult, error) {
	q := &question{params, c, ctx, make(chan *sdk.ElicitResult, 1)}
	select {
	case c.questions <- q:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	select {
	case result := <-q.reply:
		return result, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// runParkable runs a call that may outlive the request of ctx.
func (s *session) runParkable(ctx context.Context, c *call, run func(context.Context) *sdk.CallToolResult) *sdk.CallToolResult {
	own, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	c.questions, c.done, c.cancel = make(chan *question), make(chan *sdk.CallToolResult, 1), cancel
	go func() {
		defer cancel(nil)
		c.done <- run(own)
	}()
	return s.await(ctx, c)
}

// await returns the call's result, or its next question.
func (s *session) await(ctx context.Context, c *call) *sdk.CallToolResult {
	select {
	case result := <-c.done:
		return result
	case <-ctx.Done():
		c.cancel(context.Cause(ctx))
		return <-c.done
	case q := <-c.questions:
		handle, err := s.parked.put(q)
		if err != nil {
			c.cancel(err)
			return <-c.done
		}
		context.AfterFunc(q.ctx, func() {
			if s.parked.take(handle) != nil {
				c.cancel(context.Cause(q.ctx))
			}
		})
		return &sdk.CallToolResult{RequestState: handle, InputRequests: sdk.InputRequestMap{questionInput: q.params}}
	}
}

// resume gives a parked call its reply. Whatever comes of it, the handle is spent.
func (s *session) resume(ctx context.Context, name string, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	q := s.parked.take(request.Params.RequestState)
	if q == nil {
		return nil, invalidParams(errors.New("no question waits under that requestState: it has expired, was answered, " +
			"or was asked by another server; call the tool again without it"))
	}
	reply, _ := request.Params.InputResponses[questionInput].(*sdk.ElicitResult)
	if reply == nil || name != q.call.name {
		err := errors.New("the call with that requestState must be of the same tool, and bring the answer to its question")
		q.call.cancel(err)
		return nil, invalidParams(err)
	}
	defer q.call.attach(ctx, request)()
	q.reply <- reply
	return s.await(ctx, q.call), nil
}
