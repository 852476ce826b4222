package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/jsonio"
)

type questionLine struct {
	Type string `json:"type"`
	host.Question
}

type replyRequest struct {
	control
	QuestionID string          `json:"elicitation_id"`
	Action     host.Action     `json:"action"`
	Content    json.RawMessage `json:"content"`
	Meta       json.RawMessage `json:"meta"`

	delivered bool
}

func (r *replyRequest) prepare() error {
	switch {
	case r.QuestionID == "":
		return errors.New(`it has no "elicitation_id": copy the id of the elicitation`)
	case r.Action != host.Accept && r.Action != host.Decline && r.Action != host.Cancel:
		return errors.New(`its "action" must be "accept", "decline" or "cancel"`)
	case r.Meta != nil && !jsonio.IsObject(r.Meta), r.Content != nil && !jsonio.IsObject(r.Content):
		return errors.New(`its "meta" and "content" must be objects, if it has them`)
	}
	return nil
}

func (r *replyRequest) settle() error {
	if !r.delivered {
		return fmt.Errorf("no elicitation with the id %s was waiting: reply once, after it has been asked", excerpt.Quote(r.QuestionID))
	}
	return nil
}

// ask is the [host.Client.Ask] of a client that has said it will reply.
func (s *server) ask(ctx context.Context, question host.Question) (host.Reply, error) {
	replies, forget := s.inbox.expect(question.ID)
	defer forget()
	s.out.write(questionLine{"elicitation", question})
	select {
	case reply, came := <-replies:
		if !came {
			return reply, fmt.Errorf("%w: the client's input has ended", host.ErrNobodyToAsk)
		}
		return reply, nil
	case <-ctx.Done():
		return host.Reply{}, context.Cause(ctx)
	}
}

// expect returns where the reply will come. It is closed if the input ends first.
func (in *inbox) expect(id string) (_ <-chan host.Reply, forget func()) {
	defer in.change()()
	replies := make(chan host.Reply, 1)
	if in.ended {
		close(replies)
	} else {
		in.questions[id] = replies
	}
	return replies, func() {
		defer in.change()()
		delete(in.questions, id)
	}
}

// passOn, unlike deliver, keeps nothing for later: a yes from before the
// question would be to facts that nobody has seen.
func (in *inbox) passOn(reply *replyRequest) {
	if replies := in.questions[reply.QuestionID]; replies != nil {
		replies <- host.Reply{Action: reply.Action, Content: reply.Content, Meta: reply.Meta}
		reply.delivered = true
		delete(in.questions, reply.QuestionID)
	}
}
