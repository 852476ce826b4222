package dispatch

import (
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/registry"
)

// A doneLine says that a request is fully answered.
type doneLine struct {
	Type string          `json:"type"`
	Line int             `json:"line"`
	ID   json.RawMessage `json:"id,omitempty"`
	OK   bool            `json:"ok"`

	SessionID string `json:"session_id,omitempty"`
	TurnID    string `json:"turn_id,omitempty"`
	Context   string `json:"context,omitempty"`
	// Tools is a list of specs or of flat tools.
	Tools any           `json:"tools,omitempty"`
	Calls []callOutcome `json:"calls,omitzero"`
}

// A callOutcome has what an output item has no room for.
type callOutcome struct {
	CallID  string          `json:"call_id"`
	Status  registry.Status `json:"status"`
	Success bool            `json:"success"`
}

type errorLine struct {
	Type    string          `json:"type"`
	Line    int             `json:"line"`
	ID      json.RawMessage `json:"id,omitempty"`
	Message string          `json:"message"`
}

// A writer writes whole lines, for calls that run side by side.
type writer struct {
	mu     sync.Mutex
	to     io.Writer
	failed func(error)

	faults     int
	firstFault error
}

// fault writes the error of a line, and counts it.
func (w *writer) fault(l *line, err error) {
	err = fmt.Errorf("line %d: %w", l.number, err)
	w.write(errorLine{Type: "error", Line: l.number, ID: l.id, Message: err.Error()})
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.faults++; w.faults == 1 {
		w.firstFault = err
	}
}

// summary returns nil if no line had an error.
func (w *writer) summary() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.faults > 1 {
		return fmt.Errorf("%d lines had errors; the first was %w", w.faults, w.firstFault)
	}
	return w.firstFault
}

func (w *writer) write(value any) {
	text, err := jsonio.Marshal(value)
	if err == nil {
		line := printable.JSON(string(text)) + "\n"
		w.mu.Lock()
		defer w.mu.Unlock()
		_, err = io.WriteString(w.to, line)
	}
	if err != nil {
		w.failed(fmt.Errorf("writing the output: %w", err))
	}
}
