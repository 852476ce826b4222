package rewrite

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
)

type specValue struct {
	Type  string          `json:"type"`
	Value json.RawMessage `json:"value"`
}

type specCommand struct {
	Type, Filename, Name, As string
	Line                     int
	ModuleType               string `json:"module_type"`
	Action                   struct {
		Type, Module, Field string
		Args                []specValue
	}
}

// A specSide runs a script in one engine, with or without rewriting.
type specSide struct {
	t       *testing.T
	runtime wazero.Runtime
	rewrite bool
	aliases map[string]string // by file, the name that others import it under
	named   map[string]api.Module
}

func specFolder(t testing.TB) string {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/tetratelabs/wazero").Output()
	noError(t, err)
	return filepath.Join(strings.TrimSpace(string(out)), "internal", "integration_test", "spectest")
}

func TestSpecTestsGiveTheSameResultsRewritten(t *testing.T) {
	root := specFolder(t)
	counts := map[string]int{}
	for _, version := range []string{"v1", "v2"} {
		scripts, err := filepath.Glob(filepath.Join(root, version, "testdata", "*.json"))
		noError(t, err)
		if len(scripts) == 0 {
			t.Fatalf("no spec tests in %s", root)
		}
		for _, script := range scripts {
			t.Run(version+"/"+filepath.Base(script), func(t *testing.T) { runSpecScript(t, root, version, script, counts) })
		}
	}
	t.Log(counts)
}

func runSpecScript(t *testing.T, root, version, script string, counts map[string]int) {
	read := func(path ...string) []byte {
		data, err := os.ReadFile(filepath.Join(path...))
		noError(t, err)
		return data
	}
	var parsed struct{ Commands []specCommand }
	noError(t, json.Unmarshal(read(script), &parsed))
	plain, metered := newSpecSide(t, false, parsed.Commands), newSpecSide(t, true, parsed.Commands)
	for _, side := range []*specSide{plain, metered} {
		_, err := side.runtime.InstantiateWithConfig(t.Context(), read(root, "testdata", "spectest.wasm"), wazero.NewModuleConfig().WithName("spectest"))
		noError(t, err)
	}

	for _, c := range parsed.Commands {
		var want, got string
		switch {
		case c.Type == "register" || c.ModuleType == "text":
			continue
		case c.Filename == "":
			want, got = plain.act(c), metered.act(c)
		default:
			code := read(filepath.Dir(script), c.Filename)
			err := metered.load(c, code)
			if c.Type == "module" && err != nil {
				t.Errorf("%s: %v", c.Filename, err)
			}
			got = fmt.Sprint("loads: ", err == nil)
			// Version 2 allows some modules that version 1 calls invalid.
			if want = "loads: false"; version == "v1" && c.Type == "assert_invalid" || c.Type != "assert_invalid" && c.Type != "assert_malformed" {
				want = fmt.Sprint("loads: ", plain.load(c, code) == nil)
			}
		}
		if got != want {
			t.Errorf("line %d, %s %s: got %s, want %s", c.Line, c.Type, c.Filename, got, want)
		}
		counts[c.Type]++
	}
}

func newSpecSide(t *testing.T, rewrite bool, commands []specCommand) *specSide {
	s := &specSide{t: t, rewrite: rewrite, aliases: map[string]string{}, named: map[string]api.Module{}}
	// With no fuel, every check ticks, so both of its arms are tested.
	s.runtime = newRuntimeWithFuel(t, func() uint64 { return 0 })
	files := map[string]string{}
	for _, c := range commands {
		switch c.Type {
		case "module":
			files[""], files[c.Name] = c.Filename, c.Filename
		case "register":
			s.aliases[files[c.Name]] = c.As
		}
	}
	return s
}

func (s *specSide) load(c specCommand, code []byte) (err error) {
	if s.rewrite {
		if code, err = Rewrite(code, Options{}); err != nil {
			return err
		}
	}
	compiled, err := s.runtime.CompileModule(s.t.Context(), code)
	if err != nil || c.Type == "assert_invalid" || c.Type == "assert_malformed" {
		return err
	}
	guest, err := s.runtime.InstantiateModule(s.t.Context(), compiled, wazero.NewModuleConfig().WithName(s.aliases[c.Filename]).WithStartFunctions())
	if err != nil {
		return err
	}
	if s.rewrite {
		fuelOf(guest).Set(0)
	}
	if start := guest.ExportedFunction(ExportStart); start != nil {
		if _, err := start.Call(s.t.Context()); err != nil {
			return err
		}
	}
	if c.Type == "module" {
		s.named[""], s.named[c.Name] = guest, guest
	}
	return nil
}

// act describes the outcome of an action.
func (s *specSide) act(c specCommand) string {
	guest := s.named[c.Action.Module]
	if c.Action.Type == "get" {
		return fmt.Sprint(guest.ExportedGlobal(c.Action.Field).Get())
	}
	var args []uint64
	for _, arg := range c.Action.Args {
		args = append(args, arg.words(s.t)...)
	}
	function := guest.ExportedFunction(c.Action.Field)
	results, err := function.Call(s.t.Context(), args...)
	if err != nil {
		if c.Type == "assert_return" {
			s.t.Errorf("line %d: %v", c.Line, err)
		}
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return cause
	}
	types := function.Definition().ResultTypes()
	if !slices.Contains(types, typeV128) {
		for i, resultType := range types {
			switch resultType {
			case typeI32, typeF32:
				results[i] = uint64(uint32(results[i]))
			case typeFuncref:
				results[i] = min(results[i], 1) // an address
			}
		}
	}
	return fmt.Sprint(results)
}

func (v specValue) words(t *testing.T) []uint64 {
	number := func(text string) uint64 {
		n, err := strconv.ParseUint(text, 10, 64)
		noError(t, err)
		return n
	}
	if v.Type == "v128" {
		var lanes []string
		noError(t, json.Unmarshal(v.Value, &lanes))
		words, width := make([]uint64, 2), 128/len(lanes)
		for i, lane := range lanes {
			words[i*width/64] |= number(lane) << (i * width % 64)
		}
		return words
	}
	switch text := strings.Trim(string(v.Value), `"`); {
	case text == "null":
		return []uint64{0}
	case v.Type == "externref":
		return []uint64{number(text) + 1}
	default:
		return []uint64{number(text)}
	}
}
