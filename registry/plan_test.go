package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"

	"github.com/wasmhost/wasmhost/abi"
)

func TestABuiltRegistryHoldsContributorsAndDoesNotChange(t *testing.T) {
	list := List{named("a")}
	builder := NewBuilder().Tools(&list)
	built := builder.Build()
	builder.Tools(named("late")).Gates(Gate{Tool: Name{Name: "a"}, Holds: func(Facts) bool { return false }}).
		Observers(nil).Items(nil).Events(func(Event) {})
	list = append(list, named("b"))

	same(t, namesOf(built.Plan(t.Context(), PlanConfig{}).Tools()), "a b")
	same(t, []bool{len(built.Observers()) == 0, len(built.ItemContributors()) == 0, built.Sink() == nil}, []bool{true, true, true})
	same(t, namesOf(builder.Build().Plan(t.Context(), PlanConfig{}).Tools()), "b late")
}

func TestSourcesRegisterInOrderAndTheFirstKeepsAName(t *testing.T) {
	plan := NewBuilder().
		Tools(List{named("b").of("built-in"), named("x").of("built-in")}, List{named("x").of("installed"), named("e"), named("far").exposed(abi.ExposureDeferred)}).
		MCPTools(List{named("a"), named("b")}).CoreTools(named("a")).Build().
		Plan(t.Context(), PlanConfig{Facts: canSearch, Dynamic: []Contributor{List{named("e"), named("d")}}})
	var owners []string
	for _, tool := range plan.Tools() {
		owners = append(owners, tool.Name.Name+":"+tool.Owner())
	}
	same(t, strings.Join(owners, " "), "a:core tool_search:core b:mcp x:built-in e:extension far:extension d:dynamic")
	same(t, outline(plan.Specs()), "a <tool_search> b x e d")
}

func TestOnlyTheCoreMayUseTheReservedNames(t *testing.T) {
	list := List{named("exec"), named("functions.wait"), named("tool_search"), named("own.exec")}
	same(t, namesOf(planOf(Facts{}, list).Tools()), "own.exec")
	same(t, namesOf(NewBuilder().MCPTools(list).Build().Plan(t.Context(), PlanConfig{Dynamic: []Contributor{list}}).Tools()), "own.exec")
	same(t, namesOf(NewBuilder().CoreTools(list).Build().Plan(t.Context(), PlanConfig{}).Tools()), "exec wait tool_search own.exec")
}

func TestANamespaceIsOneEntryWithSortedMembers(t *testing.T) {
	wrapped := fake{name: Name{Name: "w"}, spec: Spec{Type: SpecNamespace, Name: "functions", Tools: []Spec{{Type: SpecFunction, Name: "w"}}}}
	plan := planOf(Facts{}, named("top"), named("extension/.z"), named("functions.top"), named("functions.mid"), named("b.only"), named("extension/.a"), wrapped)
	same(t, outline(plan.Specs()), "top extension/(a z) mid b(only) w")
	for _, namespace := range []string{"", "functions"} {
		if _, err := plan.Lookup(Name{Namespace: namespace, Name: "mid"}, CallerModel); err != nil {
			t.Error(err)
		}
	}
}

type panicky struct{ fake }

func (panicky) Spec() Spec { panic("oops") }

func TestAToolWithAFaultyDefinitionIsRefusedAlone(t *testing.T) {
	name := Name{Namespace: "ns", Name: "t"}
	for want, executor := range map[string]Executor{
		`disagree: the spec describes "ns.other"`: fake{name: name, spec: named("ns.other").spec},
		`disagree: the spec describes "else.t"`:   fake{name: name, spec: named("else.t").spec},
		`disagree: the spec describes "t"`:        fake{name: name, spec: named("t").spec},
		"input schema is not a JSON object":       described("ns", abi.Tool{Name: "t", InputSchema: "{"}),
		`"secret" is not an exposure`:             named("ns.t").exposed("secret"),
		"panic: oops":                             panicky{named("ns.t")},
		"neither a struct nor a map":              Func("t", "", func(context.Context, *Call, int) (int, error) { return 0, nil }).In("ns", ""),
	} {
		plan := planOf(Facts{}, List{executor, nil, named("fine")})
		same(t, namesOf(plan.Tools()), "fine")
		why := plan.Explain("ns.t")[0]
		same(t, why.Cause, CauseBadSpec)
		says(t, why.Reason, want)
		says(t, plan.Problems()[0].Error(), want)
	}
}

