package registry

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/wasmhost/wasmhost/internal/contain"
	"github.com/wasmhost/wasmhost/internal/excerpt"
)

// A PlanConfig is what a session brings to the plan of a step.
type PlanConfig struct {
	Stores Stores
	Facts  Facts
	// Core and Dynamic are the session's own contributors of those sources.
	Core, Dynamic []Contributor
	// Reviewer leaves only the tools of Core.
	Reviewer bool
	// Withhold, if set, is asked about each tool that would register. One that
	// it gives a reason for does not exist for the step, as if it were gated.
	Withhold func(*Tool) (reason, fix string)
	// Previous is the session's last plan, if any. Its search index and its
	// checks are reused where they still apply.
	Previous *Plan
}

// A Plan is the tools of one step. It does not change, and is safe for
// concurrent use.
type Plan struct {
	tools  []*Tool
	byName map[Name]*Tool
	byFlat map[string]*Tool
	// searchable says that tool_search stands in for the deferred tools.
	searchable bool
	hosted     []Spec

	closedGates map[Name]Explanation
	withhold    func(*Tool) (reason, fix string)
	answers     []answer
	refusals    []Explanation
	problems    []error
	memory      *searchMemory
	found       map[Name]bool
}

// An answer is what one contributor said for this step.
type answer struct {
	contributor Contributor
	source      Source
	// excluded says that a reviewer session did not ask it.
	excluded  bool
	executors []Executor
	err       error
}

// Plan asks every contributor, and decides the tools of a step. A contributor
// that fails or panics costs only its own tools; see [Plan.Problems].
func (r *Registry) Plan(ctx context.Context, config PlanConfig) *Plan {
	p := &Plan{closedGates: closedGates(r.gates, config.Facts), withhold: config.Withhold}
	var known map[Name]*Tool
	if previous := config.Previous; previous != nil {
		known, p.memory = previous.byName, previous.memory
	} else {
		p.memory = new(searchMemory)
	}
	p.found = p.memory.foundTools()

	offered := 0
	for _, group := range []struct {
		source       Source
		contributors []Contributor
		excluded     bool
	}{
		{SourceCore, config.Core, false},
		{SourceCore, r.core, config.Reviewer},
		{SourceMCP, r.mcp, config.Reviewer},
		{SourceExtension, r.extensions, config.Reviewer},
		{SourceDynamic, config.Dynamic, config.Reviewer},
	} {
		for _, contributor := range group.contributors {
			answer := answer{contributor: contributor, source: group.source, excluded: group.excluded}
			if !answer.excluded {
				answer.ask(ctx, config.Stores, config.Facts)
			}
			p.answers, offered = append(p.answers, answer), offered+len(answer.executors)
		}
	}

	p.byName, p.byFlat = make(map[Name]*Tool, offered), make(map[string]*Tool, offered)
	p.tools = make([]*Tool, 0, offered)
	for _, answer := range p.answers {
		if answer.err != nil {
			p.problems = append(p.problems, answer.err)
		}
		tools := make([]Tool, len(answer.executors))
		for i, executor := range answer.executors {
			tools[i] = Tool{Executor: executor, Source: answer.source}
			p.register(&tools[i], known)
		}
	}
	p.amend()
	if config.Facts.Model.ToolSearch {
		p.addToolSearch(known)
	}
	if facts := config.Facts; !config.Reviewer && p.byName[webRun] == nil && facts.Provider.WebSearch && facts.searchesWeb() {
		p.hosted = []Spec{{Type: SpecWebSearch, ExternalWebAccess: facts.WebSearch == WebSearchLive}}
	}
	return p
}

// amend lets core tools change how the others are offered.
func (p *Plan) amend() {
	for _, tool := range p.tools {
		if tool.Source != SourceCore {
			return
		}
		if core, ok := tool.Executor.(interface{ Amend(tools []*Tool) }); ok {
			if err := contain.Run(func() error { core.Amend(p.tools); return nil }); err != nil {
				p.problems = append(p.problems, fmt.Errorf("the core tool %s: %w", tool.Name, err))
			}
		}
	}
}

type stepContributor interface {
	StepTools(ctx context.Context, stores Stores) ([]Executor, error)
}

type factsContributor interface {
	StepToolsFor(ctx context.Context, stores Stores, facts Facts) ([]Executor, error)
}

func (a *answer) ask(ctx context.Context, stores Stores, facts Facts) {
	if panicked := contain.Run(func() error {
		switch contributor := a.contributor.(type) {
		case factsContributor:
			a.executors, a.err = contributor.StepToolsFor(ctx, stores, facts)
		case stepContributor:
			a.executors, a.err = contributor.StepTools(ctx, stores)
		default:
			a.executors = contributor.Tools()
		}
		return nil
	}); panicked != nil {
		a.err = fmt.Errorf("the %s contributor %T: %w", a.source, a.contributor, panicked)
	}
}

