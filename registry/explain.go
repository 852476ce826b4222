package registry

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/contain"
	"github.com/wasmhost/wasmhost/internal/excerpt"
)

// A Cause is why a tool is not in the model's list.
type Cause string

// The causes, in the order in which they are tried.
const (
	CauseNone          Cause = ""               // it is in the list
	CauseNoContributor Cause = "no_contributor" // nothing offers it
	CauseLoadFailed    Cause = "load_failed"    // nothing offers it, and a contributor failed
	CauseNotReturned   Cause = "not_returned"   // declared, but not returned for this step
	CauseGated         Cause = "gated"
	CauseNameTaken     Cause = "name_taken"
	CauseExposure      Cause = "exposure" // registered, and not listed
	CauseBadSpec       Cause = "bad_spec" // name and spec disagree, or the like
)

// An Explanation says what became of one contributor's tool, and why.
type Explanation struct {
	Tool Name `json:"tool"`
	// Owner is the tool's extension, or else its source.
	Owner string `json:"owner,omitempty"`
	// Registered says that some caller can call it.
	Registered bool   `json:"registered"`
	Cause      Cause  `json:"cause,omitempty"`
	Reason     string `json:"reason"`
	Fix        string `json:"fix,omitempty"`
}

// String returns the explanation as a sentence.
func (e Explanation) String() string {
	text := e.Tool.String()
	if e.Owner != "" {
		text += " (" + e.Owner + ")"
	}
	if text += ": " + e.Reason; e.Fix != "" {
		text += "; " + e.Fix
	}
	return text
}

// Explain says whether the model sees a tool, and if not, why. It takes a name
// as [Plan.Resolve] does. There is an explanation for each contributor of that
// name, the registered one first, and always at least one.
func (p *Plan) Explain(typed string) []Explanation {
	var all []Explanation
	for _, tool := range p.tools {
		all = append(all, p.explainExposure(tool))
	}
	all = append(all, p.refusals...)
	for _, answer := range p.answers {
		all = append(all, answer.withheld()...)
	}
	if _, gated := p.closedGates[toolSearch]; !gated && p.byName[toolSearch] == nil {
		all = append(all, Explanation{Tool: toolSearch, Owner: string(SourceCore), Cause: CauseGated,
			Reason: "it needs a model that can search for tools, and a deferred tool",
			Fix:    "say so in the model's facts, and give a tool the exposure deferred"})
	}
	names := make([]Name, len(all))
	for i, why := range all {
		names[i] = why.Tool
	}
	meant := map[Name]bool{}
	for _, name := range p.meant(typed, names) {
		meant[name] = true
	}
	var matches []Explanation
	for _, why := range all {
		if meant[why.Tool] {
			matches = append(matches, why)
		}
	}
	if matches == nil {
		return []Explanation{p.explainAbsence(typed, names)}
	}
	return matches
}

func (p *Plan) explainExposure(tool *Tool) Explanation {
	why := Explanation{Tool: tool.Name, Owner: tool.Owner(), Registered: true}
	switch {
	case p.lists(tool):
		why.Reason = "it is in the model's list"
		return why
	case tool.deferred():
		why.Reason = "the model finds it through tool_search"
	case tool.Traits.Exposure == abi.ExposureCodeModeOnly:
		why.Reason = "only Code Mode scripts can call it"
	default:
		why.Reason = "only the embedding program can call it"
	}
	why.Cause, why.Fix = CauseExposure, "to list it, give it the exposure direct"
	why.Reason = fmt.Sprintf("its exposure is %s: %s", tool.Traits.Exposure, why.Reason)
	return why
}

// withheld explains the tools that the contributor declares and did not return.
func (a answer) withheld() (all []Explanation) {
	_, byFacts := a.contributor.(factsContributor)
	if _, perStep := a.contributor.(stepContributor); !perStep && !byFacts && !a.excluded {
		return nil
	}
	// A contributor that panics here has nothing more to tell.
	_ = contain.Run(func() error {
		returned := map[Name]bool{}
		for _, executor := range a.executors {
			returned[executor.Name().Canonical()] = true
		}
		for _, executor := range a.contributor.Tools() {
			tool := Tool{Executor: executor, Source: a.source}
			if tool.describe() == nil && !returned[tool.Name] {
				all = append(all, a.explainWithheld(&tool))
			}
		}
		return nil
	})
	return all
}

func (a answer) explainWithheld(tool *Tool) Explanation {
	why := Explanation{Tool: tool.Name, Owner: tool.Owner(), Cause: CauseNotReturned,
		Reason: "it is declared, but was not returned for this step",
		Fix:    "its contributor decides that at each step, from its settings and the stores"}
	if a.excluded {
		why.Cause, why.Reason, why.Fix = CauseGated, "a reviewer session has only its own tools", "use an ordinary session"
		return why
	}
	if contributor, ok := a.contributor.(interface{ WhyNot(Name) (string, string) }); ok {
		if reason, fix := contributor.WhyNot(tool.Name); reason != "" {
			why.Reason, why.Fix = why.Reason+": "+reason, cmp.Or(fix, why.Fix)
			return why
		}
	}
	if a.err != nil {
		why.Reason, why.Fix = why.Reason+", and its contributor failed: "+oneLine(a.err), "correct that error"
	}
	return why
}

func (p *Plan) explainAbsence(typed string, names []Name) Explanation {
	why := Explanation{Tool: Name{Name: typed}, Cause: CauseNoContributor,
		Reason: "no contributor offers it", Fix: "load or install an extension that has it"}
	if dot := strings.LastIndexByte(typed, '.'); dot > 0 {
		why.Tool = Name{Namespace: typed[:dot], Name: typed[dot+1:]}
	}
	var failures []string
	for _, answer := range p.answers {
		if answer.err != nil {
			failures = append(failures, oneLine(answer.err))
		}
	}
	if failures != nil {
		why.Cause, why.Fix = CauseLoadFailed, "correct that error"
		why.Reason += ", perhaps since it failed to load: " + strings.Join(failures, "; ")
	}
	if nearest := p.nearest(typed, names); nearest != "" {
		why.Fix = fmt.Sprintf("did you mean %s?", excerpt.Quote(nearest))
	}
	return why
}

func oneLine(err error) string { return strings.ReplaceAll(err.Error(), "\n", "; ") }
