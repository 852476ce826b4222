package codemode

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/registry"
)

//go:embed exec.md
var execDescription string

const (
	maxWait = time.Hour
	pragma  = "// @exec:"
)

var traits = registry.Traits{Exposure: abi.ExposureDirectModelOnly, Waits: true, StopsOnCancel: true}

type execTool struct {
	*Tools
	reach *reach
}

func (*execTool) Name() registry.Name     { return registry.Name{Name: "exec"} }
func (*execTool) Traits() registry.Traits { return traits }

func (*execTool) Spec() registry.Spec {
	return registry.Spec{Type: registry.SpecCustom, Name: "exec", Description: strings.TrimSpace(execDescription)}
}

func (t *execTool) Execute(ctx context.Context, call *registry.Call) (none registry.Output, _ error) {
	step := host.StepOf(ctx)
	if step == nil {
		return none, errNotCore
	}
	source := strings.TrimPrefix(call.Payload.Text, "\uFEFF")
	if strings.TrimSpace(source) == "" {
		return none, errors.New("the script is empty: give JavaScript as the input")
	}
	options, err := optionsOf(source)
	if err != nil {
		return none, err
	}
	cell, err := t.cells.open(ctx, scope{step, t.reach}, t.limits)
	if err != nil {
		return none, err
	}
	cell.listen(call.Emitter)
	go cell.run(t.Tools, source, call.Stores)
	return t.collect(ctx, cell, options)
}

var errNotCore = errors.New("exec and wait must be core tools: add them with Builder.CoreTools")

// A patience is the one option of exec, and one of wait's.
type patience struct {
	// A schema's integer may be written 3.0.
	YieldTimeMS *float64 `json:"yield_time_ms"`
}

func (p patience) or(usual time.Duration) time.Duration {
	if p.YieldTimeMS == nil {
		return usual
	}
	return time.Duration(min(max(*p.YieldTimeMS, 0), float64(maxWait.Milliseconds()))) * time.Millisecond
}

func optionsOf(source string) (options patience, _ error) {
	line, _, _ := strings.Cut(strings.TrimSpace(source), "\n")
	if text, ok := strings.CutPrefix(line, pragma); ok {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&options); err != nil {
			return options, fmt.Errorf(`the script's first line is wrong (%.200w): write it as %s {"yield_time_ms": 10000}`, err, pragma)
		}
	}
	return options, nil
}

type waitTool struct {
	*Tools
	reach *reach
}

func (*waitTool) Name() registry.Name     { return registry.Name{Name: "wait"} }
func (*waitTool) Traits() registry.Traits { return traits }

func (*waitTool) Spec() registry.Spec {
	return registry.Spec{
		Type: registry.SpecFunction, Name: "wait",
		Description: `Collects the new output of a script for which exec or wait said "Script running with cell ID ...", or ends that script.`,
		Parameters: `{"type":"object","properties":{` +
			`"cell_id":{"type":"string","description":"The ID of the running cell."},` +
			`"yield_time_ms":{"type":"integer","minimum":0,"description":"How long to wait for its end."},` +
			`"terminate":{"type":"boolean","description":"End the script and cancel its calls."}},` +
			`"required":["cell_id"],"additionalProperties":false}`,
	}
}

func (t *waitTool) Execute(ctx context.Context, call *registry.Call) (none registry.Output, _ error) {
	var arguments struct {
		CellID    string `json:"cell_id"`
		Terminate bool   `json:"terminate"`
		patience
	}
	if err := json.Unmarshal([]byte(call.Payload.Text), &arguments); err != nil {
		return none, fmt.Errorf("wrong arguments: %w", err)
	}
	step := host.StepOf(ctx)
	if step == nil {
		return none, errNotCore
	}
	cell, err := t.cells.find(step.Turn().Session(), arguments.CellID)
	if err != nil {
		return none, err
	}
	if arguments.Terminate {
		cell.stop(errTerminated)
		select {
		case <-cell.ended:
		case <-ctx.Done():
		}
		cell.dropYield()
	}
	cell.listen(call.Emitter)
	cell.calls.moveTo(scope{step, t.reach})
	return t.collect(ctx, cell, arguments.patience)
}

// collect waits for a cell, and forgets it once its end has been told.
func (t *Tools) collect(ctx context.Context, cell *cell, patience patience) (registry.Output, error) {
	if err := cell.await(ctx, patience.or(t.wait)); err != nil {
		// Nobody will learn the ID, or else the user wants it stopped.
		cell.stop(err)
		t.cells.remove(cell)
		return registry.Output{}, err
	}
	report := cell.report()
	if report.Status != statusRunning {
		t.cells.remove(cell)
	}
	return report.output()
}
