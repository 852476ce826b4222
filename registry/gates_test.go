package registry

import (
	"errors"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
)

func everything() Facts {
	return Facts{
		Features:  map[string]bool{FeatureStandaloneWebSearch: true, FeatureImageGeneration: true},
		Provider:  Provider{NamespaceTools: true, WebSearch: true, ImageGeneration: true},
		Model:     Model{Images: true},
		Account:   Account{SignedIn: true, Plan: "plus"},
		WebSearch: WebSearchCached,
	}
}

type gateCase struct {
	change      func(*Facts)
	list, cause string
}

func checkGates(t *testing.T, name string, cases []gateCase) {
	for _, c := range cases {
		facts := everything()
		c.change(&facts)
		plan := planOf(facts, named(name))
		same(t, outline(plan.Specs()), c.list)
		says(t, plan.Explain(name)[0].Reason, c.cause)
	}
}

func TestTheWebIsSearchedByTheToolOrTheProviderAndNeverBoth(t *testing.T) {
	checkGates(t, "web.run", []gateCase{
		{func(*Facts) {}, "web(run)", "in the model's list"},
		{func(f *Facts) { f.Provider.NamespaceTools, f.Provider.Flat = false, true }, "web(run)", "in the model's list"},
		{func(f *Facts) { f.Features = nil }, "<web_search>", "the feature standalone_web_search"},
		{func(f *Facts) { f.Provider.NamespaceTools = false }, "<web_search>", "namespace tools"},
		{func(f *Facts) { f.Provider.WebSearch = false }, "", "a provider with web search"},
		{func(f *Facts) { f.WebSearch = WebSearchDisabled }, "", "other than disabled"},
	})
	same(t, outline(planOf(everything()).Specs()), "<web_search>")
	same(t, outline(planOf(everything(), named("web.run"), named("web.run")).Specs()), "web(run)")
}

func TestImageGenerationNeedsAllOfItsConditions(t *testing.T) {
	checkGates(t, "image_gen.imagegen", []gateCase{
		{func(*Facts) {}, "image_gen(imagegen) <web_search>", "in the model's list"},
		{func(f *Facts) { f.Provider.NamespaceTools, f.Provider.Flat = false, true }, "image_gen(imagegen) <web_search>", "in the model's list"},
		{func(f *Facts) { f.Features = nil }, "<web_search>", "the feature image_generation"},
		{func(f *Facts) { f.Account.SignedIn = false }, "<web_search>", "signed-in"},
		{func(f *Facts) { f.Account.Plan = "Free" }, "<web_search>", "not free"},
		{func(f *Facts) { f.Provider.ImageGeneration = false }, "<web_search>", "a provider with image generation"},
		{func(f *Facts) { f.Provider.NamespaceTools = false }, "<web_search>", "namespace tools"},
		{func(f *Facts) { f.Model.Images = false }, "<web_search>", "takes images"},
	})
}

func TestAnEmbeddersGatesJoinTheDefaults(t *testing.T) {
	built := NewBuilder().Tools(named("beta"), named("web.run"), named("shaky")).Gates(
		Gate{Tool: Name{Namespace: "functions", Name: "beta"}, Needs: "the beta", Fix: "join it", Holds: func(f Facts) bool { return f.Features["beta"] }},
		Gate{Tool: Name{Name: "shaky"}, Holds: func(Facts) bool { panic("oops") }},
	).Build()
	same(t, built.Plan(t.Context(), PlanConfig{}).Explain("beta")[0].String(), "beta (extension): it needs the beta; join it")
	same(t, namesOf(built.Plan(t.Context(), PlanConfig{Facts: Facts{Features: map[string]bool{"beta": true}}}).Tools()), "beta")
}

type reasoned struct{ perStep }

func (reasoned) WhyNot(Name) (reason, fix string) {
	return "there is no candidate", "add a marketplace"
}

func TestExplainNamesTheFirstCauseAndItsFix(t *testing.T) {
	crooked := func(name string) fake { return fake{name: named(name).name, spec: named("other").spec} }
	for _, c := range []struct {
		typed        string
		contributors []Contributor
		cause        Cause
		want         string
	}{
		{"a.b", nil, CauseNoContributor, "no contributor offers it; load or install"},
		{"web.run", nil, CauseNoContributor, "no contributor offers it"},
		{"a.b", []Contributor{perStep{err: errors.Join(errors.New("a.wasm is cut"), errors.New("c.wasm is empty"))}}, CauseLoadFailed, "failed to load: a.wasm is cut; c.wasm is empty"},
		{"web.run", []Contributor{perStep{List: List{named("web.run")}}}, CauseNotReturned, "declared, but was not returned for this step"},
		{"a.b", []Contributor{perStep{List: List{named("a.b")}, err: errors.New("it trapped")}}, CauseNotReturned, "it trapped"},
		{"install", []Contributor{reasoned{perStep{List: List{named("install")}}}}, CauseNotReturned, "there is no candidate; add a marketplace"},
		{"web.run", []Contributor{crooked("web.run")}, CauseGated, "standalone_web_search; turn that feature on"},
		{"tool_search", nil, CauseGated, "a deferred tool"},
		{"a.b", []Contributor{named("a.b").of("first"), crooked("a.b").of("second")}, CauseNameTaken, "a.b (second): its name is taken by first"},
		{"exec", []Contributor{named("exec")}, CauseNameTaken, "reserved for the core"},
		{"a__b", []Contributor{named("a.b").exposed(abi.ExposureHidden)}, CauseExposure, "only the embedding program"},
		{"b", []Contributor{named("a.b").exposed(abi.ExposureDeferred)}, CauseExposure, "through tool_search"},
		{"a.b", []Contributor{crooked("a.b")}, CauseBadSpec, "disagree"},
		{"a.b", []Contributor{named("a.b")}, CauseNone, "in the model's list"},
	} {
		all := planOf(canSearch, c.contributors...).Explain(c.typed)
		why := all[len(all)-1]
		same(t, why.Cause, c.cause)
		same(t, why.Fix != "", c.cause != CauseNone)
		same(t, why.Registered, c.cause == CauseNone || c.cause == CauseExposure)
		says(t, why.String(), c.want)
	}
}
