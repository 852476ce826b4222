package dispatch

import (
	"fmt"
	"sync"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/registry"
)

const (
	// maxAhead bounds the bytes that are read and not yet served.
	maxAhead = 64 << 20
	// lineOverhead is about what a waiting line takes beside its text.
	lineOverhead = 512
)

// An inbox holds the lines that wait their turn, and pairs the calls of dynamic
// tools with their answers, whichever comes first.
type inbox struct {
	mu      sync.Mutex
	changed sync.Cond
	lines   []*line
	size    int

	calls     map[string]answerFunc
	answers   map[string][]*answerRequest
	questions map[string]chan<- host.Reply

	ended, abandoned bool
	err              error
}

type answerFunc func(callID string, output registry.Output) error

func newInbox() *inbox {
	in := &inbox{calls: map[string]answerFunc{}, answers: map[string][]*answerRequest{}, questions: map[string]chan<- host.Reply{}}
	in.changed.L = &in.mu
	return in
}

// change locks the inbox. The function that it returns unlocks it, and wakes who waits.
func (in *inbox) change() (done func()) {
	in.mu.Lock()
	return func() {
		in.mu.Unlock()
		in.changed.Broadcast()
	}
}

// add waits for room, unless a call waits for an answer that may be further on.
func (in *inbox) add(l *line) {
	defer in.change()()
	for in.size > maxAhead && len(in.calls)+len(in.questions) == 0 && !in.abandoned {
		in.changed.Wait()
	}
	if answer, ok := l.request.(*answerRequest); ok && l.err == nil {
		in.answers[answer.CallID] = append(in.answers[answer.CallID], answer)
		in.deliver(answer.CallID)
	}
	if reply, ok := l.request.(*replyRequest); ok && l.err == nil {
		in.passOn(reply)
	}
	in.lines, in.size = append(in.lines, l), in.size+l.size+lineOverhead
}

// next returns nil when there will be no more.
func (in *inbox) next() *line {
	defer in.change()()
	for len(in.lines) == 0 && !in.ended && !in.abandoned {
		in.changed.Wait()
	}
	if len(in.lines) == 0 || in.abandoned {
		return nil
	}
	l := in.lines[0]
	in.lines[0], in.lines, in.size = nil, in.lines[1:], in.size-l.size-lineOverhead
	return l
}

// await notes that a dynamic tool was called.
func (in *inbox) await(callID string, answer answerFunc) {
	defer in.change()()
	in.calls[callID] = answer
	in.deliver(callID)
}

func (in *inbox) awaitsAnswer() bool {
	defer in.change()()
	return len(in.calls)+len(in.questions) > 0
}

// deliver answers a waiting call, if its answer has come or never will.
func (in *inbox) deliver(callID string) {
	answer, given := in.calls[callID], in.answers[callID]
	switch {
	case answer == nil:
		return
	case len(given) > 0:
		given[0].delivered = answer(callID, given[0].output) == nil
	case in.ended:
		output := registry.Text("the client's input ended before it answered this call")
		output.Failed = true
		_ = answer(callID, output) // a cancelled call needs none
	default:
		return
	}
	delete(in.calls, callID)
}

// forgetCall is for a call that has its output. A script's calls can outlive their step.
func (in *inbox) forgetCall(callID string) {
	defer in.change()()
	delete(in.calls, callID)
}

// forgetCalls is for the end of a turn, which cancels those that are left.
func (in *inbox) forgetCalls() {
	defer in.change()()
	clear(in.calls)
}

// settle is for an answer's turn, by which all calls before it have ended.
func (in *inbox) settle(answer *answerRequest) error {
	defer in.change()()
	// Lines are served in order, so this answer is the first of its id.
	if queue := in.answers[answer.CallID]; len(queue) > 1 {
		queue[0], in.answers[answer.CallID] = nil, queue[1:]
	} else {
		delete(in.answers, answer.CallID)
	}
	if !answer.delivered {
		return fmt.Errorf("no call of a dynamic tool with the id %s was waiting: it was answered or cancelled, or never made", excerpt.Quote(answer.CallID))
	}
	return nil
}

// end says that the input has ended, and why if it failed.
func (in *inbox) end(err error) {
	defer in.change()()
	in.ended, in.err = true, err
	for callID := range in.calls {
		in.deliver(callID)
	}
	for _, replies := range in.questions {
		close(replies)
	}
}

func (in *inbox) failure() error {
	defer in.change()()
	return in.err
}

// abandon drops the lines that wait.
func (in *inbox) abandon() {
	defer in.change()()
	in.abandoned = true
}
