package codemode

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/internal/units"
	"github.com/wasmhost/wasmhost/registry"
)

// These bound all the output of a cell.
const (
	maxParts  = 100_000
	maxOutput = 16 << 20
	maxNotice = 1024
)

// A transcript is what a cell has to say to the model.
type transcript struct {
	cellID string
	// yielded wakes a waiter. ended is closed after err is set.
	yielded, ended chan struct{}
	err            error

	mu    sync.Mutex
	parts []abi.Part
	// count and bytes include what has been collected.
	count, bytes int
	// mark is how many parts there were at the last yield that is not collected, or -1.
	mark     int
	listener registry.Emitter
	notices  int
}

func newTranscript(cellID string) *transcript {
	return &transcript{cellID: cellID, yielded: make(chan struct{}, 1), ended: make(chan struct{}), mark: -1}
}

// listen sends notices to the call that is about to wait.
func (t *transcript) listen(emitter registry.Emitter) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.listener = emitter
}

func (t *transcript) add(part abi.Part, notify bool) error {
	t.mu.Lock()
	if t.count, t.bytes = t.count+1, t.bytes+len(part.Text)+len(part.Data); t.count > maxParts || t.bytes > maxOutput {
		t.mu.Unlock()
		return fmt.Errorf("the script was stopped at the limit of its output, %s or %d lines: print less", units.Bytes(maxOutput), maxParts)
	}
	t.parts = append(t.parts, part)
	listener := t.listener
	t.mu.Unlock()
	if notify {
		t.notices++
		listener.Progress(abi.Progress{Done: float64(t.notices), Message: fmt.Sprintf("%.*s", maxNotice, part.Text)})
	}
	return nil
}

func (t *transcript) yield() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.mark = len(t.parts)
	select {
	case t.yielded <- struct{}{}:
	default:
	}
}

// dropYield makes the next report take all the output.
func (t *transcript) dropYield() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.mark = -1
}

func (t *transcript) end(err error) {
	t.err = err
	close(t.ended)
}

// await returns when there is something to report, or after wait.
func (t *transcript) await(ctx context.Context, wait time.Duration) error {
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-t.yielded:
	case <-t.ended:
	case <-timer.C:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

type status string

const (
	statusRunning    status = "running"
	statusCompleted  status = "completed"
	statusFailed     status = "failed"
	statusTerminated status = "terminated"
)

// A report is the value of exec and of wait.
type report struct {
	Status status `json:"status"`
	CellID string `json:"cell_id"`
	Error  string `json:"error,omitempty"`
	Text   string `json:"output"`
	parts  []abi.Part
}

// report takes the output so far. After a yield it takes only what came before
// that, so that the result does not depend on how far the script has got since.
func (t *transcript) report() report {
	r := report{Status: statusRunning, CellID: t.cellID}
	select {
	case <-t.ended:
		if r.Status = statusCompleted; errors.Is(t.err, errTerminated) {
			r.Status = statusTerminated
		} else if t.err != nil {
			r.Status, r.Error = statusFailed, t.err.Error()
		}
	default:
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	taken := len(t.parts)
	if t.mark >= 0 {
		taken, r.Status, r.Error = t.mark, statusRunning, ""
	}
	r.parts, t.parts, t.mark = t.parts[:taken], slices.Clone(t.parts[taken:]), -1
	select {
	case <-t.yielded:
	default:
	}
	return r
}

// output has the status in its first part, and what the script printed after that.
func (r report) output() (output registry.Output, err error) {
	heading := "Script " + string(r.Status)
	switch r.Status {
	case statusRunning:
		heading += " with cell ID " + r.CellID + "; call wait for more"
	case statusFailed:
		heading += ": " + r.Error
	}
	if len(r.parts) > 0 {
		heading += "\nOutput:"
	}
	output = registry.Text(heading)
	for parts := r.parts; len(parts) > 0; {
		var lines []string
		for ; len(parts) > 0 && parts[0].Type == abi.PartText; parts = parts[1:] {
			lines = append(lines, parts[0].Text)
		}
		if lines != nil {
			output.Content = append(output.Content, abi.Part{Type: abi.PartText, Text: strings.Join(lines, "\n")})
		} else {
			output.Content, parts = append(output.Content, parts[0]), parts[1:]
		}
	}
	if len(r.parts) > 0 {
		r.Text = registry.Output{Content: output.Content[1:]}.Text()
	}
	output.Failed = r.Status == statusFailed
	output.Value, err = jsonio.Marshal(r)
	return output, err
}