func TestSpecsAreThoseOfTheResponsesAPI(t *testing.T) {
	const schema = `{"type":"object","properties":{"z":{"const":12345678901234567890},"a":{}}}`
	patch := abi.Tool{Name: "patch", Kind: abi.KindCustom, Grammar: &abi.Grammar{Syntax: "lark", Definition: "start: /.+/"}}
	plan := planOf(Facts{Model: Model{ToolSearch: true}, Provider: Provider{WebSearch: true}, WebSearch: WebSearchLive},
		described("", abi.Tool{Name: "f", Description: "F.", InputSchema: schema}), described("", patch),
		fake{name: Name{Namespace: "ns", Name: "patch"}, spec: ToolSpec("ns", "NS.", patch)}, named("ns.g"), named("far").exposed(abi.ExposureDeferred))
	text, err := json.Marshal(plan.Specs())
	var specs []responses.ToolUnion
	if err := errors.Join(err, json.Unmarshal(text, &specs)); err != nil {
		t.Fatal(err)
	}
	says(t, string(text), schema)
	search, function, custom, namespace, web := specs[0].AsToolSearch(), specs[1].AsFunction(), specs[2].AsCustom(), specs[3].AsNamespace(), specs[4].AsWebSearch()
	same(t, fmt.Sprintln(search.Type, search.Execution, search.JSON.Parameters.Valid()), "tool_search client true\n")
	same(t, fmt.Sprintln(function.Type, function.Name, function.Description, function.Parameters["type"], function.JSON.Strict.Valid()), "function f F. object true\n")
	same(t, fmt.Sprintln(custom.Type, custom.Name, custom.Format.Type, custom.Format.Syntax, custom.Format.Definition), "custom patch grammar lark start: /.+/\n")
	same(t, fmt.Sprintln(namespace.Type, namespace.Name, namespace.Description, namespace.Tools[0].Type, namespace.Tools[1].Type), "namespace ns NS. function custom\n")
	same(t, fmt.Sprintln(web.Type, web.ExternalWebAccess), "web_search true\n")
	same(t, len(search.JSON.ExtraFields)+len(function.JSON.ExtraFields)+len(custom.JSON.ExtraFields)+len(namespace.JSON.ExtraFields)+len(web.JSON.ExtraFields), 0)

	text, err = json.Marshal(plan.Flat())
	var flat []openai.FunctionDefinition
	if err := errors.Join(err, json.Unmarshal(text, &flat)); err != nil {
		t.Fatal(err)
	}
	same(t, fmt.Sprintln(len(flat), flat[0].Name, flat[3].Name, flat[3].Parameters["required"]), "5 tool_search ns__patch [input]\n")
	says(t, flat[3].Description, "start: /.+/")
}

func TestFlatNamesAreLegalUniqueAndStable(t *testing.T) {
	long := strings.Repeat("n", 70)
	list := List{named("a__b"), named("a.b"), named("x.y__z"), named("x__y.z"), named("é/.t"), named("è/.t"), named(long + ".one"), named(long + "n.one"), named("p.q"), named("p__q")}
	plan, seen := planOf(Facts{}, list), map[string]bool{}
	for _, tool := range plan.Flat() {
		found, err := plan.Lookup(Name{Name: tool.Name}, CallerModel)
		if !regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`).MatchString(tool.Name) || seen[tool.Name] || found != tool.Tool {
			t.Errorf("%s has the flat name %q (%v)", tool.Tool.Name, tool.Name, err)
		}
		seen[tool.Name] = true
	}
	same(t, len(seen), len(list)-1)
	says(t, plan.Explain("p__q")[0].Reason, "as the flat name of p.q")
	for _, i := range []int{5, 7} {
		same(t, planOf(Facts{}, List{list[i]}).Flat()[0].Name, plan.Flat()[i].Name)
	}
}

func TestExposureSaysWhereAToolAppears(t *testing.T) {
	for exposure, want := range map[abi.Exposure][3]bool{
		"": {true, false, true}, abi.ExposureDirectModelOnly: {true, false, false},
		abi.ExposureDeferred: {false, true, true}, abi.ExposureDeferredModelOnly: {false, true, false},
		abi.ExposureCodeModeOnly: {false, false, true}, abi.ExposureHidden: {false, false, false},
	} {
		plan := planOf(canSearch, named("mine").exposed(exposure))
		tool, _ := plan.Resolve("mine")
		same(t, [3]bool{strings.Contains(outline(plan.Specs()), "mine"), len(plan.Search("mine", 8)) == 1, tool.ExposedTo(CallerCodeMode)}, want)
	}
}

func TestResolveTakesWhatAPersonTypes(t *testing.T) {
	plan := planOf(Facts{}, named("editor.read"), named("notes.read"), named("editor.search").exposed(abi.ExposureHidden), named("echo"), named("ns.echo"), named("web.run"))
	for typed, want := range map[string]string{"editor.read": "editor.read", "notes__read": "notes.read", "search": "editor.search", "echo": "echo", "functions.echo": "echo"} {
		tool, err := plan.Resolve(typed)
		if err != nil || tool.Name.String() != want {
			t.Errorf("%s: got %v, %v", typed, tool, err)
		}
	}
	for typed, want := range map[string]string{"read": "editor.read, notes.read", "serch": `did you mean "editor.search"?`, "editr.read": `did you mean "editor.read"?`, "run": "it needs the feature", "": "no contributor"} {
		_, err := plan.Resolve(typed)
		same(t, errors.Is(err, ErrUnknownTool), true)
		says(t, fmt.Sprint(err), want)
	}
}
