package codemode_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/host/codemode"
	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/testguest"
	"github.com/wasmhost/wasmhost/registry"
)

func ofEveryExposure() setup {
	var s setup
	for _, exposure := range []abi.Exposure{
		abi.ExposureDirect, abi.ExposureDirectModelOnly, abi.ExposureDeferred, abi.ExposureDeferredModelOnly, abi.ExposureCodeModeOnly, abi.ExposureHidden,
	} {
		s.tools = append(s.tools, answers(string(exposure), "ran").With(registry.Traits{Exposure: exposure}))
	}
	return s
}

func listed(step *host.Step) (names []string) {
	for _, tool := range step.FlatTools() {
		names = append(names, tool.Name)
	}
	return names
}

func TestAScriptReachesOnlyWhatIsExposedToIt(t *testing.T) {
	for only, want := range map[bool][]string{
		false: {"exec", "wait", "tool_search", "direct", "direct_model_only"},
		true:  {"exec", "wait", "tool_search", "direct_model_only"},
	} {
		s := ofEveryExposure()
		s.Only = only
		m := start(t, s)
		if got := listed(m.step()); !slices.Equal(got, want) {
			t.Errorf("with Only %v the model sees %v", only, got)
		}
		m.prints(`for (const {name} of ALL_TOOLS) text(name, await tools[name]())`, "direct ran\ndeferred ran\ncode_mode_only ran")
		m.prints(`text(["direct_model_only", "deferred_model_only", "hidden", "exec", "wait", "tool_search"].filter(name => name in tools))`, "[]")
		says(t, m.exec(`await tools.hidden()`).Error, `there is no tool "hidden"`)
		description := m.step().FlatTools()[0].Description
		if says(t, description, "### code_mode_only"); strings.Contains(description, "### direct") != only {
			t.Errorf("with Only %v exec says: %s", only, description)
		}
	}
}

func TestAnIdentifierIsLegalAndTheFirstKeepsIt(t *testing.T) {
	m := start(t, with(answers("a-b.c", "first"), answers("a/b.c", "second"), answers("9é.x y", "odd")))
	m.prints(`text(ALL_TOOLS.map(t => t.name), await tools.a_b__c(), await tools._é__x_y())`, `["a_b__c","_é__x_y"] first odd`)
	if len(m.finishesOf("a-b.c")) != 1 {
		t.Error("the call did not go by the tool's own name")
	}
}

func TestALongListIsOnlyNamedInTheDescriptionOfExec(t *testing.T) {
	s := setup{Config: codemode.Config{Only: true}}
	for i := range 2000 {
		s.tools = append(s.tools, answers(fmt.Sprint("many.tool", i), ""))
	}
	m := start(t, s)
	description := m.step().FlatTools()[0].Description
	if says(t, description, " many__tool0 ", " more"); len(description) > 12<<10 {
		t.Errorf("it has %d bytes", len(description))
	}
	m.prints(`text(ALL_TOOLS.length)`, "2000")
}

func TestExecCarriesTheWorstTraitsOfWhatItReaches(t *testing.T) {
	reads := answers("reads", "").With(registry.Traits{ReadOnly: true})
	for want, other := range map[[2]bool]registry.Traits{
		{true, false}:  {Exposure: abi.ExposureDirectModelOnly, Network: true},
		{false, false}: {},
		{true, true}:   {ReadOnly: true, Network: true, Exposure: abi.ExposureDeferred},
	} {
		for _, tool := range start(t, with(reads, answers("other", "").With(other))).step().Plan().Tools()[:2] {
			if got := [2]bool{tool.Traits.ReadOnly, tool.Traits.Network}; got != want {
				t.Errorf("beside %+v, %s is read-only and networked: %v", other, tool.Name, got)
			}
		}
	}
}

func TestPlanningCompilesNothing(t *testing.T) {
	engine, err := wasm.NewEngine(wasm.Config{Compiling: func(name string) func() { t.Errorf("compiled %s", name); return func() {} }})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	scripts, err := codemode.New(engine, codemode.Config{})
	if err != nil {
		t.Fatal(err)
	}
	if plan := registry.NewBuilder().CoreTools(scripts).Build().Plan(t.Context(), registry.PlanConfig{}); len(plan.Specs()) != 2 {
		t.Errorf("got %+v", plan.Specs())
	}
}

// declared is a tool with schemas of its own.
type declared struct{ spec registry.Spec }

func (d declared) Name() registry.Name { return registry.Name{Name: d.spec.Name} }
func (d declared) Spec() registry.Spec { return d.spec }
func (declared) Execute(context.Context, *registry.Call) (none registry.Output, _ error) {
	return none, nil
}

// declarations returns the TypeScript at the end of each description of a step.
func declarations(t *testing.T) string {
	t.Helper()
	input, err := os.ReadFile("testdata/schema.json")
	if err != nil {
		t.Fatal(err)
	}
	odd := declared{registry.Spec{Type: registry.SpecFunction, Name: "new", Parameters: string(input), OutputSchema: string(input)}}
	var all strings.Builder
	for _, tool := range start(t, with(editor(t), registry.List{odd})).step().FlatTools() {
		if match := regexp.MustCompile("(?s)\n?```ts\n(.*)```$").FindStringSubmatch(tool.Tool.Spec.Description); match != nil {
			all.WriteString(match[1])
		} else if tool.Name != "wait" {
			t.Errorf("the description of %s ends in no declaration: %s", tool.Name, tool.Description)
		}
	}
	return all.String()
}

func TestADescriptionEndsWithItsDeclaration(t *testing.T) {
	says(t, declarations(t), "editor__apply_patch: (input: string) => Promise<", "editor__read_file: (args: {", "start_line?: number;",
		`/** ends *\/ no comment */`, `mode: "fast" | "sl\"ow" | 3 | null;`, `tree?: new$node`, "declare const tools: Tools;")
}

func TestADefinitionIsDeclaredOnceHoweverItIsSpelled(t *testing.T) {
	// An input schema with these would be refused.
	var references []string
	for _, name := range []string{"~0~0", "~~0", "~0~", "~~"} {
		references = append(references, fmt.Sprintf(`{"$ref":"#/$defs/%s"}`, name))
	}
	output := `{"type":"object","$defs":{"~~":{"const":"bulky"}},"properties":{"a":{"anyOf":[` + strings.Join(references, ",") + `]}}}`
	m := start(t, with(registry.List{declared{registry.Spec{Type: registry.SpecFunction, Name: "odd", Parameters: `{"type":"object"}`, OutputSchema: output}}}))
	if description := m.step().FlatTools()[2].Description; strings.Count(description, "bulky") != 1 {
		t.Errorf("it says: %s", description)
	}
}

func TestTheDeclarationsTypeCheckWithASampleScript(t *testing.T) {
	tsc := testguest.Program(t, "tsc")
	path := filepath.Join(t.TempDir(), "tools.d.ts")
	if err := os.WriteFile(path, []byte(declarations(t)), 0o644); err != nil {
		t.Fatal(err)
	}
	command := exec.Command(tsc, "--noEmit", "--strict", "--target", "es2022", "--lib", "es2022", "--module", "es2022", path, "testdata/sample.ts")
	if said, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, said)
	}
}
