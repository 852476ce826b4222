package host

import (
	"context"
	"strings"

	"github.com/wasmhost/wasmhost/registry"
)

// A Step is one request to the model, and the calls that come back. It keeps
// the tools that it started with.
type Step struct {
	turn   *Turn
	plan   *registry.Plan
	stores registry.Stores
}

// NextStep asks the contributors for their tools, and plans a step. What goes
// wrong with one of them is a warning event, the first time, and no error.
func (t *Turn) NextStep(ctx context.Context) (*Step, error) {
	s := t.session
	if s.err != nil {
		return nil, s.err
	}
	if err := t.stopped(ctx); err != nil {
		return nil, err
	}
	ctx, release := t.bind(ctx)
	defer release()

	step := &Step{turn: t, stores: t.stores}
	step.stores.Step = registry.NewMemoryStore()
	previous := s.lastPlan.Load()
	step.plan = s.registry.Plan(ctx, registry.PlanConfig{
		Stores:   step.stores,
		Facts:    t.facts,
		Core:     s.core,
		Dynamic:  []registry.Contributor{s.dynamic},
		Reviewer: s.reviewer,
		Withhold: s.withhold,
		Previous: previous,
	})
	if err := t.stopped(ctx); err != nil {
		return nil, err
	}
	s.lastPlan.Store(step.plan)

	told := map[string]bool{}
	if previous != nil {
		for _, problem := range previous.Problems() {
			told[problem.Error()] = true
		}
	}
	for _, problem := range step.plan.Problems() {
		if !told[problem.Error()] {
			t.reporter().warn(problem)
		}
	}
	return step, nil
}

// Tools returns the tool list of a Responses API request.
func (s *Step) Tools() []registry.Spec { return s.plan.Specs() }

// FlatTools returns the tool list as plain functions, for other APIs. Dispatch
// takes calls by those names too.
func (s *Step) FlatTools() []registry.FlatTool { return s.plan.Flat() }

// Context returns text to put into this step's request beside the conversation,
// such as the plugins that are recommended. It is often empty, and is no part of the history.
func (s *Step) Context() string {
	var blocks []string
	for _, tool := range s.plan.Tools() {
		if block := tool.Context(); block != "" {
			blocks = append(blocks, block)
		}
	}
	return strings.Join(blocks, "\n\n")
}

// Plan returns the step's plan, which lists, resolves and explains its tools.
func (s *Step) Plan() *registry.Plan { return s.plan }

// Stores returns the stores that the step's calls get.
func (s *Step) Stores() registry.Stores { return s.stores }

// Turn returns the turn that the step is in.
func (s *Step) Turn() *Turn { return s.turn }