// closedGates returns, for each gated tool, the first of its gates that does not hold.
func closedGates(gates []Gate, facts Facts) map[Name]Explanation {
	closed := map[Name]Explanation{}
	for _, gate := range gates {
		name, holds := gate.Tool.Canonical(), false
		if _, done := closed[name]; done {
			continue
		}
		err := contain.Run(func() error { holds = gate.Holds(facts); return nil })
		if holds {
			continue
		}
		why := Explanation{Cause: CauseGated, Reason: "it needs " + gate.Needs, Fix: gate.Fix}
		if err != nil {
			why.Reason, why.Fix = fmt.Sprintf("its gate (%s) failed: %v", gate.Needs, err), "correct the gate"
		}
		closed[name] = why
	}
	return closed
}

var reserved = []Name{{Name: "exec"}, {Name: "wait"}, toolSearch}

// register is the one place that admits or refuses a tool. Explain reads what
// it recorded.
func (p *Plan) register(tool *Tool, known map[Name]*Tool) {
	err := contain.Run(tool.describe)
	if why, gated := p.closedGates[tool.Name]; gated {
		p.refuse(tool, why)
		return
	}
	if holder := p.holder(tool); holder != "" {
		p.refuse(tool, Explanation{Cause: CauseNameTaken, Reason: "its name is " + holder,
			Fix: "give it another name or namespace"})
		return
	}
	if err == nil {
		err = tool.unwrap(known[tool.Name])
	}
	if err != nil {
		p.refuse(tool, Explanation{Cause: CauseBadSpec, Reason: err.Error(), Fix: "its author must correct the tool's definition"})
		p.problems = append(p.problems, fmt.Errorf("the tool %s of %s is refused: %w", excerpt.Quote(tool.Name.String()), tool.Owner(), err))
		return
	}
	tool.FlatName = p.freeFlatName(tool.Name)
	if p.withhold != nil {
		if reason, fix := p.withhold(tool); reason != "" {
			p.refuse(tool, Explanation{Cause: CauseGated, Reason: reason, Fix: fix})
			return
		}
	}
	p.tools, p.byName[tool.Name], p.byFlat[tool.FlatName] = append(p.tools, tool), tool, tool
}

// holder says who has the tool's name already, if anyone.
func (p *Plan) holder(tool *Tool) string {
	if first := p.byName[tool.Name]; first != nil {
		return "taken by " + first.Owner()
	}
	if tool.Source != SourceCore && slices.Contains(reserved, tool.Name) {
		return "reserved for the core"
	}
	// A call without a namespace would otherwise have two meanings.
	if first := p.byFlat[tool.Name.Name]; first != nil && tool.Name.Namespace == "" {
		return fmt.Sprintf("taken by %s, as the flat name of %s", first.Owner(), first.Name)
	}
	return ""
}

func (p *Plan) refuse(tool *Tool, why Explanation) {
	why.Tool, why.Owner = tool.Name, tool.Owner()
	p.refusals = append(p.refusals, why)
}

// Tools returns every registered tool, hidden ones included, in order.
func (p *Plan) Tools() []*Tool { return slices.Clone(p.tools) }

// Problems returns the errors of contributors, and of tools whose definition
// is faulty.
func (p *Plan) Problems() []error { return slices.Clone(p.problems) }

// Specs returns the tool list of a Responses API request.
func (p *Plan) Specs() []Spec {
	var listed []*Tool
	for _, tool := range p.tools {
		if p.lists(tool) {
			listed = append(listed, tool)
		}
	}
	return append(mergeSpecs(listed, false), p.hosted...)
}

func (p *Plan) lists(tool *Tool) bool {
	return tool.ExposedTo(CallerModel) && (!p.searchable || !tool.deferred())
}

// mergeSpecs gives each namespace one entry, where its first tool stands.
func mergeSpecs(tools []*Tool, deferLoading bool) []Spec {
	specs, positions := []Spec{}, map[string]int{}
	for _, tool := range tools {
		spec, namespace := tool.Spec, tool.Name.Namespace
		spec.DeferLoading = deferLoading
		if namespace == "" {
			specs = append(specs, spec)
			continue
		}
		at, seen := positions[namespace]
		if !seen {
			at, positions[namespace] = len(specs), len(specs)
			specs = append(specs, Spec{Type: SpecNamespace, Name: namespace})
		}
		if specs[at].Description == "" {
			specs[at].Description = tool.NamespaceDescription
		}
		specs[at].Tools = append(specs[at].Tools, spec)
	}
	for _, spec := range specs {
		if spec.Type == SpecNamespace {
			slices.SortFunc(spec.Tools, func(a, b Spec) int { return strings.Compare(a.Name, b.Name) })
		}
	}
	return specs
}
