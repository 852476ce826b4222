// Package audit writes a line of JSON for each call: who made it, what ran, and
// what that touched.
package audit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/registry"
)

// Stderr stands for that stream, in place of a file.
const Stderr = "-"

// A caller chooses these texts, and so their length.
const (
	maxName = 256
	maxText = 64 << 10
)

// A Log is an observer of calls. While it cannot be written, it stops them.
type Log struct {
	path      string
	arguments bool

	mu sync.Mutex
	// broken is the error of the last write, and cut says that it left half a line.
	broken error
	cut    bool
}

// Open returns a log that appends to a file. With arguments it also has the
// input of each call, and the error, which may quote that.
func Open(path string, arguments bool) (*Log, error) {
	l := &Log{path: path, arguments: arguments, cut: path != Stderr && endsMidLine(path)}
	return l, l.write("")
}

// endsMidLine finds what a full disk left of an earlier process's line.
func endsMidLine(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}

type line struct {
	Time      time.Time `json:"time"`
	Caller    string    `json:"caller"`
	SessionID string    `json:"session_id"`
	CallID    string    `json:"call_id"`
	CellID    string    `json:"cell_id,omitempty"`
	Tool      string    `json:"tool"`
	Extension string    `json:"extension,omitempty"`
	Digest    string    `json:"digest,omitempty"`
	Outcome   string    `json:"outcome"`
	MS        float64   `json:"ms"`
	Files     []File    `json:"files,omitempty"`
	Hosts     []Host    `json:"hosts,omitempty"`
	Arguments string    `json:"arguments,omitempty"`
	Error     string    `json:"error,omitempty"`
}

// CallContext gives the call a [Record].
func (l *Log) CallContext(ctx context.Context, call registry.CallInfo) context.Context {
	r := &Record{log: l, line: line{
		Time: time.Now().UTC(), Caller: call.User, SessionID: excerpt.Clip(call.SessionID, maxName), CallID: excerpt.Clip(call.CallID, maxName),
		CellID: call.Source.CellID, Tool: excerpt.Clip(call.Tool.String(), maxName), Extension: call.Owner,
	}, started: time.Now()}
	ctx, r.stop = context.WithCancelCause(context.WithValue(ctx, recordKey{}, r))
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken != nil {
		r.stop(l.broken) // the line of this refusal finds out whether that is over
	}
	return ctx
}

// CallStarted implements [registry.Observer].
func (*Log) CallStarted(context.Context, registry.CallInfo) {}

// CallFinished writes the call's line.
func (l *Log) CallFinished(ctx context.Context, call registry.CallInfo, outcome registry.Outcome) {
	r := Of(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	if l.arguments {
		if r.line.Arguments = excerpt.Clip(call.Payload.Text, maxText); outcome.Err != nil {
			r.line.Error = excerpt.Clip(outcome.Err.Error(), maxText)
		}
	}
	r.flush(Word(outcome))
	r.stop(nil)
}

// Word is an outcome's status, except that an output with bad news has failed too.
func Word(outcome registry.Outcome) string {
	if outcome.Status == registry.StatusCompleted && !outcome.Success {
		return string(registry.StatusFailed)
	}
	return string(outcome.Status)
}

func (l *Log) append(entry *line) error {
	text, err := jsonio.Marshal(entry)
	if err != nil {
		return err
	}
	return l.write(printable.JSON(string(text)) + "\n")
}

func (l *Log) write(text string) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cut {
		text = "\n" + text
	}
	var written int
	if l.path == Stderr {
		written, err = os.Stderr.WriteString(text)
	} else {
		written, err = appendTo(l.path, text)
	}
	if written > 0 {
		l.cut = text[written-1] != '\n'
	}
	if l.broken = nil; err != nil {
		l.broken = fmt.Errorf("the audit log cannot be written (audit.file): %w", err)
	}
	return l.broken
}

// appendTo opens the file each time, so that rotating it takes no signal.
func appendTo(path, text string) (int, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	written, err := file.WriteString(text)
	return written, errors.Join(err, file.Close())
}
