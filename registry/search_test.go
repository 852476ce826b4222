package registry

import (
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
)

func far(name, description, schema string) fake {
	return described("", abi.Tool{Name: name, Description: description, InputSchema: schema, Exposure: abi.ExposureDeferred})
}

func TestSearchStandsInForDeferredToolsIfTheModelCanUseIt(t *testing.T) {
	same(t, outline(planOf(canSearch, named("near"), far("far", "", "")).Specs()), "<tool_search> near")
	same(t, outline(planOf(Facts{}, named("near"), far("far", "", "")).Specs()), "near far")
	same(t, outline(planOf(canSearch, named("near")).Specs()), "near")
}

func TestSearchRanksByNamesDescriptionsAndProperties(t *testing.T) {
	own := far("own", "Unheard.", "")
	own.traits.SearchText = "zebra"
	plan := planOf(canSearch,
		far("wordy", "Sends a letter, and does a great many other things that take long to tell.", ""),
		far("terse", "Sends a letter.", ""),
		far("createGitHubIssue", "Files a bug.", ""),
		far("book", "Sends an invitation.", `{"properties":{"room":{"items":{"properties":{"seat_count":{"description":"Chairs."}}}}}}`),
		far("tenki", "天気を調べる", ""), own)
	for query, want := range map[string]string{
		"letters": "terse wordy", "send invitation": "book terse wordy", "github": "createGitHubIssue", "issue": "createGitHubIssue",
		"ROOM": "book", "seat": "book", "chair": "book", "properties": "", "天気": "tenki", "zebra": "own", "unheard": "",
	} {
		same(t, namesOf(plan.Search(query, 8)), want)
	}
	same(t, namesOf(plan.Search("sends", 1)), "terse")
}

func TestTheIndexIsRebuiltOnlyWhenATextChanges(t *testing.T) {
	var plan *Plan
	rebuilt := func(name, description, schema string) bool {
		tool := far(strings.Clone(name), strings.Clone(description), strings.Clone(schema))
		plan = NewBuilder().Tools(List{&tool}).Build().Plan(t.Context(), PlanConfig{Facts: canSearch, Previous: plan})
		before := plan.memory.index
		same(t, plan.Search(name, 1)[0].Executor == Executor(&tool), true)
		return plan.memory.index != before
	}
	same(t, []bool{
		rebuilt("a", "One.", "{}"), rebuilt("a", "One.", "{}"),
		rebuilt("a", "Two.", "{}"), rebuilt("a", "Two.", `{"properties":{"p":{}}}`), rebuilt("b", "Two.", `{"properties":{"p":{}}}`),
		rebuilt("b", "Two.", `{"properties":{"p":{}}}`),
	}, []bool{true, false, true, true, true, false})
}
